"""The options of an index that say which rows it admits."""

from numpy.typing import ArrayLike

from clknn._arrays import as_coordinates
from clknn._columns import Names, column_names, paired
from clknn._exact import in_standard_mode


@in_standard_mode
def as_box(box: ArrayLike | None, columns: int, names: Names) -> list[float] | None:
    if box is None:
        return None
    lengths = as_coordinates(box, "the box's lengths")
    if lengths.ndim > 1:
        raise ValueError(f"the box has the shape {lengths.shape}; it must have one length a column")
    if lengths.ndim:
        lengths = paired(lengths, column_names(box, 1), names, "the box")
    return [float(length) for length in (lengths if lengths.ndim else [lengths] * columns)]


def skips_invalid(invalid: str) -> bool:
    if invalid not in ("raise", "skip"):
        raise ValueError(f'invalid is {invalid!r}; it must be "raise" or "skip"')
    return invalid == "skip"
