"""Turn the output files of peers.py into Markdown tables and one SVG chart."""

import argparse
import json
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt  # type: ignore[import-not-found, unused-ignore]

import summary
from table import figure
from targets import Standing, standings

OURS = "#0b6bcb"
PEER_MARKERS = "sD^vP<"
PEER_COLOURS = ["#d55e00", "#009e73", "#cc79a7", "#e69f00", "#555555", "#8c564b"]


def draw_times(axes: Any, shown: list[Standing]) -> None:
    points: dict[str, list[tuple[float, int]]] = {}
    for y, each in enumerate(shown):
        for peer in each.peers:
            if "error" not in peer:
                points.setdefault(peer["who"], []).append((peer["on_device_ms"], y))
    ours = [each.ours["on_device_ms"] for each in shown]
    axes.scatter(ours, range(len(shown)), s=60, color=OURS, label="clknn", zorder=3)
    for (who, places), marker, colour in zip(points.items(), PEER_MARKERS, PEER_COLOURS):
        axes.scatter(*zip(*places), s=30, marker=marker, color=colour, label=who, zorder=2)
    axes.set(xscale="log", xlabel="milliseconds (less is better)")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.grid(color="#e5e5e5")


def draw_bars(axes: Any, bars: list[tuple[int, float, str]], title: str) -> None:
    drawn = axes.barh([bar[0] for bar in bars], [bar[1] for bar in bars], height=0.6, color=OURS)
    axes.bar_label(drawn, [bar[2] for bar in bars], padding=3)
    axes.set_xlabel(title)
    axes.tick_params(left=False)


def draw(shown: list[Standing], path: Path) -> None:
    # Text stays text, and the same run gives the same bytes.
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "clknn", "font.size": 9})
    plt.rcParams.update({"axes.spines.top": False, "axes.spines.right": False})
    size = (10, 1.2 + 0.3 * len(shown))
    chart, (times, ratios, shares) = plt.subplots(
        1, 3, sharey=True, figsize=size, width_ratios=[5, 3, 2], layout="constrained"
    )
    draw_times(times, shown)
    labels = [f"{summary.label(each.ours)} ({each.ours['machine'].upper()})" for each in shown]
    times.set_yticks(range(len(shown)), labels)
    times.invert_yaxis()

    speed_ups, of_ceiling = [], []
    for y, each in enumerate(shown):
        if (ratio := each.ratio()) and each.against:
            speed_ups.append((y, ratio, f"{figure(ratio)}x {each.against['who']}"))
        if share := summary.share_of_ceiling(each.ours):
            of_ceiling.append((y, 100 * share, f"{share:.0%}"))
    draw_bars(ratios, speed_ups, "speed-up")
    ratios.set_xscale("log")
    ratios.set_xlim(0.5, 30 * max((bar[1] for bar in speed_ups), default=1))
    ratios.xaxis.set_major_formatter("{x:g}")
    draw_bars(shares, of_ceiling, "share of H200 ceiling, %")
    shares.set_xlim(0, 100)
    chart.legend(loc="outside upper center", ncols=7, frameon=False)
    chart.savefig(path, metadata={"Date": None, "Creator": None})


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path, help="files from peers.py --output")
    parser.add_argument("--chart", type=Path, help="write the chart to this .svg file")
    arguments = parser.parse_args()

    shown: list[Standing] = []
    for path in arguments.runs:
        try:
            run = standings([json.loads(line) for line in path.read_text().splitlines()])
        except (OSError, ValueError, KeyError, TypeError) as error:
            parser.error(f"{path} cannot be read as an output of peers.py: {error!r}")
        timed = [each for each in run if "error" not in each.ours]
        if not timed:
            parser.error(f"{path} has no time of clknn's")
        first = timed[0].ours
        print(f"## {first['device']}\n\nPeers: {first['peers_on']}.\n\n{summary.tables(run)}\n")
        named = [each for each in timed if not each.is_in_a_sweep]
        shown += [each for each in named if each.is_against_peer]
    if arguments.chart:
        draw(shown, arguments.chart)
    return 0
