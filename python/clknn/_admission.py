"""The options of an index that say which rows it admits."""

import numpy as np
from numpy.typing import ArrayLike

from clknn._arrays import as_coordinates


def as_box(box: ArrayLike | None, columns: int) -> list[float] | None:
    if box is None:
        return None
    lengths = np.asarray(box, np.float64) if np.ndim(box) == 0 else as_coordinates(box, "the box")
    if lengths.ndim > 1:
        raise ValueError(f"the box has the shape {lengths.shape}; it must have one length a column")
    return [float(length) for length in (lengths if lengths.ndim else [lengths] * columns)]


def skips_invalid(invalid: str) -> bool:
    if invalid not in ("raise", "skip"):
        raise ValueError(f'invalid is {invalid!r}; it must be "raise" or "skip"')
    return invalid == "skip"
