"""Numbers the caller's labels, so that equal labels, and only those, get equal numbers."""

import operator
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clknn._arrays import one_for_each
from clknn._containers import IN_UTC, MISSING_TYPES, is_plain, with_gaps
from clknn._exact import TIMES, as_python, in_standard_mode

LARGEST_LABEL = 2**32 - 1
SECOND = 10**18
ATTOSECONDS = {"W": 604_800 * SECOND, "D": 86_400 * SECOND, "h": 3600 * SECOND, "m": 60 * SECOND}
ATTOSECONDS |= {unit: 1000**at for at, unit in enumerate(["as", "fs", "ps", "ns", "us", "ms", "s"])}
TIME_FAMILIES = {False: "times with no zone", True: "times with a zone"}

Numbers = NDArray[np.uint32]


@dataclass(frozen=True)
class Time:
    """An instant since 1970 or a duration, whatever its type and its unit were."""

    family: str
    attoseconds: int


def as_labels(
    pair: tuple[ArrayLike, ArrayLike], shapes: tuple[tuple[int, ...], tuple[int, ...]]
) -> tuple[Numbers, Numbers]:
    is_pair = isinstance(pair, tuple | list) and len(pair) == 2
    if not is_pair or isinstance(pair[0], str | bytes) or not hasattr(pair[0], "__len__"):
        raise TypeError("labels are a pair: an array for the points and an array for the queries")
    of_points = as_label_array(pair[0], shapes[0], "the points' labels")
    of_queries = as_label_array(pair[1], shapes[1], "the queries' labels")
    if are_numbered(of_points) and are_numbered(of_queries):
        return as_uint32(of_points), as_uint32(of_queries)
    return numbered(of_points, of_queries)


def as_label_array(values: ArrayLike, shape: tuple[int, ...], what: str) -> NDArray[Any]:
    """It is a masked array only if some labels are missing."""
    if is_plain(values):
        return one_for_each(np.asarray(values), shape, what)
    # A tuple is a label, unless it stands for the labels of one cloud.
    nested = len(shape) > 2 and operator.length_hint(values) == shape[0]
    labels = one_for_each(with_gaps(values, what, nested), shape, what)
    return labels if np.ma.is_masked(labels) else np.asarray(labels)


def are_numbered(labels: NDArray[Any]) -> bool:
    """Whether the labels can serve as their own numbers."""
    if np.ma.isMaskedArray(labels) or labels.dtype.kind not in "biu":
        return False
    return np.can_cast(labels.dtype, np.uint32) or bool(
        labels.min(initial=0) >= 0 and int(labels.max(initial=0)) <= LARGEST_LABEL
    )


def as_uint32(labels: NDArray[Any]) -> Numbers:
    """Copies them only if the library cannot read them as they are."""
    return np.require(labels, np.uint32, ("C", "A"))


@in_standard_mode
def numbered(of_points: NDArray[Any], of_queries: NDArray[Any]) -> tuple[Numbers, Numbers]:
    sides = of_points, of_queries
    first, second = (side.dtype for side in sides)
    if first.kind == second.kind != "O" and not any(map(np.ma.isMaskedArray, sides)):
        if first.kind in "SU" and len(of_queries):
            return number_texts(of_points, of_queries)
        if first.kind in "iuf" or (first, first.metadata) == (second, second.metadata):
            numbers = as_uint32(np.unique(np.concatenate(sides), return_inverse=True)[1])
            return numbers[: len(of_points)], numbers[len(of_points) :]
    (point_keys, point_places), (query_keys, query_places) = map(keys_of, sides)
    refuse_unrelated(point_keys, query_keys)
    numbers = number_keys(point_keys + query_keys)
    return numbers[point_places], numbers[len(point_keys) + query_places]


