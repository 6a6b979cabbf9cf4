"""Finds the card which holds a tensor: for the CUDA launcher, or else among OpenCL's devices."""

import functools
import os
import threading
import warnings
from typing import Any

import torch
from torch import Tensor

import clknn
from clknn import _native

_OPENING = threading.Lock()

# The public way makes an object, which takes a tenth as long as a small search.
_raw_stream = getattr(
    torch._C,
    "_cuda_getCurrentRawStream",
    lambda ordinal: torch.cuda.current_stream(ordinal).cuda_stream,
)


def card_for(tensor: Tensor, selector: str | None) -> _native.Card | None:
    """`None` if the search is to go through the host."""
    if tensor.is_cpu:
        return None
    if selector is None:
        selector = os.environ.get("CLKNN_DEVICE", "")
    return _selected_card(tensor.device, selector)


@functools.cache
def _selected_card(holder: torch.device, selector: str) -> _native.Card | None:
    is_nvidia = holder.type == "cuda" and torch.version.hip is None
    is_chosen = selector.strip().lower() not in ("", "auto")
    if is_chosen and not (is_nvidia and _native.Card.is_selected(holder.index, selector)):
        return None
    if not is_nvidia:
        warn_of_host(holder, "only NVIDIA's cards are searched in place")
        return None
    # An index belongs to one `Card`, so threads must not each open their own.
    with _OPENING:
        return _open_card(holder)


@functools.cache
def _open_card(holder: torch.device) -> _native.Card | None:
    try:
        return _native.Card(holder.index, functools.partial(torch.UntypedStorage, device=holder))
    except RuntimeError as error:
        warn_of_host(holder, f"the CUDA launcher does not work: {error}")
        return None


@functools.cache
def warn_of_host(holder: torch.device, reason: str) -> None:
    message = f"clknn copies tensors on {holder} through the host, which is slow, because {reason}"
    warnings.warn(message, RuntimeWarning, stacklevel=1)


def current_stream(tensor: Tensor) -> int:
    """PyTorch's current stream on the tensor's own card, which need not be the current card."""
    stream: int = _raw_stream(tensor.get_device())
    return stream


def is_capturing(holder: torch.device) -> bool:
    return holder.type == "cuda" and torch.cuda.is_current_stream_capturing()


def refuse_capture(holder: torch.device) -> None:
    """To be called before anything waits for the card, since a wait would spoil the capture."""
    if is_capturing(holder):
        raise RuntimeError(
            "clknn cannot make this search while a CUDA graph is being captured, because the host "
            "steers it; search outside the captured region"
        )


def default_selector(holder: torch.device) -> str | None:
    """`None` leaves the choice to `clknn.Index`, which reads `CLKNN_DEVICE` or else takes `auto`."""
    if holder.type not in ("cuda", "xpu") or os.environ.get("CLKNN_DEVICE", "").strip():
        return None
    return selector_of_card(holder)


@functools.cache
def selector_of_card(holder: torch.device) -> str | None:
    """PyTorch and OpenCL number the cards in different orders, so a card is known by its identity.

    Either side may lack a UUID or an address, and under WSL2 OpenCL may not list the card at all.
    Every device gives the same answer, so that is no error.
    """
    card = getattr(torch, holder.type).get_device_properties(holder)
    usable = [device for device in clknn.devices() if device.unusable_reason is None]
    uuid, address = uuid_digits(getattr(card, "uuid", None)), pci_address(card)
    for matches in (
        [device for device in usable if uuid and uuid_digits(device.uuid) == uuid],
        [device for device in usable if address and device.pci_address == address],
    ):
        if len(matches) == 1:
            return matches[0].selector
    return None


def uuid_digits(uuid: object) -> str | None:
    return None if uuid is None else str(uuid).lower().removeprefix("gpu-").replace("-", "")


def pci_address(card: object) -> str | None:
    parts: list[Any] = [
        getattr(card, f"pci_{part}_id", None) for part in ("domain", "bus", "device")
    ]
    return None if None in parts else "{:04x}:{:02x}:{:02x}.0".format(*parts)
