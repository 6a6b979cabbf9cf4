"""Fill the tables of the manual's page on performance, from one run on a GPU and one on a processor.

A comment such as `<!-- gpu: once-gpu steps, once-gpu batches -->` names a run and the parts of a table, which
reaches to `<!-- end -->`. The table after `<!-- jobs -->` gets the worst and the best row under each heading.
A job that a run has no figures for keeps its tables and its row.
"""

import argparse
import json
import re
import statistics
from dataclasses import replace
from pathlib import Path

from figures import COLUMNS, Figure
from table import figure, markdown

MACHINES = {"gpu": "H100", "host": "processor"}
# A longer table is a sweep of random shapes, and shows only its worst.
MOST_ROWS, WORST_SHOWN = 45, 5
TABLE = re.compile(
    r"^(#+ (?P<heading>.*?))$|^<!-- (?P<run>\w+): (?P<parts>.*?) -->$.*?^<!-- end -->$",
    re.MULTILINE | re.DOTALL,
)
JOBS = re.compile(r"^<!-- jobs -->$.*?^<!-- end -->$", re.MULTILINE | re.DOTALL)

Run = dict[str, list[Figure]]


def read(path: Path) -> Run:
    run: Run = {}
    for row in map(json.loads, path.read_text().splitlines()):
        part = row.pop("part")
        if not row["is_right"]:
            raise ValueError(f"{row['name']} has a wrong answer")
        run.setdefault(part, []).append(Figure(**row))
    return run


def table(run: str, rows: list[Figure]) -> str:
    columns = [MACHINES[run], *COLUMNS[1:]]
    if len(rows) <= MOST_ROWS:
        return markdown(columns, [row.cells() for row in rows])
    missed, middle = (
        sum(not row.is_met for row in rows),
        statistics.median(row.speed_up for row in rows),
    )
    worst = sorted(rows, key=lambda row: row.speed_up)[:WORST_SHOWN]
    count = f"The median speed-up of these {len(rows)} is {figure(middle)}, and {missed} miss their target."
    return f"{count} These are the worst.\n\n{markdown(columns, [row.cells() for row in worst])}"


def job_row(page: str, heading: str, run: str, rows: list[Figure]) -> list[str]:
    link = f"[{heading}](#{re.sub('[^a-z0-9 -]', '', heading.lower()).replace(' ', '-')})"
    if not rows:
        start = page.index(f"| {link} | {MACHINES[run]} |")
        return page[start : page.index("\n", start)].strip("| ").split(" | ")
    worst, best = (pick(rows, key=lambda row: row.speed_up) for pick in (min, max))
    ends = [f"{figure(row.speed_up)} beside {row.peer}" for row in (worst, best)]
    return [link, MACHINES[run], *ends, f"{sum(not row.is_met for row in rows)} of {len(rows)}"]


def filled(page: str, runs: dict[str, Run]) -> str:
    headings: list[str] = []
    jobs: dict[tuple[str, str], list[Figure]] = {}

    def fill(match: re.Match[str]) -> str:
        if match["heading"]:
            headings.append(match["heading"])
            return match[0]
        run, parts = match["run"], match["parts"]
        is_timed = any(part in runs[run] for part in parts.split(", "))
        if ((headings[-1], run) in jobs) and is_timed != bool(jobs[headings[-1], run]):
            raise ValueError(f"a run has figures for only some tables of {headings[-1]!r}")
        if not is_timed:
            jobs[headings[-1], run] = []
            return match[0]
        rows = [row for part in parts.split(", ") for row in runs[run][part]]
        if " without " in parts:
            # The targets are for all of the card's features.
            rows = [replace(row, target=None) for row in rows]
        jobs.setdefault((headings[-1], run), []).extend(rows)
        return f"<!-- {run}: {parts} -->\n{table(run, rows)}\n<!-- end -->"

    page = TABLE.sub(fill, page)
    columns = ["job", "on", "worst speed-up", "best speed-up", "targets missed"]
    summary = markdown(columns, [job_row(page, *job, rows) for job, rows in jobs.items()])
    return JOBS.sub(lambda _: f"<!-- jobs -->\n{summary}\n<!-- end -->", page)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in MACHINES:
        parser.add_argument(name, type=Path, help="a file from `benches/all`")
    parser.add_argument("--page", type=Path, default=Path("docs/performance.md"))
    arguments = parser.parse_args()
    try:
        runs = {name: read(getattr(arguments, name)) for name in MACHINES}
        arguments.page.write_text(filled(arguments.page.read_text(), runs))
    except KeyError as error:
        parser.error(f"a run has no figures for {error}")
    except (OSError, ValueError) as error:
        parser.error(str(error))
    return 0
