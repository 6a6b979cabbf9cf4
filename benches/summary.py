"""A run's standings as Markdown tables."""

import sweep
from figures import Figure
from table import Row, figure, markdown, shape
from targets import MOST_MS, Standing, fastest, is_beyond_it

# Measured on an H200 from OpenCL C. For each strategy: operations a second, and bytes a coordinate.
CEILINGS = {
    "hopper-int8": (2 * 975e12, 1),
    "hopper": (975e12, 2),
    "tensor-int8": (1260e12, 1),
    "tensor": (630e12, 2),
    "tiled-int8": (131e12, 1),
    "tiled": (64e12, 4),
}
BYTES_PER_SECOND = 4.56e12


def share_of_ceiling(row: Row) -> float | None:
    """The time that the products alone need, or for one query the reading alone, over ours."""
    is_dense = row["is_plain"] and row["metric"] == "euclidean" and not row["is_self_search"]
    if not is_dense or row["machine"] != "gpu" or row.get("strategy") not in CEILINGS:
        return None
    rate, size = CEILINGS[row["strategy"]]
    values = row["n"] * row["d"]
    seconds = values * size / BYTES_PER_SECOND if row["m"] == 1 else 2 * values * row["m"] / rate
    return float(seconds * 1e3 / row["on_device_ms"])


def label(row: Row) -> str:
    name, data = row["workload"], row["data"]
    return str(name) if data == row["default_data"] else f"{name}, {data}"


def time_cell(row: Row | None) -> str:
    if row is None:
        return ""
    if "error" in row:
        return "not run" if is_beyond_it(row) else "failed"
    wrong = row["wrong_sets"] / row["checked_queries"]
    return figure(row["on_device_ms"]) + (f" ({wrong:.1%})" if wrong else "")


def wrong_cell(row: Row) -> str:
    return "" if "error" in row else f"{row['wrong_sets']}/{row['checked_queries']}"


def speed_up_cell(standing: Standing, time: str) -> str:
    speed_up = standing.speed_up(time)
    return f"{figure(speed_up[0])}x {speed_up[1]}" if speed_up else ""


def beside_peers(standings: list[Standing]) -> str:
    names = list(dict.fromkeys(peer["who"] for each in standings for peer in each.peers))
    lines = []
    for each in standings:
        peers = {peer["who"]: peer for peer in each.peers}
        times = [time_cell(each.ours), *(time_cell(peers.get(name)) for name in names)]
        speed_ups = [speed_up_cell(each, time) for time in ("on_device_ms", "host_to_host_ms")]
        lines.append([label(each.ours), *times, *speed_ups, each.verdict(), wrong_cell(each.ours)])
    outcome = ["speed-up", "host to host", "target", "clknn wrong"]
    return markdown(["workload", "clknn", *names, *outcome], lines)


def beside_baselines(standings: list[Standing]) -> str:
    lines = []
    for each in standings:
        baseline = [label(each.against), time_cell(each.against)] if each.against else ["", ""]
        outcome = [figure(each.ratio()), each.verdict(), wrong_cell(each.ours)]
        lines.append([label(each.ours), time_cell(each.ours), *baseline, *outcome])
    return markdown(["workload", "ms", "baseline", "its ms", "multiple", "target", "wrong"], lines)


def costs(standings: list[Standing]) -> str:
    columns = ["workload", "strategy", "host to host ms", "build ms"]
    columns += ["first call ms", "peak MiB", "share of H200 ceiling"]
    lines = []
    for each in standings:
        row, share = each.ours, share_of_ceiling(each.ours)
        if "error" not in row:
            peak = row["peak_memory_bytes"]
            times = [row["host_to_host_ms"], row["build_ms"], row["first_call_ms"]]
            cells = [*map(figure, times), "" if peak is None else str(peak >> 20)]
            lines.append([label(row), row["strategy"], *cells, f"{share:.0%}" if share else ""])
    return markdown(columns, lines)


def record(standing: Standing) -> None:
    """Beside the fastest peer. A target that names another is scaled to ask for the same time."""
    ours, is_peer = standing.ours, standing.is_against_peer
    if not (against := standing.against) or "error" in ours:
        return
    name, ms = f"`{label(ours)}`: {shape(ours)}", ours["on_device_ms"]
    target = standing.target if is_peer else standing.target and 1 / standing.target
    if is_peer and (best := fastest(standing.peers, "on_device_ms")):
        target, against = target and target * best["on_device_ms"] / against["on_device_ms"], best
    wrong = against["wrong_sets"] / against["checked_queries"]
    peer = against["who"] if is_peer else f"`{label(against)}`"
    peer += f", {wrong:.1%} wrong" if wrong else ""
    most_ms = MOST_MS.get(ours["workload"]) if ours["machine"] == "gpu" else None
    own = Figure(name, ms, peer, against["on_device_ms"], target, most_ms, ours["wrong_sets"] == 0)
    own.record("sweep" if standing.is_in_a_sweep else "named" if is_peer else "variants")


def tables(standings: list[Standing]) -> str:
    swept = [each for each in standings if each.is_in_a_sweep]
    standings = [each for each in standings if not each.is_in_a_sweep]
    parts = []
    if chosen := [each for each in standings if each.is_against_peer]:
        parts += ["Milliseconds, with the share of wrong sets where it is not 0:"]
        parts += [beside_peers(chosen)]
    if chosen := [each for each in standings if not each.is_against_peer]:
        parts += ["Against clknn's own time on a baseline:", beside_baselines(chosen)]
    if standings:
        parts += ["clknn's other costs:", costs(standings)]
    if swept:
        parts += [sweep.tables(swept)]
    return "\n\n".join(parts)
