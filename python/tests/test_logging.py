"""The library's warnings reach `logging`, from whichever thread gives them."""

from support import run_python

COLLECT = """
        import logging, os, threading
        import numpy as np
        import clknn

        records, rows = [], np.random.default_rng(0).random((40_000, 24), np.float32)
        handler = logging.Handler()
        handler.emit = records.append
        logging.getLogger("clknn").addHandler(handler)
"""
# PoCL then builds each scan under another name, so the library warns and takes a slower strategy.
MISNAME_SCANS = "-Ddistance_scores=misnamed"
# Each new engine then warns of that name.
MISNAME_A_FEATURE = {"CLKNN_DEVICE": "", "CLKNN_DISABLE": "fp46"}


def test_a_warning_while_an_engine_opens_obeys_the_level_of_the_moment():
    script = """
        logging.getLogger("clknn").setLevel(logging.ERROR)
        clknn.Index(rows)
        assert not records
        logging.getLogger("clknn").setLevel(logging.WARNING)
        clknn.Index(rows, memory_limit=2**30)
        print([(each.levelname, "fp46" in each.getMessage()) for each in records])
    """
    finished = run_python(COLLECT + script, **MISNAME_A_FEATURE)
    assert finished.stdout == "[('WARNING', True)]\n"


def test_a_forked_child_logs_too():
    script = """
        clknn.Index(rows)
        if os.fork() == 0:
            clknn.Index(rows, memory_limit=2**30)
            print(len(records))
        else:
            assert os.wait()[1] == 0
    """
    assert run_python(COLLECT + script, **MISNAME_A_FEATURE).stdout == "2\n"


def test_warnings_from_the_librarys_own_threads():
    # Labels need another scan, which each device's thread builds during the search. The caller is
    # one of those threads, so it waits in its own warning for the other to have its turn.
    script = f"""
        caller, other_has_logged = threading.current_thread(), threading.Event()

        def handle(record):
            if threading.current_thread() is caller:
                other_has_logged.wait(60)
            elif "does not work" in record.getMessage():
                other_has_logged.set()

        handler.handle = handle
        index = clknn.Index(rows, device="0,1")
        os.environ["POCL_EXTRA_BUILD_FLAGS"] = {MISNAME_SCANS!r}
        labels = np.arange(len(rows)) % 2
        found = index.search(rows[:1000], 1, same_label=(labels, labels[:1000]))
        print(other_has_logged.is_set(), found.indices.ravel().tolist() == list(range(1000)))
    """
    finished = run_python(COLLECT + script, POCL_DEVICES="pthread pthread")
    assert finished.stdout == "True True\n"


def test_ctrl_c_inside_a_handler_reaches_the_caller():
    script = """
        import signal

        signal.signal(signal.SIGINT, signal.default_int_handler)
        handler.emit = lambda record: signal.raise_signal(signal.SIGINT)
        try:
            clknn.knn(rows, rows[:1000], 1)
        except KeyboardInterrupt:
            handler.emit = records.append
            print("then", clknn.knn(rows, rows[7:8], 1, device="host").indices)
    """
    for environment in (MISNAME_A_FEATURE, {"POCL_EXTRA_BUILD_FLAGS": MISNAME_SCANS}):
        assert run_python(COLLECT + script, **environment).stdout == "then [[7]]\n"
