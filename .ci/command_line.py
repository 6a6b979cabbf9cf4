"""Records what a clknn program offers and does, or checks that a program still does all of that."""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

RELEASED = Path(__file__).parents[1] / "tests/released"
COMMANDS = RELEASED / "commands.txt"
RECORD = RELEASED / "command-line.json"

# Other fields depend on the machine, the clock or the strategy, so only their types are promised.
FIELDS_WITH_FIXED_VALUES = {
    *("n", "m", "d", "k", "metric", "workload", "data", "requested_strategy"),
    *("checked_queries", "wrong_sets", "identical", "selector", "kind", "fp64"),
}


class Shell:
    """Runs commands in one folder, where `clknn` is the program under test."""

    def __init__(self, program: Path, folder: Path) -> None:
        (folder / "clknn").symlink_to(program.resolve(strict=True))
        self.folder = folder
        self.variables = os.environ | {
            "PATH": f"{folder}:{os.environ['PATH']}",
            "CLKNN_DEVICE": "host",
            "STORED": str(RELEASED / "stored"),
            "NO_COLOR": "1",
        }

    def run(self, command: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            ["bash", "-e", "-o", "pipefail", "-c", command],
            cwd=self.folder,
            env=self.variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )


def arguments_in(help_text: str) -> dict[str, list[str]]:
    """What clap itself prints about each argument. The descriptions are free to change."""
    arguments: dict[str, list[str]] = {}
    entries = re.findall(r"^ {2,6}([-<\[]\S*(?: \S+)*)(.*(?:\n {8,}.*)*)", help_text, re.MULTILINE)
    for position, (usage, description) in enumerate(entries, start=1):
        facts = [f"default {value}" for value in re.findall(r"\[default: (\S+)\]", description)]
        facts += [f"variable {name}" for name in re.findall(r"\[env: (\w+)", description)]
        for values in re.findall(r"\[possible values: (.*?)\]", description):
            facts += [f"value {value}" for value in values.split(", ")]
        if usage.startswith("-"):
            facts.append("takes a value" if "<" in usage else "takes no value")
            arguments |= dict.fromkeys(re.findall(r"(?<!\S)--?[\w-]+", usage), facts)
        else:
            arguments[f"argument {position}"] = facts
    return arguments


def offered(shell: Shell) -> dict[str, Any]:
    listing = shell.run("clknn -h").stdout.partition("Commands:\n")[2].partition("\n\n")[0]
    names = [name for name in re.findall(r"^  (\S+)", listing, re.MULTILINE) if name != "help"]
    commands = ["clknn", *(f"clknn {name}" for name in names)]
    return {command: arguments_in(shell.run(f"{command} -h").stdout) for command in commands}


def promised_fields(document: Any) -> dict[str, Any]:
    if isinstance(document, list):
        return {f"entry {number}": promised_fields(item) for number, item in enumerate(document)}
    return {
        name: value if name in FIELDS_WITH_FIXED_VALUES else f"any {type(value).__name__}"
        for name, value in document.items()
    }


def outcome(shell: Shell, command: str) -> dict[str, Any]:
    done = shell.run(command)
    if command.endswith("json") and done.returncode == 0:
        return {"status": 0, "json": promised_fields(json.loads(done.stdout))}
    return {"status": done.returncode, "stdout": done.stdout}


def observe(program: Path) -> dict[str, Any]:
    commands = [line for line in COMMANDS.read_text().splitlines() if line and line[0] != "#"]
    with tempfile.TemporaryDirectory() as folder:
        shell = Shell(program, Path(folder))
        return {"help": offered(shell), "runs": {line: outcome(shell, line) for line in commands}}


def breaches(released: Any, today: Any, place: str) -> Iterator[str]:
    """Today's dictionaries and lists may hold more than the released ones. All else is equal."""
    if isinstance(released, dict):
        for key, value in released.items():
            if key in today:
                yield from breaches(value, today[key], f"{place}: {key}")
            else:
                yield f"{place}: {key} is gone"
    elif isinstance(released, list):
        yield from (f"{place}: {fact} is gone" for fact in released if fact not in today)
    elif released != today:
        yield f"{place} was {released!r}, and is now {today!r}"


def check(today: dict[str, Any]) -> int:
    released = json.loads(RECORD.read_text())
    faults = list(breaches(released, today, "broken"))
    faults += [f"never recorded: {line}" for line in today["runs"] if line not in released["runs"]]
    for fault in faults:
        print(fault)
    arguments = sum(map(len, released["help"].values()))
    print(f"{len(faults)} faults in {arguments} arguments and {len(released['runs'])} commands")
    return int(bool(faults))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["check", "record"])
    parser.add_argument("program", type=Path)
    arguments = parser.parse_args()
    observed = observe(arguments.program)
    if arguments.action == "check":
        return check(observed)
    RECORD.write_text(json.dumps(observed, indent=1) + "\n")
    return 0


if __name__ == "__main__":
    sys.exit(main())
