"""Registers an operator with PyTorch, in the namespace `clknn`."""

from collections.abc import Callable
from typing import Any

import torch

# The operators last only as long as this object does.
_LIBRARY = torch.library.Library("clknn", "DEF")  # type: ignore[no-untyped-call, unused-ignore]

# The second keeps an operator out of the CUDA graphs of `torch.compile`. Old versions lack it.
_TAGS = [
    getattr(torch.Tag, name)
    for name in ("pt2_compliant_tag", "cudagraph_unsafe")
    if hasattr(torch.Tag, name)
]


def define(
    schema: str,
    *,
    kernel: Callable[..., Any],
    fake: Callable[..., Any],
    vmap: Callable[..., Any] | None = None,
) -> Callable[..., Any]:
    """`fake` gives the results' shapes to a compiler. `vmap` is `None` where they would differ."""
    name = schema.partition("(")[0]
    path = f"clknn::{name}"
    torch.library.define(path, schema.removeprefix(name), lib=_LIBRARY, tags=_TAGS)
    untraced = torch.compiler.disable(kernel)  # type: ignore[no-untyped-call, unused-ignore]
    torch.library.impl(path, "CompositeExplicitAutograd", untraced, lib=_LIBRARY)
    torch.library.register_fake(path, fake, lib=_LIBRARY)
    torch.library.register_vmap(path, vmap or _refuse_vmap, lib=_LIBRARY)
    operator: Callable[..., Any] = getattr(torch.ops.clknn, name).default
    return operator


def _refuse_vmap(*_: Any) -> None:
    raise RuntimeError(
        "vmap cannot map over the building of an Index, a radius search or an edge_index; use knn, "
        "or pass the clouds as one batch"
    )
