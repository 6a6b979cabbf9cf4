"""Exact nearest neighbours of PyTorch tensors, with derivatives of the distances.

Tensors on a GPU are copied to the host and from there to the card again, and the results come back
the same way.
"""

from clknn.torch._graphs import knn_graph, radius_graph
from clknn.torch._searches import Index, Matches, Neighbours, knn

__all__ = ["Index", "Matches", "Neighbours", "knn", "knn_graph", "radius_graph"]
