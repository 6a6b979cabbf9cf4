"""Time radius searches, periodic graphs and clusters on an NVIDIA GPU, beside the best tool for each.

The exit status is 1 if a result is not that of `host`. The real scans are read from CLKNN_DATA.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import clknn  # type: ignore[import-not-found, unused-ignore]
import clknn.torch  # type: ignore[import-not-found, unused-ignore]
import numpy as np
import torch  # type: ignore[import-not-found, unused-ignore]

from jobs import Call, Job, run_parts
from on_tensors import waited
from within_on_host import CUTOFF, atoms, crystal, radius_for, real_scans

MILLION = 1_000_000


def on_tensors(
    name: str, ours: Callable[[str | None], Any], peer: str, theirs: Call, target: float
) -> Job:
    """`ours` takes the device."""

    def is_right() -> bool:
        found, expected = (
            [own] if torch.is_tensor(own) else own for own in map(ours, (None, "host"))
        )
        return all(map(torch.equal, found, expected))

    return Job(name, waited(lambda: ours(None)), peer, waited(theirs), target, is_right)


def beside_vesin(name: str, positions: Any, radius: float, target: float) -> Job:
    import vesin  # type: ignore[import-untyped, import-not-found, unused-ignore]

    x, peer = torch.from_numpy(positions).cuda(), vesin.NeighborList(cutoff=radius, full_list=True)
    cell = torch.diag(x.amax(0) + 1e-6)
    return on_tensors(
        f"radius_graph of {name}",
        lambda device: clknn.torch.radius_graph(x, radius, max_num_neighbors=None, device=device),
        "vesin",
        lambda: peer.compute(x, cell, False, "P"),
        target,
    )


def graphs() -> Iterator[Job]:
    for count, target in [(512, 1), (8192, 1), (131_072, 1.5), (MILLION, 2)]:
        yield beside_vesin(f"{count} atoms", atoms(count)[0], CUTOFF, target)

    sizes = np.random.default_rng(0).integers(10, 61, 256)
    x = torch.from_numpy(np.concatenate([atoms(size, seed)[0] for seed, size in enumerate(sizes)]))
    x, counts = x.cuda(), torch.from_numpy(sizes).cuda()
    batch = torch.repeat_interleave(counts)
    table = torch.nn.utils.rnn.pad_sequence(x.split(sizes.tolist()), True, torch.nan)
    yield on_tensors(
        "radius_graph of 256 molecules",
        lambda device: clknn.torch.radius_graph(x, CUTOFF, batch, False, None, device=device),
        "torch, padded",
        lambda: (torch.cdist(table, table) <= CUTOFF).nonzero(),
        1,
    )


def list_beside_vesin(name: str, crystals: list[tuple[Any, Any]], target: float) -> Job:
    import vesin  # type: ignore[import-untyped, import-not-found, unused-ignore]

    peer = vesin.NeighborList(cutoff=CUTOFF, full_list=False)
    each = [(torch.from_numpy(x).cuda(), torch.from_numpy(cell).cuda()) for x, cell in crystals]
    x, cells = torch.cat([own for own, _ in each]), torch.stack([own for _, own in each])
    sizes = torch.tensor([len(own) for own, _ in each], device="cuda")
    batch = torch.repeat_interleave(sizes) if len(each) > 1 else None
    return on_tensors(
        f"neighbour list of {name}",
        lambda device: clknn.torch.neighbour_list(
            x, CUTOFF, cells, half=True, batch=batch, device=device
        ),
        "vesin",
        lambda: [peer.compute(own, cell, True, "PS") for own, cell in each][-1],
        target,
    )


def lists() -> Iterator[Job]:
    for count, target in [(512, 1), (8192, 1), (131_072, 1.5), (MILLION, 2)]:
        for shape in ("cubic", "sheared"):
            yield list_beside_vesin(
                f"{count} atoms, {shape}", [crystal(count, shape == "sheared")], target
            )
    sizes = np.random.default_rng(0).integers(4, 101, 256)
    yield list_beside_vesin(
        "256 crystals", [crystal(size, seed % 2 > 0, seed) for seed, size in enumerate(sizes)], 1
    )


def scans() -> Iterator[Job]:
    for name, points in real_scans():
        yield beside_vesin(name, points - points.min(0), radius_for(points, 50), 1.5)


def kept() -> Iterator[Job]:
    points = np.random.default_rng(0).random((MILLION, 3), np.float32)
    gpu, host = (clknn.Index(points, device=device) for device in ("gpu", "host"))
    near, far = (radius_for(points, matches) for matches in (50, 3000))

    def beside_host(name: str, search: Callable[[Any], Any]) -> Job:
        ours, theirs = partial(search, gpu), partial(search, host)
        return Job(name, ours, "host", theirs, 1, lambda: np.array_equal(ours(), theirs()))

    yield beside_host("count, 50 matches", lambda index: index.count(points, near))
    yield beside_host("count, 3000 matches", lambda index: index.count(points[:100_000], far))
    yield beside_host("pairs, 50 matches", lambda index: index.pairs(near))
    yield beside_host("clusters, 3000 matches", lambda index: index.clusters(far, 10))
    boxed, on_host = (clknn.Index(points, device=device, box=1) for device in ("gpu", "host"))
    yield Job(
        "periodic graph, k=16",
        lambda: boxed.graph(16),
        "no box",
        lambda: gpu.graph(16),
        1 / 1.3,
        lambda: np.array_equal(boxed.graph(16).indices, on_host.graph(16).indices),
    )


def cosmology() -> Iterator[Job]:
    import jax  # type: ignore[import-not-found, unused-ignore]
    from jztree import fof, knn  # type: ignore[import-not-found, unused-ignore]

    def beside(
        name: str, count: int, ours: Callable[..., Any], box: Any, theirs: Any, target: float
    ) -> Job:
        points = np.random.default_rng(0).random((count, 3), np.float32)
        x, y, compiled = torch.from_numpy(points).cuda(), jax.device_put(points), jax.jit(theirs)
        return on_tensors(
            name,
            lambda device: ours(clknn.torch.Index(x, box=box, device=device)),
            "jz-tree",
            lambda: jax.block_until_ready(compiled(y)),
            target,
        )

    def graph(name: str, count: int, k: int, box: float | None, target: float) -> Job:
        ours, theirs = (
            lambda index: index.graph(k, include_self=True),
            lambda y: knn.knn(y, k, boxsize=box or 0.0),
        )
        return beside(name, count, ours, box, theirs, target)

    yield graph("periodic graph on tensors, k=16", MILLION, 16, 1.0, 2)
    yield beside(
        "periodic clusters",
        MILLION,
        lambda index: index.clusters(0.008),
        1.0,
        lambda y: fof.fof_labels(y, 0.008, boxsize=1.0),
        2,
    )
    yield graph("graph, k=64", MILLION, 64, None, 1.5)
    yield graph("graph of ten million, k=16", 10 * MILLION, 16, None, 1.5)


def embeddings() -> Iterator[Job]:
    torch.manual_seed(0)
    points, queries = (
        torch.nn.functional.normalize(torch.randn(rows, 384, device="cuda"))
        for rows in (200_000, 10_000)
    )
    halves, radius = (points.half(), queries.half()), 1 - 0.12
    arrays = points.cpu().numpy(), queries.cpu().numpy()
    gpu, host = (clknn.Index(arrays[0], metric="cosine", device=own) for own in ("gpu", "host"))
    yield Job(
        "count, cosine in 384-D",
        lambda: gpu.count(arrays[1], radius),
        "torch in f16",
        lambda: (halves[1] @ halves[0].T >= 0.12).sum(1).cpu(),
        3,
        lambda: np.array_equal(gpu.count(arrays[1], radius), host.count(arrays[1], radius)),
    )
    indexes = {
        own: clknn.torch.Index(points, metric="cosine", device=own) for own in (None, "host")
    }
    yield on_tensors(
        "radius, cosine in 384-D",
        lambda device: indexes[device].radius(queries, radius),
        "torch in f16",
        lambda: (halves[1] @ halves[0].T >= 0.12).nonzero(),
        0.6,
    )


PARTS = {part.__name__: part for part in (graphs, lists, scans, kept, cosmology, embeddings)}


def main() -> int:
    return run_parts(__doc__, PARTS)
