"""The types of coordinate, by the names that the native module has for them."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

DTYPES: dict[str, np.dtype[Any]] = {
    "f32": np.dtype(np.float32),
    "f64": np.dtype(np.float64),
    "f16": np.dtype(np.float16),
    "u8": np.dtype(np.uint8),
    "i8": np.dtype(np.int8),
}


def element_of(dtype: DTypeLike) -> str:
    wanted = np.dtype(dtype)
    for name, known in DTYPES.items():
        if known == wanted:
            return name
    raise TypeError(
        f"the dtype is {wanted}; it must be one of {', '.join(map(str, DTYPES.values()))}"
    )
