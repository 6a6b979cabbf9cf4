"""Files that hold named arrays: HDF5, .npz and safetensors."""

import json
import struct
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest
from safetensors.numpy import save_file


def hdf5(libver=None, userblock_size=None, **options):
    def write(name, arrays):
        with h5py.File(name, "w", libver=libver, userblock_size=userblock_size) as file:
            for key, array in arrays.items():
                file.create_dataset(key, data=array, **options)

    return write


WRITERS = {
    "plain.hdf5": hdf5(),
    "latest.h5": hdf5("latest", chunks=True),
    "prefixed.h5": hdf5(userblock_size=512),
    "gzip.h5": hdf5(compression="gzip", shuffle=True, fletcher32=True),
    "lzf.h5": hdf5(compression="lzf"),
    "plain.npz": lambda name, arrays: np.savez(name, **arrays),
    "packed.npz": lambda name, arrays: np.savez_compressed(name, **arrays),
    "plain.safetensors": lambda name, arrays: save_file(arrays, name),
}


@pytest.mark.parametrize("file", WRITERS)
class TestEachWriter:
    def test_every_type(self, clknn, points, file):
        for name in ["f2", "f4", ">f4", "f8", "u1", "i1", "i2", "u4", ">i8", "bool"]:
            typed = (points - 50 * ("u" not in name)).astype(name)
            WRITERS[file](file, {"points": typed, "labels": np.arange(50)})
            clknn.reads_as(file, typed)

    def test_one_of_several_arrays(self, clknn, points, file):
        batch = points.reshape(5, 10, 3)
        WRITERS[file](file, {"a": points + 1, "set/b:0": points, "batch": batch, "c": points[0]})
        clknn.reads_as(f"{file}:set/b:0", points)
        clknn.reads_as(f"{file}:a", points[:7] + 1, "--rows 7")
        clknn.reads_as(f"{file}:batch", batch)
        clknn.has_graph_of(f"{file}:set/b:0", points[:, 1:], "--columns 1-2")
        clknn.refuses(file, "FILE:NAME; the file has a [50, 3], batch [5, 10, 3], c [3], set/b:0")
        clknn.refuses(f"{file}:b", 'no array is named "b"')
        clknn.refuses(f"{file}:c", "1-D")

    def test_damage(self, clknn, points, file):
        WRITERS[file](file, {"points": points[:8]})
        clknn.survives_damage(file)


def test_bfloat16(clknn, points):
    """NumPy has no such type, so this writes the file itself."""
    bits = points.astype("<f4").view("<u4") >> 16
    header = json.dumps({"a": {"dtype": "BF16", "shape": [50, 3], "data_offsets": [0, 300]}})
    parts = struct.pack("<Q", len(header)), header.encode(), bits.astype("<u2").tobytes()
    Path("a.safetensors").write_bytes(b"".join(parts))
    clknn.reads_as("a.safetensors", (bits << 16).view("<f4"))


def test_a_small_file_that_unpacks_to_a_huge_one(clknn):
    with h5py.File("huge.h5", "w") as file:
        file.create_dataset("a", (10**9, 100), "f4", chunks=(1000, 100), compression="gzip")
    clknn.refuses("huge.h5", "unpack to more than 256 MiB")
    with (
        zipfile.ZipFile("huge.npz", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("a.npy", "w") as member,
    ):
        np.lib.format.write_array(member, np.broadcast_to(np.uint8(0), (257 << 10, 1024)))
    clknn.refuses("huge.npz", "unpack to more than 256 MiB")


def test_hdf5_with_more_rows_than_it_can_have(clknn, points):
    WRITERS["lzf.h5"]("a.h5", {"points": points})
    sound, damaged = (struct.pack("<4Q", rows, 3, 50, 3) for rows in (50, 5000))
    Path("a.h5").write_bytes(Path("a.h5").read_bytes().replace(sound, damaged))
    clknn.refuses("a.h5", "damaged: its shape is [5000, 3]")


def test_hdf5_with_text_or_a_circle_of_links(clknn, points):
    with h5py.File("a.h5", "w") as file:
        file["points"], file["words"] = points, [["a", "b"]]
    clknn.refuses("a.h5:words", "text, records or the like")
    with h5py.File("a.h5", "a") as file:
        file["circle"] = file
    clknn.reads_as("a.h5:points", points)
    clknn.refuses("a.h5", "give FILE:NAME")


@pytest.mark.parametrize(("metric", "name"), [("euclidean", "euclidean"), ("cosine", "angular")])
def test_h5py_reads_the_truth_as_ann_benchmarks_does(clknn, points, metric, name):
    np.save("points.npy", points.astype(np.uint8))
    np.save("queries.npy", points[:4])
    outputs = "--truth t.hdf5 --indices i.npy --distances d.npy"
    clknn.run(f"search points.npy queries.npy -k 5 --metric {metric} {outputs}")
    expected = {
        "train": np.load("points.npy").astype(np.float32),
        "test": points[:4],
        "neighbors": np.load("i.npy"),
        "distances": np.load("d.npy"),
    }
    with h5py.File("t.hdf5") as file:
        attributes = {"type": "dense", "distance": name, "dimension": 3, "point_type": "float"}
        assert dict(file.attrs) == attributes
        for key, array in expected.items():
            np.testing.assert_array_equal(file[key][:], array, strict=True)
