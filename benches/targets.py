"""What each workload is compared with, and how a run stands against its targets."""

from collections.abc import Iterable
from dataclasses import dataclass

from table import Row

FAISS, TORCH = ("faiss",), ("torch",)

# On an H100, the least speed-up over the fastest of these peers.
HEADLINES: dict[str, tuple[tuple[str, ...], float]] = {
    "small": (FAISS, 6),
    "dense-32": (FAISS, 10),
    "dense-128": (FAISS, 35),
    "dense-128-k100": (FAISS, 35),
    "dense-128-k1024": (FAISS, 25),
    "dense-768": (FAISS, 25),
    "single": (TORCH, 3),
    "dense-128-manhattan": (FAISS, 2),
    "cloud": (("cupy-knn",), 8),
    "batch-3": (("keops",), 5),
    "batch-64": (("flashlib",), 3.5),
}
# The same, over the faster of Faiss and torch, or for a batch over torch.
SHAPES = {
    "seed-test": 1.5,
    "tiny": 1.5,
    "one-10k": 1.5,
    "one-100k": 2,
    "one-128": 3,
    "one-k1000": 2,
    "few-32": 6,
    "few-128": 10,
    "few-512": 20,
    "pq-assign": 3,
    "palette": 4,
    "kmeans-1k": 3,
    "kmeans-64k": 15,
    "vq": 7,
    "d1536": 20,
    "d4096": 10,
    "d12288": 4,
    "sort-all": 1,
    "graph-8": 35,
    "graph-16": 35,
    "graph-50": 35,
    "graph-784": 18,
    "cloud-8k": 3,
    "jets": 3,
    "jets-2d": 4,
    "vig": 3,
    "dgcnn": 3,
}
# On an H100, the most milliseconds.
MOST_MS = {"cloud-k64": 20, "cloud-k256": 90}
# On a processor, the least speed-up with AVX2 and with VNNI, over SciPy for `cloud` and else Faiss.
PROCESSORS = {
    "cpu-128": (3, 6),
    "cpu-128-k100": (1.5, 1.5),
    "cpu-768": (2, 5),
    "cpu-single": (4, 6),
    "cpu-hamming": (3, 3),
    "one-10k": (2, 2),
    "seed-test": (1, 1),
    "cpu-kmeans": (1, 1),
    "cpu-pq": (1, 1),
    "cloud": (4, 4),
}
# Workloads that are compared with clknn's own time on another, and the most multiple of that time.
AT_MOST: dict[str, tuple[str, float | None]] = {
    "dense-128-cosine": ("dense-128", 1.15),
    "dense-128-dot": ("dense-128", 1.15),
    "dense-128-mask50": ("dense-128", 1.25),
    "dense-128-mask1": ("dense-128", 1.25),
    "dense-128-labels": ("dense-128", None),
    "dense-128-prehook": ("dense-128", 1.1),
    "dense-128-10m": ("dense-128", 11),
    "cloud-10m": ("cloud", 13),
}
BASELINES = {name: baseline for name, (baseline, _) in AT_MOST.items()}
AT_MOST_ON_OTHER_DATA = {"dense-128": 2}


@dataclass(frozen=True)
class Standing:
    """clknn's first row on one workload and kind of data, beside the others' rows.

    It is measured against the fastest of its `rivals`: some peers, or its own row on a baseline.
    """

    ours: Row
    # clknn's other rows.
    forced: list[Row]
    peers: list[Row]
    rivals: list[Row]
    is_against_peer: bool
    target: float | None
    lacks_peers: bool = False

    @property
    def is_in_a_sweep(self) -> bool:
        return any(name.endswith("sweep") for name in self.ours["sets"])

    @property
    def against(self) -> Row | None:
        return fastest(self.rivals, "on_device_ms")

    def speed_up(self, time: str) -> tuple[float, str] | None:
        """Over the rival that is fastest by this time, with its name."""
        rival = fastest(self.rivals, time)
        if not (rival and self.ours.get(time)):
            return None
        return rival[time] / self.ours[time], rival["who"]

    def ratio(self) -> float | None:
        """Against a peer, the speed-up. Against a baseline, the multiple of its time."""
        if not (speed_up := self.speed_up("on_device_ms")):
            return None
        return speed_up[0] if self.is_against_peer else 1 / speed_up[0]

    def verdict(self) -> str:
        most_ms = MOST_MS.get(self.ours["workload"]) if self.ours["machine"] == "gpu" else None
        value = self.ours.get("on_device_ms") if most_ms else self.ratio()
        if most_ms:
            bound, least, most = f"at most {most_ms} ms", 0.0, float(most_ms)
        elif self.target is None:
            return ""
        elif self.is_against_peer:
            bound, least, most = f"at least {self.target:g}", self.target, float("inf")
        else:
            bound, least, most = f"at most {self.target:g}", 0.0, self.target
        if value is None:
            return f"{bound}: not measured"
        if not least <= value <= most or self.ours["wrong_sets"] > 0:
            return f"{bound}: missed"
        through_host = self.speed_up("host_to_host_ms") if self.is_against_peer else None
        if through_host and through_host[0] <= 1:
            return f"{bound}: met, but behind host to host"
        return f"{bound}: met{', but a peer is missing' if self.lacks_peers else ''}"


def fastest(rows: Iterable[Row], time: str) -> Row | None:
    return min((row for row in rows if time in row), key=lambda row: row[time], default=None)


def rivals_and_target(row: Row) -> tuple[tuple[str, ...], float | None]:
    name = row["workload"]
    if row["machine"] == "cpu":
        if any(name.endswith("sweep") for name in row["sets"]):
            return ("faiss", "sklearn", "scipy"), None
        target = PROCESSORS[name][row["has_vnni"]] if name in PROCESSORS else None
        return ("scipy",) if row["is_self_search"] else FAISS, target
    return HEADLINES.get(name, (TORCH if row["clouds"] else FAISS + TORCH, SHAPES.get(name)))


def is_beyond_it(row: Row) -> bool:
    """Whether a row was not run because its contender does not serve the shape."""
    return bool(row.get("error", "").startswith("NotImplementedError"))


def standings(rows: list[Row]) -> list[Standing]:
    ours: dict[tuple[str, str], list[Row]] = {}
    others: dict[tuple[str, str], list[Row]] = {}
    for row in rows:
        side = ours if row["who"].startswith("clknn ") else others
        side.setdefault((row["workload"], row["data"]), []).append(row)

    def standing(name: str, data: str) -> Standing:
        (row, *forced), peers = ours[name, data], others.get((name, data), [])
        is_default = data == row["default_data"]
        if name in AT_MOST:
            baseline, most = AT_MOST[name]
            rivals = ours.get((baseline, data), [])[:1]
            return Standing(row, forced, peers, rivals, False, most if is_default else None)
        if not is_default and (usual := ours.get((name, row["default_data"]))):
            return Standing(row, forced, peers, usual[:1], False, AT_MOST_ON_OTHER_DATA.get(name))
        names, target = rivals_and_target(row)
        rivals = [peer for peer in peers if peer["who"] in names]
        lacks_peers = sum("error" not in each or is_beyond_it(each) for each in rivals) < len(names)
        return Standing(
            row, forced, peers, rivals, True, target if is_default else None, lacks_peers
        )

    return [standing(name, data) for name, data in ours]
