"""Once this is imported, tensors as queries give tensors as results, as they do in Faiss."""

import torch

from clknn.faiss import _tensors

_tensors.from_numpy = torch.from_numpy
