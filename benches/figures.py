"""The figures of every benchmark in one form, from which `publish` makes the manual's tables."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from table import figure

COLUMNS = ["search", "clknn", "beside", "its time", "speed-up", "target"]


@dataclass
class Recording:
    """`run.py --figures` sets these."""

    path: Path | None = None
    benchmark: str = ""


RECORDING = Recording()


@dataclass(frozen=True)
class Figure:
    """A target is the least that the peer's time over ours may be, or else the most time."""

    name: str
    ms: float
    peer: str
    peer_ms: float
    target: float | None = None
    most_ms: float | None = None
    is_right: bool = True

    @property
    def speed_up(self) -> float:
        return self.peer_ms / self.ms

    @property
    def is_met(self) -> bool:
        return self.ms <= self.most_ms if self.most_ms else self.speed_up >= (self.target or 0)

    def cells(self) -> list[str]:
        least = f"{self.target:.2g}" if self.target else ""
        target = f"{self.most_ms:g} ms" if self.most_ms else least
        times = [figure(self.ms), self.peer, figure(self.peer_ms), figure(self.speed_up)]
        return [self.name, *times, target if self.is_met else f"{target}, missed"]

    def record(self, part: str) -> None:
        if RECORDING.path:
            with RECORDING.path.open("a") as file:
                row = {"part": f"{RECORDING.benchmark} {part}", **asdict(self)}
                print(json.dumps(row), file=file)
