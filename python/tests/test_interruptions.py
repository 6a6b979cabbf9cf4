"""Calls that a signal, a callback, a fork, a lack of memory or the end of Python cuts short."""

import pytest
from support import run_python

import clknn

PRELUDE = """
        import logging, os, resource, signal, sys, threading, time
        import numpy as np
        import clknn

        rows = np.random.default_rng(0).random((400_000, 8), np.float32)
        collection = clknn.Collection(8, device="host")
"""


@pytest.mark.parametrize("change", ["add(rows)", "upsert(rows, ids)", "remove(ids)"])
def test_ctrl_c_in_a_change_leaves_the_rows_as_they_were(change):
    script = f"""
        ids = collection.add(rows)[::2].copy()
        rows, before = rows[::2] + 1, collection.__getstate__()["file"]

        def set_timer(frame, event, function):
            if event == "c_call" and function.__name__ in ("add", "upsert", "remove"):
                signal.setitimer(signal.ITIMER_REAL, 0.001)

        signal.signal(signal.SIGALRM, signal.default_int_handler)
        sys.setprofile(set_timer)
        try:
            collection.{change}
            time.sleep(60)
        except KeyboardInterrupt:
            print(collection.__getstate__()["file"] == before)
    """
    assert run_python(PRELUDE + script).stdout == "True\n"


def test_a_callback_that_raises_at_the_end_of_a_save_leaves_the_old_file(tmp_path):
    collection, path, shares = clknn.Collection(1, device="host"), tmp_path / "a.clknn", []
    collection.save(path, progress=shares.append)
    assert shares.count(1.0) == 1
    collection.add([[1]])
    with pytest.raises(ZeroDivisionError):
        collection.save(path, progress=lambda share: 1 / (1 - share))
    assert len(clknn.Collection.load(path, device="host")) == 0
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    "call", ["clknn.knn(rows, rows[:9], 1, device='host', progress=doze)", "clknn.Index(rows[:9])"]
)
def test_python_exits_cleanly_while_a_daemon_thread_is_in_a_callback_or_a_handler(call):
    # The thread wakes while the interpreter is finalising.
    script = f"""
        class Lingers:
            def __del__(self, sleep=time.sleep):
                sleep(0.1)

        def doze(*arguments):
            inside.set()
            while True:
                time.sleep(0.01)

        inside, handler, sys.lingers = threading.Event(), logging.Handler(), Lingers()
        handler.handle = doze
        logging.getLogger("clknn").addHandler(handler)
        if "Index" in {call!r}:
            os.environ.update(CLKNN_DEVICE="", CLKNN_DISABLE="fp46")
        threading.Thread(target=lambda: {call}, daemon=True).start()
        print(inside.wait(60))
    """
    assert run_python(PRELUDE + script).stdout == "True\n"


def test_a_child_that_is_forked_during_an_add_gets_an_error():
    script = """
        def keep_adding():
            while True:
                collection.remove(collection.add(rows))

        threading.Thread(target=keep_adding, daemon=True).start()
        for _ in range(100):
            time.sleep(0.01)
            if os.fork() == 0:
                signal.alarm(20)
                try:
                    collection.remove([0])
                except RuntimeError as error:
                    print("forked" in str(error), flush=True)
                    os._exit(1)
                os._exit(0)
            if os.wait()[1]:
                break
    """
    assert run_python(PRELUDE + script).stdout == "True\n"


def test_rows_that_fill_the_memory_can_be_saved(tmp_path):
    script = f"""
        with open("/proc/self/statm") as sizes:
            size = int(sizes.read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (size + (40 << 20), -1))
        added = 0
        try:
            while True:
                added += len(collection.add(rows[:10_000]))
        except MemoryError:
            collection.save({str(tmp_path / "full.clknn")!r})
        print(added)
    """
    added = int(run_python(PRELUDE + script).stdout)
    assert len(clknn.Collection.load(tmp_path / "full.clknn", device="host")) == added > 0
