"""One `clknn bench` process, which makes the arrays and runs clknn's rows as they are asked for."""

import contextlib
import json
import os
import subprocess
import threading
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workloads import Workload


class Program:
    """A row that fails, crashes or hangs costs only itself: the next one gets a new process."""

    def __init__(self, path: str, folder: Path, options: list[str], timeout_s: float) -> None:
        self.command = [path, "bench", "--serve", str(folder), *options]
        self.folder, self.timeout_s = folder, timeout_s
        self.process: subprocess.Popen[str] | None = None

    def row(
        self, workload: Workload, data: str, strategy: str, rows: list[int] | None
    ) -> dict[str, Any]:
        """With `rows`, the folder gets the arrays. With none, the program checks its own answer."""
        request = {"workload": workload.name, "data": data, "strategy": strategy, "rows": rows}
        reply = self.exchange(request)
        if reply.get("is_unsupported"):
            raise NotImplementedError(reply["error"])
        if "error" in reply:
            self.close()
            raise RuntimeError(reply["error"])
        return reply

    def indices(self, k: int) -> NDArray[np.int64]:
        """What the last row found for its `rows`."""
        return np.fromfile(self.folder / "indices", np.int64).reshape(-1, k)

    def exchange(self, request: dict[str, Any]) -> dict[str, Any]:
        # Some OpenCL loaders cut OCL_ICD_FILENAMES short as they read it. Python's copy is whole.
        process = self.process = self.process or subprocess.Popen(
            self.command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=os.environ
        )
        assert process.stdin and process.stdout
        with contextlib.suppress(BrokenPipeError):
            print(json.dumps(request), file=process.stdin, flush=True)
        watchdog = threading.Timer(self.timeout_s, process.kill)
        watchdog.start()
        try:
            line = process.stdout.readline()
            if line.endswith("\n"):
                return dict(json.loads(line))
            status = process.wait()
        finally:
            watchdog.cancel()
        return {"error": f"clknn ended with status {status}; a row may take {self.timeout_s:g} s"}

    def close(self) -> None:
        if self.process:
            self.process.kill()
            with contextlib.suppress(BrokenPipeError):
                self.process.communicate()
            self.process = None
