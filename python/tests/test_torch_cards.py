"""What depends on the card that holds a tensor. CI has no GPU, so the cards here are mocks."""

import dataclasses
import warnings
from types import SimpleNamespace

import pytest
import torch
from torch._subclasses import FakeTensorMode

import clknn.torch
from clknn.torch import _atoms, _card, _dlpack, _graphs, _handles, _operators, _through_host
from clknn.torch._search import Search

FIRST, SECOND, ZEROS = (digit * 8 + "-0000-0000-0000-000000000000" for digit in "1a0")
ON_BUS_C1 = {"pci_domain_id": 0, "pci_bus_id": 0xC1, "pci_device_id": 0}


@pytest.fixture
def machine(monkeypatch):
    """Sets what PyTorch says of its card, and the UUID and the address of each OpenCL device."""
    host = clknn.devices()[-1]

    def set_up(card, listed):
        devices = [
            dataclasses.replace(host, selector=f"0:{at}", uuid=uuid, pci_address=address)
            for at, (uuid, address) in enumerate(listed)
        ]
        monkeypatch.setattr(clknn, "devices", lambda: [*devices, host])
        for backend in (torch.cuda, torch.xpu):
            monkeypatch.setattr(backend, "get_device_properties", lambda _: SimpleNamespace(**card))

    monkeypatch.delenv("CLKNN_DEVICE", raising=False)
    yield set_up
    _card.selector_of_card.cache_clear()


CASES = {
    "NVIDIA": ("cuda", {"uuid": SECOND}, [(FIRST, None), (SECOND, None)], "0:1"),
    "WSL2, with no OpenCL card": ("cuda", {"uuid": FIRST, **ON_BUS_C1}, [], None),
    "ROCm, known by its address": (
        "cuda",
        {"uuid": FIRST, **ON_BUS_C1},
        [(None, "0000:03:00.0"), (None, "0000:c1:00.0")],
        "0:1",
    ),
    "cards with one UUID": (
        "cuda",
        {"uuid": ZEROS, **ON_BUS_C1},
        [(ZEROS, "0000:03:00.0"), (ZEROS, "0000:c1:00.0")],
        "0:1",
    ),
    "XPU with a UUID": ("xpu", {"uuid": FIRST}, [(FIRST, None)], "0:0"),
    "XPU with none": ("xpu", {}, [(None, None)], None),
    "MPS": ("mps", {}, [(FIRST, None)], None),
}


@pytest.mark.parametrize("case", CASES)
def test_the_search_runs_on_the_tensors_card_or_else_on_auto(machine, case):
    kind, card, listed, expected = CASES[case]
    machine(card, listed)
    assert _card.default_selector(torch.device(kind, 0)) == expected


def test_the_variable_comes_before_the_card_and_the_argument_before_both(machine, monkeypatch):
    machine({"uuid": FIRST}, [(FIRST, None)])
    monkeypatch.setenv("CLKNN_DEVICE", "name:abacus")
    assert _card.default_selector(torch.device("cuda", 0)) is None
    points = torch.zeros(1, 1)
    with pytest.raises(RuntimeError, match="abacus"):
        clknn.torch.knn(points, points, 1)
    assert clknn.torch.knn(points, points, 1, device="host").indices.item() == 0


def test_a_kernel_that_the_host_steers_refuses_a_capture_before_it_reads_a_tensor(monkeypatch):
    # A fake tensor has no values, so any read would raise another error.
    with FakeTensorMode():
        points = torch.empty(2, 3, 2, device="cuda")
        integers = torch.empty(2, dtype=torch.int64, device="cuda")
    monkeypatch.setattr(torch.cuda, "is_current_stream_capturing", lambda: True)
    search = Search(points, None, "euclidean", None)
    for kernel, *arguments in [
        (_operators._nearest_kernel, 1, *search.but(skips_invalid=True)),
        (_operators._nearest_kernel, 1, *search.but(lengths=integers)),
        (_operators._within, search.but(handle=integers), "matches"),
        (_atoms._kernel, points, 1.0, points, None, False, None, integers, None, None),
        (_handles._build_kernel, *search.but(handle=torch.tensor(0))),
        (_graphs._edges_kernel, points, integers, 1, 1.0, False, "euclidean", None),
    ]:
        with pytest.raises(RuntimeError, match="while a CUDA graph is being captured"):
            kernel(*arguments)


@pytest.mark.parametrize(
    ("kind", "hip", "reason"),
    [
        ("cuda", None, "the CUDA launcher does not work: CLKNN_DISABLE names cuda"),
        ("cuda", "6.4", "only NVIDIA's cards"),
        ("xpu", None, "only NVIDIA's cards"),
        ("mps", None, "only NVIDIA's cards"),
    ],
)
def test_the_way_through_the_host_warns_once_unless_it_was_asked_for(
    monkeypatch, kind, hip, reason
):
    monkeypatch.delenv("CLKNN_DEVICE", raising=False)
    monkeypatch.setenv("CLKNN_DISABLE", "cuda")
    monkeypatch.setattr(torch.version, "hip", hip)
    for cached in (_card._selected_card, _card._open_card, _card.warn_of_host):
        cached.cache_clear()
    tensor = SimpleNamespace(is_cpu=False, device=torch.device(kind, 0))
    with warnings.catch_warnings(record=True, action="always") as caught:
        assert _card.card_for(tensor, "host") is None and not caught
        assert [_card.card_for(tensor, each) for each in (None, None, "auto")] == [None] * 3
    (warning,) = caught
    assert f"tensors on {kind}:0 through the host" in str(warning.message)
    assert reason in str(warning.message)


def test_a_card_that_does_not_open_is_given_up_for_auto(monkeypatch):
    monkeypatch.setattr(_through_host, "default_selector", lambda _: "name:taken by cuda")
    points = torch.tensor([[0.0], [3.0]])
    with pytest.warns(RuntimeWarning, match="cannot open the tensors' card.*taken") as caught:
        found = [clknn.torch.knn(points, points + 2, 1).indices.tolist() for _ in range(2)]
    assert found == [[[1], [1]]] * 2 and len(caught) == 1


def test_a_result_is_exported_from_its_own_card(monkeypatch):
    current = [0]

    def exchange(ordinal):
        current.append(ordinal)
        return current[-2]

    for name in ("_exchange_device", "_maybe_exchange_device"):
        monkeypatch.setattr(torch.cuda, name, exchange)
    tensor = SimpleNamespace(is_cuda=True, get_device=lambda: 1, detach=lambda: None)
    library = SimpleNamespace(from_dlpack=lambda _: f"from card {current[-1]}")
    assert (_dlpack.in_library(library, tensor), current[-1]) == ("from card 1", 0)
