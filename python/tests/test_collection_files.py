"""A collection that lives in its file, and the other writers and readers of that."""

import gc
import json
import pickle
import struct
import zlib

import numpy as np
import pandas as pd
import pytest
from support import assert_same, grid, run_python

from clknn import Collection


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setenv("CLKNN_DEVICE", "host")
    monkeypatch.setenv("COLLECTION", str(tmp_path / "a.clknn"))
    return tmp_path / "a.clknn"


def names_beside(path):
    return sorted(each.name for each in path.parent.iterdir())


def test_open_makes_a_file_and_later_holds_it_to_what_is_given(path):
    with pytest.raises(FileNotFoundError, match="needs its dimensions"):
        Collection.open(path)
    Collection.open(path, 2, dtype="i1", metric="dot").close()
    for wrong in ({"dimensions": 3}, {"dtype": "f4"}, {"metric": "cosine"}):
        with pytest.raises(ValueError, match="and not"):
            Collection.open(path, **wrong)
    with Collection.open(path) as collection:
        assert (collection.dimensions, collection.dtype, collection.metric) == (2, "i1", "dot")
    assert names_beside(path) == ["a.clknn"]


def test_readers_have_the_changes_so_far_and_cannot_make_any(random, path):
    points = grid(random, 400, 3)
    with Collection.open(path, 3) as writer:
        writer.add(points[:300])
    with Collection.open(path) as writer:
        writer.upsert(points[300:], range(250, 350))
        writer.remove(range(0, 350, 3))
        mapped, expected = Collection.open(path, read_only=True), writer.search(points, 5)
        readers = [mapped, Collection.load(path), pickle.loads(pickle.dumps(writer))]
        writer.remove(writer.ids())
    for reader in readers:
        assert_same(reader.search(points, 5), expected)
    with pytest.raises(ValueError, match="read-only"):
        mapped.remove([1])


def test_a_second_writer_is_refused_until_the_first_is_collected(path):
    first = Collection.open(path, 1)
    first.add([[1]])
    for rival in (Collection.open, first.save, lambda to: Collection(1).save(to, overwrite=True)):
        with pytest.raises(BlockingIOError, match=path.name):
            rival(path)
    first = None
    gc.collect()
    assert names_beside(path) == ["a.clknn"]
    assert Collection.open(path).add([[2]]).tolist() == [1]


def test_a_save_undoes_another_only_when_it_is_told_to(path):
    Collection(1).save(path)
    one, other = Collection.load(path), Collection.load(path)
    one.add([[1]])
    one.save(path)
    with pytest.raises(FileExistsError, match="overwrite=True"):
        other.save(path)
    assert len(Collection.load(path)) == 1
    other.save(path, overwrite=True)
    assert len(Collection.load(path)) == 0


def test_a_writer_that_dies_leaves_its_changes_and_no_lock_though_its_child_lives(path):
    script = """
        import os, signal, clknn
        path, (done, living) = os.environ["COLLECTION"], os.pipe()
        if (writer := os.fork()) == 0:
            collection = clknn.Collection.open(path, 1)
            collection.remove(collection.add([[1], [2], [3]])[2])
            started, starting = os.pipe()
            if os.fork() == 0:
                os.write(starting, b".")
                os.close(living)
                os.read(done, 1)
                os._exit(0)
            os.read(started, 1)
            os.kill(os.getpid(), signal.SIGKILL)
        os.waitpid(writer, 0)
        with clknn.Collection.open(path) as collection:
            print(list(collection), collection.add([[4]]))
    """
    assert run_python(script).stdout == "[0, 1] [3]\n"
    assert names_beside(path) == ["a.clknn"]


def test_a_change_that_the_disk_has_no_room_for_changes_nothing(path):
    script = """
        import errno, os, resource, numpy, clknn
        path = os.environ["COLLECTION"]
        collection = clknn.Collection.open(path, 100)
        collection.add(numpy.zeros((1, 100)))
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
        try:
            collection.add(numpy.zeros((5000, 100)))
        except OSError as error:
            print(errno.errorcode[error.errno], len(collection), len(clknn.Collection.load(path)))
        print(collection.add(numpy.zeros((1, 100))), flush=True)
        os._exit(0)
    """
    assert run_python(script).stdout == "EFBIG 1 1\n[1]\n"
    assert list(Collection.load(path)) == [0, 1]


def test_the_log_is_as_the_manual_describes_it(path):
    with Collection.open(path, 2, dtype="u1") as collection:
        collection.add(pd.DataFrame(np.uint8([[5, 6]]), columns=["x", "y"]), [7], [-3])
        collection.remove([7, 99])
        file, log = path.read_bytes(), path.with_name("a.clknn-wal").read_bytes()

    mark, names = log[16:24], json.dumps(["x", "y"], separators=(",", ":")).encode()
    summed = struct.pack("<8sQ8sQ4s", b"clknnlog", 1, mark, len(file), file[-4:])
    expected = summed + struct.pack("<I", zlib.crc32(summed))
    added = struct.pack("<5Qq2B", 8, 0, 1, len(names), 7, -3, 5, 6) + names
    for entry in (added + bytes(-len(added) % 8), struct.pack("<5Q", 8, 1, 0, 0, 7)):
        record = mark + struct.pack("<Q", len(entry)) + entry
        summed += record
        expected += record + struct.pack("<Q", zlib.crc32(summed))
    assert log == expected.ljust(len(log), b"\0")
