"""Runs the judge and the peers in a process of their own, since a peer may abort or hang it."""

import functools
import importlib.util
import multiprocessing
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np
from numpy.typing import NDArray

import judge
from contest import Machine, Problem, Repeats, time_peer
from on_cpu import Cpu
from workloads import DTYPES, Workload

P = ParamSpec("P")
T = TypeVar("T")


class Referee:
    """Holds one workload's arrays, which it reads from the folder where clknn leaves them."""

    def __init__(self, machine: Machine, folder: Path) -> None:
        self.machine, self.folder = machine, folder
        self.loaded: dict[str, tuple[object, NDArray[Any], Any]] = {}

    def describe(self) -> tuple[str, str, int]:
        return self.machine.kind, self.machine.describe(), self.machine.checked_queries

    def peer_names(self, workload: Workload) -> list[str]:
        return list(self.machine.peers(workload))

    def truth(self, workload: Workload, data: str) -> NDArray[np.int64]:
        return judge.true_neighbours(self.machine, self.problem(workload, data))

    def time(
        self, name: str, workload: Workload, data: str, repeats: Repeats
    ) -> tuple[dict[str, Any], NDArray[Any]]:
        peer = self.machine.peers(workload)[name](workload)
        return time_peer(self.machine, self.problem(workload, data), peer, repeats)

    def problem(self, workload: Workload, data: str) -> Problem:
        def load(name: str, rows: int) -> list[Any]:
            recipe = (rows, workload.d, workload.element, data)
            if name not in self.loaded or self.loaded[name][0] != recipe:
                self.loaded.pop(name, None)
                # The mapping saves a copy. It is not read again once the file holds other values.
                values = np.asarray(np.memmap(self.folder / name, DTYPES[workload.element], "c"))
                self.loaded[name] = recipe, values, self.machine.put(values)
            clouds = [workload.clouds] if workload.clouds else []
            shape = (*clouds, rows // (workload.clouds or 1), workload.d)
            return [array.reshape(shape) for array in self.loaded[name][1:]]

        points = load("points", workload.n)
        queries = points if workload.is_self_search else load("queries", workload.m)
        return Problem(workload, points[1], queries[1], points[0], queries[0])


def choose_machine(kind: str | None) -> Machine:
    """With no `kind`, the GPU if torch finds one."""
    if kind == "gpu" or (kind is None and importlib.util.find_spec("torch")):
        from on_gpu import Gpu

        gpu = Gpu()
        if gpu.is_present or kind:
            return gpu
    return Cpu()


def serve(connection: Connection, kind: str | None, folder: Path) -> None:
    referee = Referee(choose_machine(kind), folder)
    while True:
        method, arguments, keywords = connection.recv()
        reply: tuple[Any, Exception | None]
        try:
            reply = method(referee, *arguments, **keywords), None
        except NotImplementedError as error:
            reply = None, error
        except (Exception, SystemExit) as error:  # noqa: BLE001 (a peer may fail in any way)
            reply = None, RuntimeError(f"{type(error).__name__}: {error}")
        # After some failures the card is lost to this process. This then raises and ends it.
        referee.machine.release_memory()
        connection.send(reply)


class Remote:
    """A referee in another process, which is started again after it has ended."""

    def __init__(self, kind: str | None, folder: Path, timeout_s: float) -> None:
        self.start = functools.partial(start, kind, folder)
        self.timeout_s = timeout_s
        self.running: tuple[Any, Connection] | None = None

    def call(
        self, method: Callable[Concatenate[Referee, P], T], *arguments: P.args, **keywords: P.kwargs
    ) -> T:
        _, connection = self.running = self.running or self.start()
        try:
            connection.send((method, arguments, keywords))
            if not connection.poll(self.timeout_s):
                raise TimeoutError(f"no answer in {self.timeout_s:g} s")
            result: T
            result, error = connection.recv()
        except (EOFError, OSError) as lost:
            self.close()
            raise RuntimeError(f"the peers' process ended or hung: {lost!r}") from lost
        if error:
            raise error
        return result

    def close(self) -> None:
        if self.running:
            self.running[0].kill()
            self.running[0].join()
            self.running = None


def start(kind: str | None, folder: Path) -> tuple[Any, Connection]:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=serve, args=(theirs, kind, folder))
    process.start()
    theirs.close()
    return process, ours
