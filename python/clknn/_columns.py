"""Lines up the columns of two data frames by their names."""

from typing import Any, TypeVar

Names = tuple[str, ...]
Matrix = TypeVar("Matrix", bound=Any)


def column_names(values: object) -> Names:
    """Empty for anything but a frame."""
    return tuple(map(str, getattr(values, "columns", ())))


def in_order_of(wanted: Names, queries: Matrix, present: Names) -> Matrix:
    """Reorders the queries' columns if their names are the points' in another order.

    Letter case counts only where it tells columns apart. Other names go by position.
    """
    if wanted == present:
        return queries
    for spelling in (str, str.lower):
        of_points, of_queries = (
            sorted((spelling(name), at) for at, name in enumerate(names))
            for names in (wanted, present)
        )
        if [name for name, _ in of_points] == [name for name, _ in of_queries]:
            source = {to: at for (_, to), (_, at) in zip(of_points, of_queries, strict=True)}
            reordered: Matrix = queries[:, [source[to] for to in range(len(wanted))]]
            return reordered
    return queries
