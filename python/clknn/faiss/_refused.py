"""Faiss's approximate indexes and its training, which exist here only to say that they do not."""

import functools
import re
from typing import NoReturn

ONLY_FLAT = (
    "clknn.faiss searches exactly, and has no approximate indexes, k-means or trained transforms. "
    "Use a flat index, or Faiss itself"
)

_NAMES = re.compile(
    r"(Gpu)?Index\w*(IVF|HNSW|NSG|NNDescent|Cagra|LSH|Hash|PQ|Quantizer|RaBitQ|Refine|Transform)\w*"
    r"|SearchParameters(IVF|HNSW|PQ)|(Product|Scalar)Quantizer|(PCA|OPQ|ITQ)Matrix"
    r"|Kmeans|Clustering(Parameters)?"
)


@functools.cache
def refusing_class(name: str) -> type:
    """It is a class, so that a program may still name it in `isinstance` or in an annotation."""
    if not _NAMES.fullmatch(name):
        raise AttributeError(f"module 'clknn.faiss' has no attribute {name!r}")

    def refuse(*_: object, **__: object) -> NoReturn:
        raise NotImplementedError(f"{name} is not available: {ONLY_FLAT}")

    return type(name, (), {"__new__": refuse, "__module__": "clknn.faiss"})
