"""What a search returns."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Report:
    """Where and how a search ran, and what it cost."""

    device: str
    strategy: str
    kernel_ms: dict[str, float]
    """Device time for each stage. The labels are for people and may change."""
    rescored: int
    """Pairs that were scored in float64."""
    stepped_down: int
    """Queries that the first strategy could not settle."""
    exact_queries: int
    """Queries that were compared in float64 with every point."""
    scratch_bytes: int
    route: str = "whole"
    """Which rows the search met, such as `view` for a copy of those that a filter allows."""


def report_from(fields: dict[str, Any]) -> Report:
    fields["kernel_ms"] = dict(fields["kernel_ms"])
    return Report(**fields)


class Arrays(ABC):
    """Lets a result be indexed as the tuple that it unpacks into."""

    @abstractmethod
    def __iter__(self) -> Iterator[NDArray[Any]]: ...

    def __len__(self) -> int:
        return sum(1 for _ in self)

    @overload
    def __getitem__(self, position: int) -> NDArray[Any]: ...
    @overload
    def __getitem__(self, position: slice) -> tuple[NDArray[Any], ...]: ...
    def __getitem__(self, position: int | slice) -> NDArray[Any] | tuple[NDArray[Any], ...]:
        return tuple(self)[position]


@dataclass(frozen=True, eq=False)
class Neighbours(Arrays):
    """A row for each query, best first, ties by lower index. Unpacks as `indices, distances`.

    A row with fewer than k matches ends in the index -1, at an infinite distance.
    """

    indices: NDArray[np.int64]
    distances: NDArray[np.float64]
    report: Report = field(repr=False)

    @property
    def counts(self) -> NDArray[np.int64]:
        """The number of matches in each row."""
        return np.asarray(np.count_nonzero(self.indices >= 0, axis=-1))

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return iter((self.indices, self.distances))

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Report:
            """Making the report of a brief search takes as long as that does, so it waits until here."""
            if name != "report" or "_brief" not in vars(self):
                raise AttributeError(
                    f"'Neighbours' object has no attribute {name!r}", name=name, obj=self
                )
            strategy, rescored, exact_queries = vars(self)["_brief"]
            report = Report("host (Rust)", strategy, {}, rescored, 0, exact_queries, 0)
            return vars(self).setdefault("report", report)


# The indices, the distances, and the report's strategy, rescored pairs and exact queries.
BriefAnswer = tuple[NDArray[np.int64], NDArray[np.float64], tuple[str, int, int]]


def brief_neighbours(answer: BriefAnswer) -> Neighbours:
    found = object.__new__(Neighbours)
    fields = found.__dict__
    fields["indices"], fields["distances"], fields["_brief"] = answer
    return found


@dataclass(frozen=True, eq=False)
class Matches(Arrays):
    """The points within a radius of each query. Unpacks as `offsets, indices, distances`.

    Those of query `i` are at `offsets[i]:offsets[i + 1]`, best first, ties by lower index.
    """

    offsets: NDArray[np.int64]
    indices: NDArray[np.int64]
    distances: NDArray[np.float64]
    report: Report = field(repr=False)

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return iter((self.offsets, self.indices, self.distances))


@dataclass(frozen=True, eq=False)
class NeighbourList(Arrays):
    """Pairs of atoms, by their rows and then by their shifts. Unpacks as `pairs, shifts, distances`.

    The vector of the pair `i, j` is `positions[j] - positions[i] + shift @ cell`.
    """

    pairs: NDArray[np.int64]
    shifts: NDArray[np.int32]
    distances: NDArray[np.float64]
    report: Report = field(repr=False)

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return iter((self.pairs, self.shifts, self.distances))
