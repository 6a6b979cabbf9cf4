from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from clknn._arrays import Rows
from clknn._request import Request

def devices() -> list[dict[str, Any]]: ...
def set_threads(count: int) -> None: ...

@final
class Engine:
    def __init__(self, selector: str, memory_limit: int | None) -> None: ...

@final
class Hook:
    def __init__(self, body: str, data: dict[str, NDArray[Any]]) -> None: ...

@final
class Index:
    def __init__(
        self,
        engine: Engine,
        points: Rows,
        metric: str,
        strategy: str,
        admission: tuple[list[float] | None, bool],
    ) -> None: ...
    def count(self, request: Request, radius: float) -> NDArray[np.int64]: ...
    def pairs(self, request: Request, radius: float) -> NDArray[np.int64]: ...
    def metric(self) -> str: ...
    def nearest(
        self, request: Request, k: int, max_distance: float
    ) -> tuple[NDArray[np.int64], NDArray[np.float64], dict[str, Any]]: ...
    def within(
        self, request: Request, radius: float
    ) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float64], dict[str, Any]]: ...
