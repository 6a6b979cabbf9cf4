"""These tests need an NVIDIA card, and fail without one. `tests/scripts/on-cuda` runs them."""

import warnings

import pytest
import torch


@pytest.fixture(autouse=True)
def in_place(monkeypatch):
    """The way through the host gives the same answers, so it must not pass for the launcher."""
    monkeypatch.delenv("CLKNN_DEVICE", raising=False)
    torch.manual_seed(7)
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "clknn copies tensors")
        yield
