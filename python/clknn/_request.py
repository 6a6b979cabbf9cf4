"""The options that every kind of search takes: filters and hooks."""

import math
from typing import TypedDict

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clknn import _native
from clknn._arrays import Rows, as_mask, as_numbers, as_radii, as_radius, one_for_each
from clknn._labels import as_labels
from clknn._progress import Progress, as_progress


class Hook:
    """The body of an OpenCL C function that returns a `double`, with named data for it to read.

    As a `pre_hook` it sees `value`, `row`, `column` and `is_query`, and returns the coordinate to
    use. As a `post_hook` it sees `distance`, `query` and `point`, and returns the distance to rank
    by, or `INFINITY` to drop the pair.

    A scalar named `x` is a constant `x`. A 1-D array is a pointer `x`, with `x_length`. A 2-D array
    is a pointer `x` to its rows, with `x_rows` and `x_columns`. The data is copied. A new hook with
    the same body and types needs no new compilation.

    The body is native code, and nothing checks it: one that reads past an array can crash the
    process. Never build it from text that you do not trust.

    >>> hook = Hook("return value * weights[column];", weights=[10.0, 1.0])
    """

    def __init__(self, body: str, /, **data: ArrayLike) -> None:
        arrays = {name: as_numbers(values, name) for name, values in data.items()}
        for name, array in arrays.items():
            if array.dtype == np.bool_:
                arrays[name] = array.view(np.uint8)
        self._native = _native.Hook(body, arrays)


class Options(TypedDict, total=False):
    """`clknn.Index` describes these."""

    filter: ArrayLike | None
    same_label: tuple[ArrayLike, ArrayLike] | None
    other_labels: tuple[ArrayLike, ArrayLike] | None
    pre_hook: Hook | None
    post_hook: Hook | None
    progress: Progress | None


class Request:
    """All of a search but its k or its radius. With no queries, the points are the queries."""

    def __init__(
        self,
        points_shape: tuple[int, ...],
        queries: Rows | None,
        options: Options,
        include_self: bool = False,
    ) -> None:
        for name in options.keys() - Options.__optional_keys__:
            raise TypeError(f"a search got an unexpected keyword argument {name!r}")
        self.queries, self.include_self = queries, bool(include_self)
        self.pad = False
        self.radii: NDArray[np.float64] | None = None
        self.candidates: NDArray[np.uintp] | None = None
        self.shape = points_shape if queries is None else queries.shape

        mask = options.get("filter")
        self.mask = None if mask is None else as_mask(mask, points_shape)

        same, other = options.get("same_label"), options.get("other_labels")
        self.same_label = None if same is None else as_labels(same, (points_shape, self.shape))
        self.other_labels = None if other is None else as_labels(other, (points_shape, self.shape))

        self.pre_hook = native_hook(options.get("pre_hook"))
        self.post_hook = native_hook(options.get("post_hook"))
        self.progress = as_progress(options.get("progress"))

    def limit_to(self, radius: float | ArrayLike) -> float:
        """Takes a radius for each query, if it is given so. Returns the one that holds for all."""
        if isinstance(radius, (float, int)):
            return as_radius(radius)
        radii = as_radii(radius)
        if radii.ndim == 0:
            return float(radii)
        self.radii = one_for_each(radii, self.shape, "the radii")
        return math.inf


def native_hook(hook: Hook | None) -> _native.Hook | None:
    if hook is None:
        return None
    if not isinstance(hook, Hook):
        raise TypeError(f"a hook must be a clknn.Hook, not {type(hook).__name__}")
    return hook._native
