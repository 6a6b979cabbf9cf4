"""Lets an operator, which takes no Python objects, reach an index that is already built."""

import secrets
import weakref
from typing import Any

import torch

from clknn.torch._card import refuse_capture
from clknn.torch._library import define
from clknn.torch._search import SCHEMA, Search
from clknn.torch._searchers import Searcher, new_searcher


class Built:
    """Owns a searcher. `handle` is a tensor, so that compiled code serves any index of a shape."""

    searcher: Searcher

    def __init__(self, search: Search) -> None:
        # A count would let an exported program find some other index in another process.
        number = secrets.randbits(63)
        _BUILT[number] = self
        self.handle = torch.tensor(number, device="cpu")
        # Under `torch.func`, only an operator is given tensors whose values can be read.
        _build(*search.but(points=search.points.detach(), handle=self.handle))


_BUILT: weakref.WeakValueDictionary[int, Built] = weakref.WeakValueDictionary()


def searcher_of(handle: torch.Tensor) -> Searcher:
    built = _BUILT.get(int(handle))
    if built is None:
        raise RuntimeError("the Index of this search no longer exists; keep it while it is in use")
    return built.searcher


def _build_kernel(*fields: Any) -> None:
    search = Search(*fields)
    assert search.handle is not None
    refuse_capture(search.points.device)
    _BUILT[int(search.handle)].searcher = new_searcher(search)


_build = define(f"build({SCHEMA}) -> ()", kernel=_build_kernel, fake=lambda *_: None)
