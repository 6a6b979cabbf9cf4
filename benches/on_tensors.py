"""Time `clknn.torch.knn` on CUDA tensors, with the build, beside `torch.cdist` with `topk`.

The exit status is 1 if a result differs in any bit from that of `host`, or a target is missed.
"""

import argparse
from dataclasses import dataclass
from typing import Any

import clknn.torch  # type: ignore[import-not-found, unused-ignore]
import torch  # type: ignore[import-not-found, unused-ignore]

from jobs import Call, medians
from table import figure, line, markdown

# The most distances that the peer holds at once.
CHUNK_ENTRIES = 2**30
WARM_UP_CALLS = 3


@dataclass(frozen=True)
class Shape:
    """With no shape for the queries, the points are searched in themselves."""

    points: tuple[int, ...]
    queries: tuple[int, ...] | None
    k: int
    target: float
    is_uniform: bool = False

    def tensors(self) -> tuple[Any, Any]:
        torch.manual_seed(0)
        draw = torch.rand if self.is_uniform else torch.randn
        points = draw(self.points, device="cuda")
        return points, points if self.queries is None else draw(self.queries, device="cuda")


SHAPES = {
    "seed-test": Shape((100, 128), (1000, 128), 2, 1.5),
    "small": Shape((16_384, 128), (4096, 128), 16, 5),
    "batch-3": Shape((32, 2048, 3), None, 20, 8, is_uniform=True),
    "batch-64": Shape((32, 2048, 64), None, 20, 6, is_uniform=True),
    "chamfer": Shape((32, 2048, 3), (32, 2048, 3), 1, 10),
    "vq": Shape((8192, 256), (65_536, 256), 1, 10),
    "dense-128": Shape((1_000_000, 128), (10_000, 128), 10, 45),
}


def by_torch(points: Any, queries: Any, k: int) -> list[Any]:
    rows = max(1, CHUNK_ENTRIES // points[..., 0].numel())
    chunks = [queries] if rows >= queries.shape[-2] else queries.split(rows, -2)
    return [torch.cdist(chunk, points).topk(k, largest=False) for chunk in chunks]


def waited(call: Call) -> Call:
    return lambda: (call(), torch.cuda.synchronize())


def compare(name: str, shape: Shape) -> bool:
    (points, queries), k = shape.tensors(), shape.k
    index = clknn.torch.Index(points)
    calls = [
        waited(lambda: clknn.torch.knn(points, queries, k)),
        waited(lambda: index.search(queries, k)),
        waited(lambda: by_torch(points, queries, k)),
    ]
    for call in calls * WARM_UP_CALLS:
        call()
    ours, built, theirs = medians(*calls)
    found = clknn.torch.knn(points, queries, k)
    expected = clknn.torch.knn(points, queries, k, device="host")
    is_equal = all(map(torch.equal, found, expected))
    figures = map(figure, (ours, built, theirs, theirs / ours))
    print(line([name, *figures, f"{shape.target:g}", "yes" if is_equal else "NO"]), flush=True)
    return is_equal and theirs / ours >= shape.target


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(SHAPES)}; by default, all")
    names = parser.parse_args().names or list(SHAPES)
    for name in set(names) - set(SHAPES):
        parser.error(f"{name} is no workload")
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}; times are in ms\n")
    columns = ["workload", "knn", "Index.search", "torch", "speed-up", "target", "the bits of host"]
    print(markdown(columns, []))
    verdicts = [compare(name, SHAPES[name]) for name in names]
    return 0 if all(verdicts) else 1
