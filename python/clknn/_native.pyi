from collections.abc import Callable
from typing import Any, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

from clknn._arrays import Rows
from clknn._progress import Progress
from clknn._request import Request
from clknn._results import BriefAnswer

__version__: str

def devices() -> list[dict[str, Any]]: ...
def set_threads(count: int) -> None: ...

_Ids: TypeAlias = NDArray[np.uintp]
_Labels: TypeAlias = NDArray[np.int64]
# `collection.rs` says what each part is.
CollectionRequest: TypeAlias = tuple[
    NDArray[Any],
    tuple[_Ids | None, _Ids | None],
    tuple[_Labels | None, _Labels | None],
    _Ids | None,
    Progress | None,
]

# In these, `Any` is a tensor. `card.rs` says what each part is.
CardRows: TypeAlias = tuple[Any, str, tuple[int, int], int | None, NDArray[np.uintp] | None]
CardPoints: TypeAlias = tuple[CardRows, str, list[float] | None, bool]
_Entries: TypeAlias = tuple[Any, int]
_CardResults: TypeAlias = tuple[Callable[[int], tuple[Any, Any, Any, Any]], str]
CardRequest: TypeAlias = tuple[
    CardRows | None,
    bool,
    tuple[str, int, bool],
    float,
    _Entries | None,
    tuple[_Entries, _Entries, bool, bool] | None,
    tuple[Any, tuple[int, int]] | None,
    _CardResults,
]
# The vectors of the cells with their periodic axes, the radius, and whether the list is a half one.
Cells: TypeAlias = tuple[NDArray[np.float64], NDArray[np.bool_]]
_AtomsRequest: TypeAlias = tuple[Cells, float, bool]
# For a captured stream: the vectors and the batch if they are on the card, and the capacity.
Replayed: TypeAlias = tuple[Any, Any, int]
_CardAtomsRequest: TypeAlias = tuple[Cells, float, bool, Replayed | None]

def neighbour_list(
    engine: Engine, positions: Rows, request: _AtomsRequest
) -> tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.float64], dict[str, Any]]: ...

@final
class Card:
    def __init__(self, ordinal: int, allocate: Callable[[int], Any]) -> None: ...
    @staticmethod
    def is_selected(ordinal: int, selector: str) -> bool: ...
    def index(self, stream: int, points: CardPoints) -> CardIndex: ...
    def prepare(self, stream: int, index: CardIndex, queries: int, k: int) -> None: ...
    def search(self, stream: int, index: CardIndex, request: CardRequest) -> str: ...
    def neighbour_list(
        self, stream: int, positions: CardRows, request: _CardAtomsRequest, results: _CardResults
    ) -> None: ...
    def add_slopes(
        self,
        stream: int,
        rows: tuple[CardRows, CardRows, str],
        found: tuple[Any, int, Any],
        gradients: list[Any],
    ) -> None: ...
    def search_once(self, stream: int, points: CardPoints, request: CardRequest) -> None: ...

@final
class CardIndex: ...

@final
class Collection:
    def __init__(self, engine: Engine, columns: int, element: str, metric: str) -> None: ...
    @staticmethod
    def open(
        engine: Engine,
        path: str,
        columns: int | None,
        element: str | None,
        metric: str | None,
        is_read_only: bool,
    ) -> Collection: ...
    def close(self) -> None: ...
    @staticmethod
    def load(engine: Engine, path: str, progress: Progress | None) -> Collection: ...
    @staticmethod
    def from_bytes(engine: Engine, bytes: bytes) -> Collection: ...
    def save(self, path: str, overwrites: bool, progress: Progress | None) -> None: ...
    def to_bytes(self) -> bytes: ...
    def columns(self) -> int: ...
    def column_names(self) -> list[str] | None: ...
    def element(self) -> str: ...
    def metric(self) -> str: ...
    def rows(self) -> int: ...
    def next_id(self) -> int: ...
    def contains(self, id: int) -> bool: ...
    def ids(self) -> NDArray[np.int64]: ...
    def ids_with_label(self, label: int) -> NDArray[np.int64]: ...
    def get(self, ids: _Ids) -> NDArray[Any]: ...
    def labels(self, ids: _Ids) -> _Labels: ...
    # A collection with no names takes `column_names` in the same change as the rows. One that has
    # names raises a `ValueError` unless these are `None` or the same, in the same order.
    def add(
        self,
        points: NDArray[Any],
        ids: _Ids | None,
        labels: _Labels | None,
        column_names: list[str] | None = None,
        may_round: bool = False,
    ) -> NDArray[np.int64]: ...
    def upsert(
        self,
        points: NDArray[Any],
        ids: _Ids | None,
        labels: _Labels | None,
        column_names: list[str] | None = None,
        may_round: bool = False,
    ) -> None: ...
    def remove(self, ids: _Ids) -> int: ...
    def prepare(self, queries: int, k: int) -> None: ...
    def nearest(
        self, request: CollectionRequest, k: int, max_distance: float
    ) -> tuple[NDArray[np.int64], NDArray[np.float64], dict[str, Any]]: ...
    def within(
        self, request: CollectionRequest, radius: float
    ) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float64], dict[str, Any]]: ...

@final
class Engine:
    def __init__(self, selector: str, memory_limit: int | None) -> None: ...
    def search_if_brief(
        self, points: object, queries: object, metric: object, k: object, max_distance: object
    ) -> BriefAnswer | None: ...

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
        copies_and_is_kept: tuple[bool, bool],
        /,
    ) -> None: ...
    def prepare(self, queries: int, k: int) -> None: ...
    def count_hits(self, request: Request, found: _Ids) -> int: ...
    def copy_points(self, element: str) -> NDArray[Any]: ...
    def count(self, request: Request, radius: float) -> NDArray[np.int64]: ...
    def pair_counts(self, request: Request, radii: list[float]) -> NDArray[np.int64]: ...
    def pairs(
        self, request: Request, radius: float, has_distances: bool
    ) -> tuple[NDArray[np.int64], NDArray[np.float64]]: ...
    def clusters(self, request: Request, radius: float, min_points: int) -> NDArray[np.int64]: ...
    def metric(self) -> str: ...
    def search_in_tree(
        self, query: object, k: object, max_distance: object
    ) -> BriefAnswer | None: ...
    def nearest(
        self, request: Request, k: int, max_distance: float
    ) -> tuple[NDArray[np.int64], NDArray[np.float64], dict[str, Any]]: ...
    def within(
        self, request: Request, radius: float
    ) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float64], dict[str, Any]]: ...

@final
class StandardMode:
    def leave(self) -> None: ...
