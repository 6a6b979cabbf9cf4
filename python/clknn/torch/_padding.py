"""Searches a padded batch as a batch with offsets, in which every row keeps its number."""

import torch
from torch import Tensor

from clknn.torch._search import Search, queries_of
from clknn.torch._searchers import nearest_once


def nearest_in_padded(search: Search, k: int) -> tuple[Tensor, Tensor]:
    """Each cloud becomes three: its real rows, its points' padding, and its queries' padding.

    The last two have nothing on the other side, so padding is never measured. No row moves, so
    filters, labels and the row that an error names are those of the caller's tensors.
    """
    points, queries = search.points, queries_of(search)
    real_end, end = _ends(points, search.lengths, "lengths")
    real_query_end, query_end = _ends(queries, search.query_lengths, "query_lengths")
    # Every metric takes a row of ones, and every box a row of zeros.
    filler = int(search.box is None)
    divided = search.but(
        points=_without_padding_values(points, search.lengths, filler),
        queries=_without_padding_values(queries, search.query_lengths, filler),
        offsets=_offsets(real_end, end, end),
        query_offsets=_offsets(real_query_end, real_query_end, query_end),
        filter=_flat(search.filter, points),
        point_labels=_flat(search.point_labels, points),
        query_labels=_flat(search.query_labels, queries),
        candidates=_in_all_clouds(search.candidates, points.shape[1]),
    )
    indices, distances = nearest_once(divided, k)
    shape = (*queries.shape[:-1], k)
    start = torch.arange(len(points), device=points.device) * points.shape[1]
    # A missing neighbour's -1 only falls further.
    indices = (indices.view(shape) - start.view(-1, 1, 1)).clamp_(min=-1)
    return indices, distances.view(shape)


def _ends(clouds: Tensor, lengths: Tensor | None, name: str) -> tuple[Tensor, Tensor]:
    """For each cloud, where its real rows end and where its padding ends, on the host."""
    count, size, _ = clouds.shape
    start = torch.arange(count, device="cpu") * size
    if lengths is None:
        return start + size, start + size
    lengths = lengths.to("cpu", torch.int64)
    for cloud in ((lengths < 0) | (lengths > size)).nonzero()[:1].flatten().tolist():
        raise ValueError(
            f"{name}[{cloud}] is {int(lengths[cloud])}; it must be from 0 to the padded size, {size}"
        )
    return start + lengths, start + size


def _in_all_clouds(candidates: Tensor | None, size: int) -> Tensor | None:
    """Numbers them through all the clouds, of which each has so many rows."""
    if candidates is None:
        return None
    table = candidates.to(torch.int64).flatten(0, 1)
    for query, place in ((table < -1) | (table >= size)).nonzero()[:1].tolist():
        raise ValueError(
            f"query {query} has the candidate {int(table[query, place])}; it must be from 0 to "
            f"{size - 1}, or -1 for none"
        )
    clouds = torch.arange(len(candidates), device=table.device)
    starts = clouds.repeat_interleave(candidates.shape[1]).unsqueeze(1) * size
    return torch.where(table < 0, table, table + starts)


def _offsets(*ends: Tensor) -> Tensor:
    return torch.nn.functional.pad(torch.stack(ends, 1).flatten(), (1, 0))


def _without_padding_values(clouds: Tensor, lengths: Tensor | None, filler: int) -> Tensor:
    """Padding may be NaN, or zeros that `cosine` refuses."""
    if lengths is not None:
        rows = torch.arange(clouds.shape[1], device=clouds.device)
        is_padding = rows >= lengths.to(clouds.device, torch.int64).unsqueeze(1)
        clouds = clouds.detach().masked_fill(is_padding.unsqueeze(2), filler)
    return clouds.flatten(0, 1)


def _flat(values: Tensor | None, clouds: Tensor) -> Tensor | None:
    return values.flatten() if values is not None and values.shape == clouds.shape[:-1] else values
