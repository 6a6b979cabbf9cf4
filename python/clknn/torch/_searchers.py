"""Chooses between the two ways to the search: in place on a CUDA card, or through the host."""

from torch import Tensor

from clknn import _native
from clknn._index import UsedOnce
from clknn.torch._card import card_for, warn_of_host
from clknn.torch._on_card import CardSearcher, answer_on_card, neighbours_on_card
from clknn.torch._search import Parts, Search
from clknn.torch._through_host import HostSearcher, neighbours_through_host

Searcher = CardSearcher | HostSearcher


# Below, `MemoryError` is the library's own, for points that are too many for one shard. Running out
# of the card's memory is PyTorch's error, and reaches the caller.
def new_searcher(search: Search) -> Searcher:
    if (card := card_for(search.points, search.selector)) is not None:
        try:
            return CardSearcher(card, search)
        except MemoryError as error:
            warn_of_host(search.points.device, str(error))
    return HostSearcher(search)


def answer_once(search: Search, form: str, number: int) -> Parts:
    """`number` is k, or for clusters `min_points`."""
    if (card := card_for(search.points, search.selector)) is not None:
        try:
            return answer_on_card(card, search, form, number)
        except MemoryError as error:
            warn_of_host(search.points.device, str(error))
    return HostSearcher(search, UsedOnce).answer(search, form, number)


def nearest_once(search: Search, k: int) -> tuple[Tensor, Tensor]:
    indices, _, distances, _ = answer_once(search, "nearest", k)
    assert distances is not None
    return indices, distances


def neighbours_once(search: Search, cells: "_native.Cells", half: bool) -> Parts:
    if (card := card_for(search.points, search.selector)) is not None:
        try:
            return neighbours_on_card(card, search, cells, half)
        except MemoryError as error:
            # An error that the host has too, such as for too many images, needs no warning.
            parts = neighbours_through_host(search, cells, half)
            warn_of_host(search.points.device, str(error))
            return parts
    return neighbours_through_host(search, cells, half)
