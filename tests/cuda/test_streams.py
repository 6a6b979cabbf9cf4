"""The order of the work, what reaches the host, and the capture of graphs."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from beside_host import SHAPES, assert_equal, normal, on_host, problem
from torch.profiler import ProfilerActivity, profile

from clknn.torch import Index, knn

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


@pytest.mark.parametrize("shape", SHAPES)
def test_a_call_waits_once_and_copies_only_counts(shape, tmp_path):
    points, queries, k = problem(shape)
    mask = points[..., 0] > -2
    labels = (points[..., 1] > 2).long(), (queries[..., 1] > 9).long()

    def call():
        knn(points, queries, k)
        knn(points, queries, k, filter=mask, same_label=labels)

    call()
    with profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]) as profiled:
        call()
    profiled.export_chrome_trace(str(tmp_path / "trace.json"))
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    names = [event["name"] for event in events]
    reads = [event["args"]["bytes"] for event in events if event["name"].startswith("Memcpy DtoH")]
    assert names.count("export_results") == 2
    # Each of our waits but a last one follows a read, and the profiler sees PyTorch's own.
    assert len(reads) <= 2 and sum(reads) < 2048, (reads, names)
    assert "cudaStreamSynchronize" not in names


def test_a_capture_is_refused_and_survives():
    points, graph = normal(500, 32), torch.cuda.CUDAGraph()
    index = Index(points)
    with torch.cuda.graph(graph):
        doubled = points * 2
        for call in (lambda: knn(points, points, 1), lambda: index.graph(1), lambda: Index(points)):
            with pytest.raises(RuntimeError, match="while a CUDA graph is being captured"):
                call()
        total = doubled + 1
    points.fill_(3)
    graph.replay()
    assert (total == 7).all()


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
