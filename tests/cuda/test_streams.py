"""The order of the work, and what reaches the host."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from clknn.torch import Index, knn
from torch.profiler import ProfilerActivity, profile

from beside_host import SHAPES, assert_equal, on_host, problem

# About 30 ms, which is far longer than it takes to queue a search.
BUSY_CYCLES = 50_000_000


def written_late(rows):
    """A copy that holds NaNs until the current stream has got through some long work."""
    late = torch.full_like(rows, torch.nan)
    torch.cuda._sleep(BUSY_CYCLES)
    return late.copy_(rows)


@pytest.mark.parametrize("shape", SHAPES)
def test_inputs_that_a_side_stream_is_still_writing(shape):
    points, queries, k = problem(shape)
    expected = on_host(knn, points, queries, k)
    # The first call builds kernels, which would give the stream time to catch up.
    knn(points, queries, k)
    torch.cuda.synchronize()
    with torch.cuda.stream(side := torch.cuda.Stream()):
        late = written_late(points), written_late(queries)
        assert not side.query()
        assert_equal(knn(*late, k), expected)
        assert_equal(Index(written_late(points)).search(written_late(queries), k), expected)


def test_eight_threads_with_a_stream_each():
    problems = [problem(shape) for shape in SHAPES]
    cases = [(*each, Index(each[0]), on_host(knn, *each)) for each in problems]
    torch.cuda.synchronize()

    def work(number):
        with torch.cuda.stream(torch.cuda.Stream()):
            for turn in range(number, number + 3 * len(cases)):
                points, queries, k, shared, expected = cases[turn % len(cases)]
                assert_equal(knn(points.clone(), queries.clone(), k), expected)
                with pytest.raises(ValueError, match="row 0, column 0 of the queries"):
                    shared.search(queries * torch.nan, k)
                assert_equal(shared.search(queries.clone(), k), expected)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))


def is_copy(event):
    return event["name"].startswith(("Memcpy DtoH", "Memcpy HtoD"))


@pytest.mark.parametrize("has_filters", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_call_waits_once_and_copies_only_counts(shape, has_filters, tmp_path):
    points, queries, k = problem(shape)
    options = {}
    if has_filters:
        labels = (points[..., 1] > 2).long(), (queries[..., 1] > 9).long()
        options = {"filter": points[..., 0] > -2, "same_label": labels}
    knn(points, queries, k, **options)
    with profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]) as profiled:
        knn(points, queries, k, **options)
    profiled.export_chrome_trace(str(tmp_path / "trace.json"))
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    names = [event["name"] for event in events]
    copies = [(event["name"], event["args"]["bytes"]) for event in events if is_copy(event)]
    assert all(size < 4096 for _, size in copies), copies
    # A filter can make a tree's queries slow, and those get launches of their own.
    if not has_filters:
        # The results are written before the first wait, and again if more work follows it.
        assert names.count("export_results") == 1, names
        assert sum("DtoH" in name for name, _ in copies) <= 1, copies
    assert "export_results" in names
    # The profiler lists PyTorch's waits, and not those of the driver's own interface.
    assert "cudaStreamSynchronize" not in names


def test_a_search_leaves_another_threads_capture_alone():
    (points, queries, k), graph = problem("few points"), torch.cuda.CUDAGraph()
    expected, stream = on_host(knn, points, queries, k), torch.cuda.Stream()

    def search():
        with torch.cuda.stream(stream):
            return knn(points, queries, k)

    with ThreadPoolExecutor(1) as pool, torch.cuda.stream(torch.cuda.Stream()):
        # After this, PyTorch has the results' memory at hand. To ask CUDA would spoil the capture.
        pool.submit(search).result()
        graph.capture_begin()
        doubled = points * 2
        found = pool.submit(search).result()
        graph.capture_end()
    graph.replay()
    torch.cuda.synchronize()
    assert_equal((found, doubled), (expected, points * 2))
