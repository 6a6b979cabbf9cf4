"""Neighbour lists of atoms, on arrays and on tensors."""

import re
import runpy
from pathlib import Path

import numpy as np
import pytest
import torch
import vesin
from torch.testing import assert_close

import clknn
import clknn.torch

ROOT = Path(__file__).parents[2]
FACES = np.array([[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]]) / 2
SHEARED = np.array([[6.0, 0.5, 0], [9, 5, 0], [-3, 2, 7]])


def structure(name, random):
    """Its positions, its cell and its periodic axes."""
    scattered = 12 * random.random((40, 3)) - 3
    return {
        "copper": (3.61 * FACES, 3.61 * np.eye(3), True),
        "silicon": (np.array([[0.0] * 3, [1.3575] * 3]), 2.715 * (1 - np.eye(3)), True),
        "sheared": (scattered, SHEARED, True),
        "left-handed": (scattered, SHEARED[::-1].copy(), True),
        "slab": (scattered, SHEARED * [[1], [1], [0]], [True, True, False]),
        "wire": (scattered, SHEARED, [False, True, False]),
        "molecule": (scattered, np.zeros((3, 3)), False),
    }[name]


NAMES = ["copper", "silicon", "sheared", "left-handed", "slab", "wire", "molecule"]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("half", [False, True])
def test_the_pairs_and_shifts_are_those_of_vesin(random, name, half):
    positions, cell, periodic = structure(name, random)
    pairs, shifts, distances = clknn.neighbour_list(positions, 5.1, cell, periodic, half)
    theirs = vesin.NeighborList(cutoff=5.1, full_list=True).compute(positions, cell, periodic, "PS")
    expected = sorted(np.hstack([part.astype(int) for part in theirs]).tolist())
    expected = [row for row in expected if not half or [row[0], 0, 0, 0] < row[1:]]
    assert expected and np.hstack([pairs, shifts]).tolist() == expected
    vectors = positions[pairs[:, 1]] - positions[pairs[:, 0]] + shifts @ cell
    assert np.allclose(distances, np.linalg.norm(vectors, axis=1), rtol=1e-13)


def batch_of(random):
    positions, cells, axes = zip(*(structure(name, random) for name in NAMES), strict=True)
    sizes = [len(own) for own in positions]
    axes = np.array([np.broadcast_to(own, 3) for own in axes])
    return np.concatenate(positions), np.array(cells), axes, np.cumsum([0, *sizes])


def test_a_batch_is_its_structures_one_after_another(random):
    positions, cells, axes, offsets = batch_of(random)
    whole = clknn.neighbour_list(positions, 4, cells, axes, offsets=offsets)
    for start, end, cell, periodic in zip(offsets, offsets[1:], cells, axes, strict=False):
        own = clknn.neighbour_list(positions[start:end], 4, cell, periodic)
        rows = (start <= whole.pairs[:, 0]) & (whole.pairs[:, 0] < end)
        for part, expected in zip(whole, [own.pairs + start, *own[1:]], strict=True):
            assert np.array_equal(part[rows], expected)


def test_tensors_give_what_arrays_give(random):
    positions, cells, axes, offsets = batch_of(random)
    expected = [
        torch.tensor(own)
        for own in clknn.neighbour_list(positions, 4, cells, axes, offsets=offsets)
    ]
    x, batch = torch.tensor(positions), torch.tensor(np.repeat(range(7), np.diff(offsets)))
    assert_close(
        clknn.torch.neighbour_list(x, 4, cells, axes, offsets=offsets), expected, rtol=0, atol=0
    )
    # Every other structure has no atoms.
    cells, axes = (torch.tensor(own).repeat_interleave(2, 0) for own in (cells, axes))
    found = clknn.torch.neighbour_list(x.requires_grad_(), 4, cells, axes, batch=2 * batch)
    assert_close(found, expected, rtol=0, atol=0)


@pytest.mark.parametrize("check", [torch.autograd.gradcheck, torch.autograd.gradgradcheck])
@pytest.mark.parametrize("clouds", [{}, {"offsets": [0, 1, 3]}, {"batch": torch.tensor([0, 0, 1])}])
def test_distances_have_derivatives_by_positions_and_cell(random, check, clouds):
    positions = torch.tensor(4 * random.random((3, 3)), requires_grad=True)
    cell = 2 * np.eye(3) + random.random((2, 3, 3) if clouds else (3, 3))

    def distances(positions, cell):
        return clknn.torch.neighbour_list(positions, 2.9, cell, device="host", **clouds)[2]

    inputs = positions, torch.tensor(cell, requires_grad=True)
    assert len(distances(*inputs)) > 5 and check(distances, inputs)


