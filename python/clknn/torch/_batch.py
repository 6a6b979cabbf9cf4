"""Reads a sorted `batch` vector, since the host plans a search by the sizes of its clouds."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

# Reading so many of a batch's numbers takes no longer than finding on the card where they change.
_READ_WHOLE = 2**16


def runs_of(batch: Tensor) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The offsets of the runs of equal numbers, and each run's number."""
    rows = None
    if len(batch) > _READ_WHOLE:
        rows = torch.nn.functional.pad((batch[1:] != batch[:-1]).nonzero()[:, 0] + 1, (1, 0))
    numbers = (batch if rows is None else batch[rows]).numpy(force=True)
    is_edge = np.ones(len(numbers) + 1, bool)
    np.not_equal(numbers[1:], numbers[:-1], is_edge[1:-1])
    offsets = is_edge.nonzero()[0]
    numbers = numbers[offsets[:-1]]
    if rows is not None:
        offsets = np.append(rows.numpy(force=True), len(batch))
    for run in (numbers[1:] < numbers[:-1]).nonzero()[0][:1]:
        before, after, row = numbers[run], numbers[run + 1], offsets[run + 1]
        raise ValueError(f"batch must be sorted, but falls from {before} to {after} at row {row}")
    return offsets, numbers
