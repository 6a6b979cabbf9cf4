"""A run's standings as Markdown tables."""

from table import figure, markdown
from targets import Row, Standing
from workloads import BY_NAME

# Measured on an H200 from OpenCL C. For each strategy: operations a second, and bytes a coordinate.
CEILINGS = {
    "hopper-int8": (2 * 975e12, 1),
    "hopper": (975e12, 2),
    "tensor": (630e12, 2),
    "tiled": (64e12, 4),
}
BYTES_PER_SECOND = 4.56e12


def share_of_ceiling(row: Row) -> float | None:
    """The time that the products alone need, or for one query the reading alone, over ours."""
    workload = BY_NAME[row["workload"]]
    is_dense = workload.has_peers and workload.metric == "euclidean" and not workload.is_self_search
    if not is_dense or row["machine"] != "gpu" or row.get("strategy") not in CEILINGS:
        return None
    rate, size = CEILINGS[row["strategy"]]
    values = workload.n * workload.d
    seconds = (
        values * size / BYTES_PER_SECOND if workload.m == 1 else 2 * values * workload.m / rate
    )
    return float(seconds * 1e3 / row["on_device_ms"])


def label(row: Row) -> str:
    name, data = row["workload"], row["data"]
    return str(name) if data == BY_NAME[name].default_data else f"{name}, {data}"


def time_cell(row: Row | None) -> str:
    if row is None:
        return ""
    if "error" in row:
        return "not run" if row["error"].startswith("NotImplementedError") else "failed"
    wrong = row["wrong_sets"] / row["checked_queries"]
    return figure(row["on_device_ms"]) + (f" ({wrong:.1%})" if wrong else "")


def wrong_cell(row: Row) -> str:
    return "" if "error" in row else f"{row['wrong_sets']}/{row['checked_queries']}"


def beside_peers(standings: list[Standing]) -> str:
    names = list(dict.fromkeys(peer["who"] for each in standings for peer in each.peers))
    lines = []
    for each in standings:
        peers = {peer["who"]: peer for peer in each.peers}
        times = [time_cell(each.ours), *(time_cell(peers.get(name)) for name in names)]
        ratio = each.ratio()
        ratio_cell = f"{figure(ratio)}x {each.against['who']}" if ratio and each.against else ""
        lines.append([label(each.ours), *times, ratio_cell, each.verdict(), wrong_cell(each.ours)])
    return markdown(["workload", "clknn", *names, "speed-up", "target", "clknn wrong"], lines)


def beside_baselines(standings: list[Standing]) -> str:
    lines = []
    for each in standings:
        baseline = [label(each.against), time_cell(each.against)] if each.against else ["", ""]
        outcome = [figure(each.ratio()), each.verdict(), wrong_cell(each.ours)]
        lines.append([label(each.ours), time_cell(each.ours), *baseline, *outcome])
    return markdown(["workload", "ms", "baseline", "its ms", "multiple", "target", "wrong"], lines)


def costs(standings: list[Standing]) -> str:
    columns = ["workload", "strategy", "host to host ms", "its speed-up", "build ms"]
    columns += ["first call ms", "peak MiB", "share of H200 ceiling"]
    lines = []
    for each in standings:
        row, share = each.ours, share_of_ceiling(each.ours)
        if "error" not in row:
            speed_up = each.ratio("host_to_host_ms") if each.is_against_peer else None
            times = [row["host_to_host_ms"], speed_up, row["build_ms"], row["first_call_ms"]]
            cells = [*map(figure, times), str(row["peak_memory_bytes"] >> 20)]
            lines.append([label(row), row["strategy"], *cells, f"{share:.0%}" if share else ""])
    return markdown(columns, lines)


def tables(standings: list[Standing]) -> str:
    parts = []
    if chosen := [each for each in standings if each.is_against_peer]:
        parts += ["Milliseconds, with the share of wrong sets where it is not 0:"]
        parts += [beside_peers(chosen)]
    if chosen := [each for each in standings if not each.is_against_peer]:
        parts += ["Against clknn's own time on a baseline:", beside_baselines(chosen)]
    return "\n\n".join([*parts, "clknn's other costs:", costs(standings)])