def energy(positions, cell, capacity=None):
    found = clknn.torch.neighbour_list(
        positions, 5.0, cell, [True] * 3, device="host", capacity=capacity
    )
    return (found[2] ** -6).sum()


def copper():
    moved = 3.61 * FACES + 0.01 * np.arange(12).reshape(4, 3) ** 0.5
    return [torch.tensor(own, requires_grad=True) for own in (moved, 3.61 * np.eye(3))]


def test_a_capacity_pads_with_no_gradient():
    inputs = copper()
    exact = clknn.torch.neighbour_list(inputs[0], 5, inputs[1])
    *padded, count = clknn.torch.neighbour_list(inputs[0], 5, inputs[1], capacity=200)
    assert count.shape == () and count == 168
    assert_close([own[:168] for own in padded], exact, rtol=0, atol=0)
    assert [own[168:].unique().tolist() for own in padded] == [[-1], [0], [np.inf]]
    assert_close(*(torch.autograd.grad(own[2].sin().sum(), inputs) for own in (padded, exact)))


def test_a_list_that_overflows_is_nan():
    inputs = copper()
    pairs, _, distances, count = clknn.torch.neighbour_list(inputs[0], 5, inputs[1], capacity=167)
    assert (len(pairs), count) == (167, 168) and distances.isnan().all()
    assert all(own.isnan().any() for own in torch.autograd.grad(distances.sum(), inputs))


@pytest.mark.parametrize("capacity", [None, 200])
def test_a_compiled_energy_has_the_same_forces_and_stress(capacity):
    compiled, inputs = torch.compile(energy, fullgraph=True, backend="aot_eager"), copper()
    assert_close(
        *(torch.autograd.grad(own(*inputs, capacity), inputs) for own in (compiled, energy))
    )


def test_an_exported_energy_keeps_its_derivatives():
    class Model(torch.nn.Module):
        def forward(self, positions, cell):
            return energy(positions, cell, 200)

    inputs = copper()
    exported = torch.export.export(Model(), tuple(own.detach() for own in inputs)).module()
    assert_close(*(torch.autograd.grad(own(*inputs), inputs) for own in (exported, energy)))


def test_no_atoms_have_no_pairs():
    assert [own.shape for own in clknn.neighbour_list(np.zeros((0, 3)), 1, np.eye(3))] == [
        (0, 2),
        (0, 3),
        (0,),
    ]
    none = torch.zeros(0, 3, requires_grad=True)
    assert clknn.torch.neighbour_list(none, 1, batch=torch.zeros(0, dtype=int), capacity=2)[3] == 0


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"positions": np.zeros((4, 2))}, r"shape \(4, 2\)"),
        ({"positions": np.full((4, 3), np.nan)}, "row 0, column 0 of the positions is NaN"),
        ({"cell": np.ones(3)}, r"cell has the shape \(3,\)"),
        ({"cell": np.ones((3, 3))}, "singular"),
        ({"cell": np.array([np.eye(3)] * 2)}, "2 cells for 1"),
        ({"cell": None, "periodic": True}, "no cell"),
        ({"periodic": [True, False]}, "periodic has the shape"),
        ({"periodic": "yes"}, "must hold bools"),
        ({"r": 1e3}, "images of each atom"),
    ],
)
def test_bad_input_is_named(changes, words):
    arguments = {"positions": FACES, "r": 1, "cell": np.eye(3)} | changes
    with pytest.raises((ValueError, TypeError), match=words):
        clknn.neighbour_list(**arguments)
    with pytest.raises((ValueError, TypeError), match=words):
        clknn.torch.neighbour_list(
            **arguments | {"positions": torch.tensor(arguments["positions"])}
        )


def test_the_example_conserves_energy(monkeypatch, capsys):
    monkeypatch.setenv("CLKNN_DEVICE", "host")
    runpy.run_path(str(ROOT / "examples/lennard_jones.py"), run_name="__main__")
    printed = re.findall(r"potential +(\S+), total +(\S+)", capsys.readouterr().out)
    potential, total = np.ptp(np.array(printed, float), axis=0)
    assert potential > 10 and total < potential / 1000


def test_the_snippets_of_the_manual_run():
    names = {}
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/atoms.md").read_text(), re.DOTALL)
    exec("\n".join(blocks), names)  # noqa: S102
    assert names["forces"].shape == (4, 3) and names["count"] == 84
