"""Lennard-Jones dynamics of a sheared periodic crystal, whose energy is conserved.

Run it with `python examples/lennard_jones.py`. It uses a CUDA card if there is one.
"""

import clknn.torch
import torch
from torch import Tensor

CUTOFF, TIME_STEP, STEPS = 2.5, 0.002, 300


def potential_energy(positions: Tensor, cell: Tensor) -> Tensor:
    _, _, distances = clknn.torch.neighbour_list(positions, CUTOFF, cell, half=True)
    # The energy and the force of a pair both fall to 0 at the cutoff.
    at_cutoff, slope = CUTOFF**-12 - CUTOFF**-6, 6 * CUTOFF**-7 - 12 * CUTOFF**-13
    return (
        4
        * (
            distances**-12 - distances**-6 - at_cutoff - slope * (distances - CUTOFF)
        ).sum()
    )


def energy_and_forces(positions: Tensor, cell: Tensor) -> tuple[float, Tensor]:
    positions = positions.detach().requires_grad_()
    energy = potential_energy(positions, cell)
    (gradient,) = torch.autograd.grad(energy, positions)
    return energy.item(), -gradient


def main() -> None:
    torch.manual_seed(0)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    # The primitive cell of a face-centred crystal, four times over along each of its vectors.
    primitive = 0.8 * (1 - torch.eye(3, dtype=torch.float64, device=device))
    steps = torch.arange(4, dtype=torch.float64, device=device)
    positions, cell = (
        torch.cartesian_prod(steps, steps, steps) @ primitive,
        4 * primitive,
    )
    velocities = torch.randn_like(positions)

    potential, forces = energy_and_forces(positions, cell)
    for step in range(STEPS + 1):
        if step % 50 == 0:
            total = potential + 0.5 * velocities.square().sum().item()
            print(f"step {step:3}: potential {potential:9.3f}, total {total:9.3f}")
        velocities += 0.5 * TIME_STEP * forces
        # The atoms are never wrapped back into the cell.
        positions += TIME_STEP * velocities
        potential, forces = energy_and_forces(positions, cell)
        velocities += 0.5 * TIME_STEP * forces


if __name__ == "__main__":
    main()
