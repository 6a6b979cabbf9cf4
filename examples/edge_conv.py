"""Trains a small EdgeConv network to tell the surfaces of spheres from those of cubes.

Each layer builds a kNN graph of the features that it is given, so the graph changes as
the network learns. Run `python examples/edge_conv.py`, which takes a GPU if it has one.
"""

import clknn.torch
import torch
from torch import Tensor, nn

CLOUDS, POINTS, NEIGHBOURS, WIDTH, STEPS = 16, 64, 8, 32, 40


class EdgeConv(nn.Module):
    """A point's new features are the largest that any of its edges proposes."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.propose = nn.Sequential(
            nn.Linear(2 * inputs, outputs), nn.BatchNorm1d(outputs), nn.ReLU()
        )

    def forward(self, x: Tensor, batch: Tensor) -> Tensor:
        neighbours, centres = clknn.torch.knn_graph(x, NEIGHBOURS, batch)
        edges = torch.cat([x[centres], x[neighbours] - x[centres]], dim=1)
        return largest_in_groups(self.propose(edges), centres, len(x))


class Classifier(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.ModuleList([EdgeConv(3, WIDTH), EdgeConv(WIDTH, WIDTH)])
        self.decide = nn.Linear(WIDTH, 2)

    def forward(self, x: Tensor, batch: Tensor) -> Tensor:
        for layer in self.layers:
            x = layer(x, batch)
        scores: Tensor = self.decide(largest_in_groups(x, batch, CLOUDS))
        return scores


def largest_in_groups(rows: Tensor, groups: Tensor, count: int) -> Tensor:
    places = groups.unsqueeze(1).expand_as(rows)
    largest = rows.new_zeros(count, rows.shape[1])
    return largest.scatter_reduce(0, places, rows, "amax", include_self=False)


def random_shapes(device: str) -> tuple[Tensor, Tensor, Tensor]:
    """The points of all clouds, the cloud of each point, and the class of each cloud."""
    is_cube = torch.arange(CLOUDS, device=device) % 2
    batch = torch.arange(CLOUDS, device=device).repeat_interleave(POINTS)
    x = torch.randn(len(batch), 3, device=device)
    on_sphere = nn.functional.normalize(x)
    on_cube = nn.functional.normalize(x, p=torch.inf)
    return torch.where(is_cube[batch, None] == 1, on_cube, on_sphere), batch, is_cube


def main() -> None:
    torch.manual_seed(0)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    network = Classifier().to(device)
    optimiser = torch.optim.Adam(network.parameters(), lr=0.01)
    for step in range(STEPS):
        x, batch, classes = random_shapes(device)
        loss = nn.functional.cross_entropy(network(x, batch), classes)
        optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call, unused-ignore]
        optimiser.step()
        if step % 10 == 0:
            print(f"step {step}: loss {loss.item():.3f}")

    x, batch, classes = random_shapes(device)
    with torch.no_grad():
        right = network.eval()(x, batch).argmax(1) == classes
    print(f"{right.sum()} of {CLOUDS} new clouds are classed rightly")


if __name__ == "__main__":
    main()
