"""Finds the columns of a data frame, and lines up those of two frames by their names."""

from typing import Any, TypeVar

Names = tuple[str, ...]
Matrix = TypeVar("Matrix", bound=Any)


def column_names(values: object) -> Names:
    """Empty for anything but a frame."""
    return tuple(map(str, column_keys(values)))


def column_keys(values: object) -> Any:
    # The `columns` of an Arrow table are its data. A pandas frame has an attribute for each column.
    return getattr(
        values, "column_names" if hasattr(type(values), "column_names") else "columns", ()
    )


def columns_of(frame: Any) -> list[Any]:
    if hasattr(frame, "items"):
        # In pandas, two columns may have one name.
        return [column for _, column in frame.items()]
    return [frame[key] for key in column_keys(frame)]


def names_in_row(row: Any) -> Names:
    """One row of a pandas frame is a series, whose keys are the frame's column names."""
    return tuple(map(str, row.keys())) if hasattr(row, "keys") else ()


def in_order_of(wanted: Names, queries: Matrix, present: Names) -> Matrix:
    """Reorders the queries' columns if their names are the points' in another order.

    Letter case counts only where it tells columns apart. Other names go by position.
    """
    # A column of lists has one name for many values.
    if wanted == present or len(present) != queries.shape[-1]:
        return queries
    for spelling in (str, str.lower):
        of_points, of_queries = (
            sorted((spelling(name), at) for at, name in enumerate(names))
            for names in (wanted, present)
        )
        if [name for name, _ in of_points] == [name for name, _ in of_queries]:
            source = {to: at for (_, to), (_, at) in zip(of_points, of_queries, strict=True)}
            reordered: Matrix = queries[..., [source[to] for to in range(len(wanted))]]
            return reordered
    return queries
