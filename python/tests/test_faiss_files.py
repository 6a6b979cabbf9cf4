"""The files and the bytes of `clknn.faiss`, and those that Faiss writes."""

import json
import shutil

import faiss
import numpy as np
import pytest
from faiss_support import FLATS, D, assert_indexes_agree, indexes, rows
from numpy.testing import assert_array_equal
from support import assert_same

import clknn
from clknn.faiss import deserialize_index, read_index, serialize_index, write_index

IDS = {"flat": None, "distinct": [9, 0, 2**40, 3, 1], "any": [7, -2, 7, 0, 1]}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "index.clknn"


def filled(random, name, ids, suffix="2"):
    both, points = indexes(name, ids is not None, suffix), rows(random, name, 5)
    for index in both:
        index.add(points) if ids is None else index.add_with_ids(points, np.int64(ids))
        index.remove_ids(np.int64([1]))
    return both


def bytes_of(theirs):
    is_binary = isinstance(theirs, faiss.IndexBinary)
    return (faiss.serialize_index_binary if is_binary else faiss.serialize_index)(theirs)


@pytest.mark.parametrize("suffix", ["", "2"])
@pytest.mark.parametrize("ids", IDS.values(), ids=IDS)
@pytest.mark.parametrize("name", FLATS)
def test_both_formats_give_the_class_and_the_answers_back(random, path, name, ids, suffix):
    ours, theirs = filled(random, name, ids, suffix)
    write_index(ours, str(path))
    assert path.read_bytes() == serialize_index(ours).tobytes()
    for stored in serialize_index(ours), bytes_of(theirs):
        path.write_bytes(stored)
        mapped = read_index(path, clknn.faiss.IO_FLAG_MMAP, device="host")
        for read in mapped, deserialize_index(stored, device="host"):
            assert_indexes_agree(read, theirs, rows(random, name, 2), ids != IDS["any"])


@pytest.mark.parametrize(
    ("kind", "entries", "ids"),
    [
        ("flat", {"faiss_index": "IndexFlatL2"}, [0, 1, 2, 3]),
        ("distinct", {"faiss_index": "IndexIDMap2"}, [9, 0, 2**40, 3]),
        ("any", {"faiss_index": "IndexIDMap2", "faiss_ids": "labels"}, [0, 1, 2, 3]),
    ],
)
def test_a_written_index_is_a_collection(random, path, kind, entries, ids):
    index, _ = filled(random, "L2", IDS[kind])
    write_index(index, path)
    metadata = json.JSONDecoder().raw_decode(path.read_bytes()[8:].decode("latin-1"))[0]
    assert {k: v for k, v in metadata["__metadata__"].items() if "faiss" in k} == entries
    collection = clknn.Collection.load(path, device="host")
    assert (list(collection), collection.metric) == (sorted(ids), "sqeuclidean")
    assert_array_equal(collection.get(ids), getattr(index, "index", index).reconstruct_n())


def test_rows_of_several_blocks_are_written(random, path):
    index, points = indexes("L2")[0], rows(random, "L2", 25_000)
    index.add(points)
    write_index(index, path)
    assert_array_equal(read_index(path, device="host").reconstruct_n(), points)


@pytest.mark.parametrize(("ids", "name"), [(None, "IndexFlatIP"), ([9, 2**32], "IndexIDMap")])
def test_a_saved_collection_is_read(path, ids, name):
    collection = clknn.Collection(2, metric="dot", device="host")
    ids = collection.add([[1, 0], [2, 0]], ids)
    collection.save(path)
    index = read_index(path, device="host")
    assert type(index).__name__ == name
    assert_same(index.search([[3, 0]], 2), (np.float32([[6, 3]]), ids[None, ::-1]))


def test_other_files_are_refused(path):
    clknn.Collection(2, metric="cosine", device="host").save(path)
    with pytest.raises(ValueError, match="index.clknn: it has float32 rows under cosine"):
        read_index(path, device="host")
    for other in faiss.IndexHNSWFlat(2, 4), faiss.index_factory(2, "IDMap,HNSW4"):
        faiss.write_index(other, str(path))
        with pytest.raises(ValueError, match="index.clknn: .*'IHNf'.* no approximate"):
            read_index(path, device="host")
    with pytest.raises(ValueError, match="not a regular file"):
        read_index(path.parent)
    with pytest.raises(FileNotFoundError):
        read_index(path.with_name("missing"))


def test_damage_is_a_value_error(random):
    ours, theirs = filled(random, "bits", IDS["distinct"])
    for whole in serialize_index(ours), bytes_of(theirs):
        for length in range(len(whole)):
            with pytest.raises(ValueError, match="cut short"):
                deserialize_index(whole[:length], device="host")
    # Faiss's files have no checksum, so only some changes show.
    whole, refused = bytes_of(filled(random, "L1", IDS["distinct"])[1]), 0
    for place in range(100):
        changed = whole.copy()
        changed[place] ^= 0xFF
        try:
            assert deserialize_index(changed, device="host").ntotal == 4
        except ValueError:
            refused += 1
    assert refused >= 30


def test_a_write_that_fails_leaves_the_old_file_alone(random, path, monkeypatch):
    index, _ = filled(random, "L2", None)
    path.write_bytes(b"old")
    monkeypatch.setattr(clknn.Collection, "get", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        write_index(index, path)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (b"old", [path])
    with pytest.raises(FileNotFoundError, match="nowhere"):
        write_index(index, path.parent / "nowhere" / "index")


def test_a_write_heeds_a_collection_that_lives_in_the_file(random, path):
    index, _ = filled(random, "L2", None)
    log, left = path.with_name(f"{path.name}-wal"), path.with_name("left")
    write_index(index, path)
    written = path.read_bytes()
    with clknn.Collection.open(path, device="host") as collection:
        with pytest.raises(BlockingIOError):
            write_index(index, path)
        collection.add(np.ones((1, D)))
        shutil.copy(log, left)
    # This is what a writer leaves when it is killed.
    path.write_bytes(written)
    left.rename(log)
    assert read_index(path, device="host").ntotal == 5
    write_index(index, path)
    assert read_index(path, device="host").ntotal == 4
