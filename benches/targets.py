"""What each workload is compared with, and how a run stands against its targets."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from workloads import BY_NAME, DENSE_128

Row = dict[str, Any]

FAISS = ("faiss",)
BATCH_PEERS = ("torch", "keops", "flashlib")

# The least speed-up over the fastest of these peers.
AT_LEAST: dict[tuple[str, str], tuple[tuple[str, ...], float]] = {
    ("gpu", "small"): (FAISS, 3),
    ("gpu", "dense-32"): (FAISS, 10),
    ("gpu", "dense-128"): (FAISS, 13),
    ("gpu", "dense-128-k100"): (FAISS, 12),
    ("gpu", "dense-128-k1024"): (FAISS, 5),
    ("gpu", "dense-768"): (FAISS, 10),
    ("gpu", "single"): (("torch",), 2),
    ("gpu", "dense-128-manhattan"): (FAISS, 2),
    ("gpu", "cloud"): (("cupy-knn",), 8),
    ("gpu", "batch-3"): (BATCH_PEERS, 4),
    ("gpu", "batch-64"): (BATCH_PEERS, 3),
    ("cpu", "cpu-128"): (FAISS, 4),
    ("cpu", "cpu-128-k100"): (FAISS, 1.5),
    ("cpu", "cpu-768"): (FAISS, 4),
    ("cpu", "cpu-single"): (FAISS, 1),
    ("cpu", "cpu-hamming"): (FAISS, 1),
    ("cpu", "cloud"): (("scipy",), 3),
}
# The most time, as a multiple of the baseline's.
AT_MOST = {
    "dense-128-cosine": 1.15,
    "dense-128-dot": 1.15,
    "dense-128-mask50": 1.25,
    "dense-128-mask1": 1.25,
    "dense-128-prehook": 1.1,
    "dense-128-10m": 11,
    "cloud-10m": 13,
}
AT_MOST_ON_OTHER_DATA = {DENSE_128.name: 2}


@dataclass(frozen=True)
class Standing:
    """clknn's first row on one workload and kind of data, beside the others' rows.

    Against a peer, `ratio` is the speed-up. Against a baseline, it is the multiple of its time.
    """

    ours: Row
    peers: list[Row]
    against: Row | None
    is_against_peer: bool
    target: float | None
    lacks_peers: bool = False

    def ratio(self, time: str = "on_device_ms") -> float | None:
        if not (self.against and self.against.get(time) and self.ours.get(time)):
            return None
        speed_up = float(self.against[time] / self.ours[time])
        return speed_up if self.is_against_peer else 1 / speed_up

    def verdict(self) -> str:
        ratio = self.ratio()
        if self.target is None:
            return ""
        bound = f"{'at least' if self.is_against_peer else 'at most'} {self.target:g}"
        if ratio is None:
            return f"{bound}: not measured"
        is_met = ratio >= self.target if self.is_against_peer else ratio <= self.target
        if is_met and self.ours["wrong_sets"] == 0:
            return f"{bound}: met{', but a peer is missing' if self.lacks_peers else ''}"
        return f"{bound}: missed"


def fastest(rows: Iterable[Row]) -> Row | None:
    timed = [row for row in rows if "error" not in row]
    return min(timed, key=lambda row: row["on_device_ms"], default=None)


def standings(rows: list[Row]) -> list[Standing]:
    ours: dict[tuple[str, str], Row] = {}
    for row in rows:
        if row["who"].startswith("clknn "):
            ours.setdefault((row["workload"], row["data"]), row)

    def standing(name: str, data: str) -> Standing:
        row, workload = ours[name, data], BY_NAME[name]
        same = [each for each in rows if (each["workload"], each["data"]) == (name, data)]
        peers = [each for each in same if not each["who"].startswith("clknn ")]
        is_default = data == workload.default_data
        if workload.baseline:
            target = AT_MOST.get(name) if is_default else None
            return Standing(row, peers, ours.get((workload.baseline, data)), False, target)
        usual = ours.get((name, workload.default_data))
        if usual and not is_default:
            return Standing(row, peers, usual, False, AT_MOST_ON_OTHER_DATA.get(name))
        if not is_default or (row["machine"], name) not in AT_LEAST:
            return Standing(row, peers, fastest(peers), True, None)
        names, target = AT_LEAST[row["machine"], name]
        rivals = [peer for peer in peers if peer["who"] in names and "error" not in peer]
        return Standing(row, peers, fastest(rivals), True, target, len(rivals) < len(names))

    return [standing(name, data) for name, data in ours]
