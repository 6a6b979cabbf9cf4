"""Exact nearest neighbours of PyTorch tensors, with derivatives of the distances.

Tensors on an NVIDIA card are searched where they lie, on the current stream. Those on other GPUs
pass through the host. CuPy's and JAX's arrays are taken too, and give results of their own kind.
"""

from clknn.torch._atoms import neighbour_list
from clknn.torch._graphs import knn_graph, radius_graph
from clknn.torch._searches import Index, Matches, Neighbours, knn

__all__ = ["Index", "Matches", "Neighbours", "knn", "knn_graph", "neighbour_list", "radius_graph"]
