"""Exact k-nearest-neighbour search on any OpenCL device.

The answer is the one that float64 brute force gives, with the same bits on every device.

>>> import clknn
>>> indices, distances = clknn.knn([[0, 0], [3, 4], [6, 8]], [[6, 8]], k=2)
>>> indices.tolist(), distances.tolist()
([[2, 1]], [[0.0, 5.0]])

`clknn.torch`, `clknn.sklearn`, `clknn.scipy` and `clknn.dask` are imported by name, and need those
libraries. `clknn.faiss` is imported by name too, and needs no other.
"""

from clknn._atoms import neighbour_list
from clknn._collection import Collection
from clknn._devices import Device, devices, set_threads
from clknn._index import Index, knn
from clknn._native import __version__ as __version__
from clknn._recall import recall
from clknn._request import Hook
from clknn._results import Matches, NeighbourList, Neighbours, Report

__all__ = [
    "Collection",
    "Device",
    "Hook",
    "Index",
    "Matches",
    "NeighbourList",
    "Neighbours",
    "Report",
    "devices",
    "knn",
    "neighbour_list",
    "recall",
    "set_threads",
]
