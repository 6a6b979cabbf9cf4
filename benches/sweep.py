"""What the sweep of random shapes adds: forced strategies, and a list of the worst ratios."""

from collections.abc import Callable

from table import figure, markdown, shape
from targets import Standing
from workloads import Workload

# Within a tenth is a tie.
LEAST_SPEED_UP = 0.9
MOST_OVER_BEST_STRATEGY = 1.3
SHOWN = 10

# Strategies that may be the fastest, each up to so many pairs times dimensions. Past that it has no
# chance, and would take most of the run's time.
MOST_WORK = {
    "gpu": {
        "hopper-int8": 1e13,
        "hopper": 1e13,
        "tensor-fused": 1e13,
        "pruned": 1e13,
        "pairwise": 1e12,
        "fused": 3e10,
        "tiled": 1e10,
        "exact": 3e9,
    },
    "cpu": {"int8": 1e11, "vector": 1e11, "pruned": 1e11, "fused": 1e10, "exact": 1e10},
}
MOST_PRUNED_DIMENSIONS = 8


def likely_strategies(machine: str, workload: Workload) -> list[str]:
    work = workload.cloud_size * workload.m * workload.d
    names = [name for name, most in MOST_WORK[machine].items() if work <= most]
    return [name for name in names if name != "pruned" or workload.d <= MOST_PRUNED_DIMENSIONS]


def worst(
    title: str, sweep: list[Standing], compare: Callable[[Standing], tuple[float, str] | None]
) -> tuple[list[float], str]:
    """All ratios, and a table of the lowest. `compare` gives a speed-up, and over whom."""
    ranked = sorted((result, at) for at, each in enumerate(sweep) if (result := compare(each)))
    lines = []
    for (ratio, other), at in ranked[:SHOWN]:
        row = sweep[at].ours
        times = [figure(row["on_device_ms"]), figure(row["host_to_host_ms"])]
        lines.append([row["workload"], shape(row), row["strategy"], *times, figure(ratio), other])
    columns = ["workload", "shape", "strategy", "ms", "host ms", title, "over"]
    return [ratio for (ratio, _), _ in ranked], markdown(columns, lines)


def over_best_strategy(standing: Standing) -> tuple[float, str] | None:
    timed = [row for row in standing.forced if "error" not in row]
    if not timed or "error" in standing.ours:
        return None
    best = min(timed, key=lambda row: row["on_device_ms"])
    return best["on_device_ms"] / standing.ours["on_device_ms"], best["strategy"]


def tables(sweep: list[Standing]) -> str:
    ours = [row for each in sweep for row in (each.ours, *each.forced)]
    failed = [f"{row['workload']} ({row['who']})" for row in ours if row.get("wrong_sets") != 0]
    lacking = sum(each.lacks_peers for each in sweep)
    parts = [
        f"The sweep has {len(sweep)} shapes, {lacking} of them with a peer missing.",
        f"Failed or wrong: {', '.join(failed) or 'none'}.",
    ]
    comparisons: list[tuple[str, float, Callable[[Standing], tuple[float, str] | None]]] = [
        ("speed-up on the device", LEAST_SPEED_UP, lambda each: each.speed_up("on_device_ms")),
        ("speed-up host to host", LEAST_SPEED_UP, lambda each: each.speed_up("host_to_host_ms")),
        ("speed-up over a forced strategy", 1 / MOST_OVER_BEST_STRATEGY, over_best_strategy),
    ]
    for title, least, compare in comparisons:
        ratios, table = worst(title, sweep, compare)
        if ratios:
            below, median = sum(ratio < least for ratio in ratios), ratios[len(ratios) // 2]
            count = f"The {title} is below {least:.2f} in {below} of {len(ratios)}."
            parts += [f"{count} Its median is {figure(median)}, and these are the worst:", table]
    return "\n\n".join(parts)
