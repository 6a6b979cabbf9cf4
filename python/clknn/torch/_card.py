"""Finds the OpenCL device that is the card which holds a tensor."""

import functools
import os
from typing import Any

import torch

import clknn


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