def number_texts(of_points: NDArray[Any], of_queries: NDArray[Any]) -> tuple[Numbers, Numbers]:
    """Sorts only the queries' labels. The labels that no query has all get one number."""
    wanted, query_numbers = np.unique(of_queries, return_inverse=True)
    places = np.searchsorted(wanted[:-1], of_points) if len(wanted) > 1 else np.intp(0)
    point_numbers = np.where(wanted[places] == of_points, places, len(wanted))
    return point_numbers.astype(np.uint32), query_numbers.astype(np.uint32)


def keys_of(labels: NDArray[Any]) -> tuple[list[Any], NDArray[np.intp]]:
    """Objects that are equal just if their labels are, and the place of each label among them."""
    is_present = ~np.ma.getmaskarray(labels) if np.ma.isMaskedArray(labels) else slice(None)
    distinct = np.asarray(labels)[is_present]
    among_present = np.arange(len(distinct))
    if labels.dtype != object:
        distinct, among_present = np.unique(distinct, return_inverse=True)
    has_zone = labels.dtype.metadata == IN_UTC
    each = distinct if labels.dtype.kind in "mM" else distinct.tolist()
    keys = [as_key(label, has_zone) for label in each]
    places = np.full(len(labels), len(keys))
    places[is_present] = among_present
    return keys + [None] * (len(among_present) < len(labels)), places


def as_key(label: Any, has_zone: bool) -> object:
    """Whatever is missing, NaN and NaT too, is `None`. ASCII bytes equal their text."""
    if type(label) in (str, int):
        return label
    label = as_python(label)
    if isinstance(label, bytes):
        return label.decode("ascii", "surrogateescape")
    if type(label).__name__ in MISSING_TYPES:
        return None
    if isinstance(label, (Number, *TIMES)) and label != label:  # noqa: PLR0124
        return None
    if isinstance(label, TIMES):
        return from_numpy_time(label, has_zone)
    return from_python_time(label) if isinstance(label, date | timedelta) else label


def from_numpy_time(time: Any, has_zone: bool) -> Time:
    if np.datetime_data(time.dtype)[0] not in ATTOSECONDS:
        # Months and years differ in length.
        time = time.astype(f"{time.dtype.kind}8[s]")
    unit, step = np.datetime_data(time.dtype)
    family = "durations" if time.dtype.kind == "m" else TIME_FAMILIES[has_zone]
    return Time(family, int(time.astype(np.int64)) * step * ATTOSECONDS[unit])


def from_python_time(time: date | timedelta) -> Time:
    family = "durations"
    if isinstance(time, date):
        moment = time if isinstance(time, datetime) else datetime.fromordinal(time.toordinal())
        has_zone = moment.utcoffset() is not None
        family = TIME_FAMILIES[has_zone]
        time = moment - datetime(1970, 1, 1, tzinfo=UTC if has_zone else None)
    # Only pandas has the last.
    parts = time.days, time.seconds, time.microseconds, getattr(time, "nanoseconds", 0)
    units = (ATTOSECONDS[unit] for unit in ("D", "s", "us", "ns"))
    return Time(family, sum(map(operator.mul, parts, units)))


def number_keys(keys: list[Any]) -> Numbers:
    """Hashes them, since a sort parts equal objects among sets."""
    numbers: dict[object, int] = {}
    try:
        return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.uint32)
    except TypeError:
        # Lists have an order and no hash.
        return as_uint32(np.unique(np.fromiter(keys, object), return_inverse=True)[1])


def refuse_unrelated(of_points: list[Any], of_queries: list[Any]) -> None:
    """Ids that are numbers on one side and text on the other would silently match nothing."""
    points, queries = families(of_points), families(of_queries)
    if points and queries and points.isdisjoint(queries):
        raise TypeError(
            f"the points' labels are {' and '.join(sorted(points))} and the queries' are "
            f"{' and '.join(sorted(queries))}, so none can be equal; give both the same type"
        )


def families(keys: list[Any]) -> set[str]:
    types = set(map(type, keys))
    of_times = {key.family for key in keys if type(key) is Time} if Time in types else set()
    return of_times | {
        "numbers" if issubclass(each, Number) else "text" if issubclass(each, str) else "objects"
        for each in types - {Time, type(None)}
    }
