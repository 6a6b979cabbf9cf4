"""The shapes, which are those of `clknn bench`."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Workload:
    """In a self-search the queries are the points, and times include the build.

    A workload with a `baseline` is measured against clknn's own time on that one. If it has no
    peers, `clknn bench` makes its data and checks it against the exact strategy.
    """

    name: str
    n: int
    m: int
    d: int
    k: int
    metric: str = "euclidean"
    is_self_search: bool = False
    clouds: int | None = None
    baseline: str | None = None
    has_peers: bool = True

    @property
    def default_data(self) -> str:
        return "uniform" if self.is_self_search else "normal"


def variant(of: Workload, suffix: str, metric: str = "euclidean") -> Workload:
    return replace(of, name=f"{of.name}-{suffix}", metric=metric, baseline=of.name, has_peers=False)


DENSE_128 = Workload("dense-128", 1_000_000, 10_000, 128, 10)
CLOUD = Workload("cloud", 1_000_000, 1_000_000, 3, 16, is_self_search=True)
BATCH_3 = Workload("batch-3", 32 * 2048, 32 * 2048, 3, 20, is_self_search=True, clouds=32)

GPU = [
    Workload("small", 16_384, 4096, 128, 16),
    Workload("dense-32", 1_000_000, 10_000, 32, 10),
    DENSE_128,
    replace(DENSE_128, name="dense-128-k100", k=100),
    replace(DENSE_128, name="dense-128-k1024", k=1024),
    Workload("dense-768", 1_000_000, 10_000, 768, 10),
    Workload("single", 1_000_000, 1, 768, 10),
    replace(DENSE_128, name="dense-128-manhattan", metric="manhattan"),
    *(variant(DENSE_128, metric, metric) for metric in ("cosine", "dot")),
    *(variant(DENSE_128, suffix) for suffix in ("mask50", "mask1", "labels", "prehook")),
    CLOUD,
    replace(variant(CLOUD, "10m"), n=10_000_000, m=10_000_000),
    BATCH_3,
    replace(BATCH_3, name="batch-64", d=64),
]
LARGE = [
    replace(DENSE_128, name="dense-128-k10000", k=10_000),
    replace(DENSE_128, name="dense-128-10m", n=10_000_000, baseline=DENSE_128.name),
]
CPU = [
    Workload("cpu-128", 100_000, 2000, 128, 10),
    Workload("cpu-128-k100", 100_000, 2000, 128, 100),
    Workload("cpu-768", 100_000, 1000, 768, 10),
    Workload("cpu-single", 100_000, 1, 768, 10),
    Workload("cpu-hamming", 100_000, 2000, 32, 10, metric="hamming"),
    CLOUD,
]
BY_NAME = {workload.name: workload for workload in GPU + LARGE + CPU}


def in_groups(chosen: list[Workload]) -> list[list[Workload]]:
    """The workloads and their baselines. Those of a group share their points and their truth."""
    baselines = [BY_NAME[each.baseline] for each in chosen if each.baseline]
    missing = [baseline for baseline in baselines if baseline not in chosen]
    groups: dict[object, list[Workload]] = {}
    for each in dict.fromkeys(missing + chosen):
        key = (each.n, each.d, each.metric, each.is_self_search, each.clouds)
        groups.setdefault(key if each.has_peers else each.name, []).append(each)
    return list(groups.values())
