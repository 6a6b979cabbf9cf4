import os
import subprocess
from pathlib import Path

import numpy as np
import pytest


class Program:
    """Runs the program that `CLKNN_PROGRAM` names, on the host."""

    def __init__(self):
        self.path = Path(os.environ["CLKNN_PROGRAM"]).resolve(strict=True)

    def attempt(self, arguments, cap_kib="unlimited"):
        return subprocess.run(
            ["sh", "-c", f'ulimit -v {cap_kib} && exec "$0" "$@"', self.path, *arguments.split()],
            env=os.environ | {"CLKNN_DEVICE": "host"},
            capture_output=True,
            text=True,
            timeout=60,
            check=False,
        )

    def run(self, arguments):
        done = self.attempt(arguments)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    def reads_as(self, file, points, flags="", npy_flags=""):
        """Queries from elsewhere show a shift or a change of order, which a graph would not."""
        np.save("expected.npy", points)
        queries = np.random.default_rng(1).integers(0, 9, (*points.shape[:-2], 3, points.shape[-1]))
        np.save("queries.npy", queries.astype(np.uint8))
        search = f"search {{}} queries.npy -k {points.shape[-2]} {npy_flags}"
        expected = self.run(search.format("expected.npy"))
        assert self.run(f"{search.format(file)} {flags}") == expected

    def has_graph_of(self, file, points, flags):
        """For `--columns` with names, which the queries would need too."""
        np.save("expected.npy", points)
        assert self.run(f"graph {file} -k 3 {flags}") == self.run("graph expected.npy -k 3")

    def refuses(self, file, cause, flags=""):
        done = self.attempt(f"graph {file} -k 1 {flags}")
        assert (done.returncode, done.stdout) == (1, "")
        assert done.stderr.startswith(f"error: {file}: ")
        assert cause in done.stderr

    def survives_damage(self, file):
        """A damaged value may go unnoticed, but nothing may crash, and an error names the file."""
        sound, random = Path(file).read_bytes(), np.random.default_rng(0)
        Path(file).write_bytes(sound[: len(sound) // 2])
        self.refuses(file, "")
        for _ in range(int(os.environ.get("CLKNN_FUZZ_ROUNDS", "60"))):
            damaged = bytearray(sound)
            for start in random.integers(0, len(sound), 2):
                damage = [b"\xff" * 4, b"\0" * 4, random.bytes(1)][random.integers(3)]
                damaged[start : start + len(damage)] = damage
            Path(file).write_bytes(damaged[: len(sound)])
            done = self.attempt(f"graph {file} -k 1", cap_kib=1 << 20)
            assert done.returncode in (0, 1), done.stderr
            assert "panicked" not in done.stderr
            assert done.returncode == 0 or file in done.stderr

    def survives_caps(self, arguments):
        """From the least memory in which the program starts, up to where it gives the answer."""
        expected, caps = self.run(arguments), iter(range(16 << 10, 1 << 20, 1 << 10))
        np.save("two.npy", np.eye(2))
        next(cap for cap in caps if self.attempt("graph two.npy -k 1", cap).returncode == 0)
        for failures, cap in enumerate(caps):
            done = self.attempt(arguments, cap)
            if done.returncode == 0:
                assert (done.stdout, failures > 0) == (expected, True)
                return
            assert (done.returncode, done.stderr[:7]) == (1, "error: "), done.stderr
        pytest.fail("no cap was enough")


@pytest.fixture
def clknn(tmp_path, monkeypatch):
    program = Program()
    monkeypatch.chdir(tmp_path)
    return program


@pytest.fixture
def points():
    return np.random.default_rng(0).uniform(0, 100, (50, 3))
