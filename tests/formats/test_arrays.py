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
    "latest_gzip.h5": hdf5("latest", compression="gzip"),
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

    def test_an_array_for_each_coordinate(self, clknn, points, file):
        axes = {name: points[:, at].copy() for at, name in enumerate("xyz")}
        WRITERS[file](file, axes | {"tenant": np.arange(50) % 2, "w": np.ones(7)})
        clknn.reads_as(file, points)
        clknn.has_graph_of(file, points[:, [2, 0]], "--columns z,x")
        np.save("expected.npy", points)
        np.save("tenant.npy", np.arange(50) % 2)
        expected = clknn.run("graph expected.npy -k 3 --point-labels tenant.npy")
        assert clknn.run(f"graph {file} -k 3 --point-labels {file}:tenant") == expected
        clknn.refuses(file, '"x" has 50 values, but "w" has 7', "--columns x,w")
        WRITERS[file](file, axes | {"colours": points + 1})
        clknn.refuses(file, "give FILE:colours or --columns x,y,z")
        WRITERS[file](file, {f"scan/{name}": axis for name, axis in axes.items()})
        clknn.reads_as(f"{file}:scan", points)

    def test_little_memory(self, clknn, file):
        many = np.random.default_rng(0).integers(0, 99, (200_000, 3), np.int32)
        WRITERS[file](file, {"points": many})
        np.save("queries.npy", many[:3])
        clknn.survives_caps(f"search {file} queries.npy -k 2")

    def test_damage(self, clknn, points, file):
        WRITERS[file](file, {"points": points[:8]})
        clknn.survives_damage(file)


@pytest.mark.parametrize("file", ["a.npy", "plain.npz", "plain.hdf5", "gzip.h5"])
@pytest.mark.parametrize("is_aligned", [False, True])
def test_named_fields(clknn, points, file, is_aligned):
    fields = [("tag", "S3"), ("Z", ">f8"), ("ring", "u1"), ("X", "<f8"), ("Y", "<f8")]
    records = np.zeros(50, np.dtype([*fields, ("normal", "<i2", (3,))], align=is_aligned))
    records["X"], records["Y"], records["Z"], records["normal"] = *points.T, points
    write = WRITERS.get(file, lambda name, arrays: np.save(name, arrays["points"]))
    write(file, {"points": records, "labels": np.arange(50)})
    clknn.reads_as(file, points)
    clknn.reads_as(file, points[:7], "--rows 7")
    clknn.has_graph_of(file, points.astype("i2"), "--columns normal")
    clknn.refuses(file, 'the field "tag" does not hold numbers', "--columns tag,x")
    clknn.survives_damage(file)


@pytest.mark.parametrize("libver", [None, "latest"])
def test_hdf5_with_links_and_unlimited_axes(clknn, points, libver):
    with h5py.File("a.h5", "w", libver=libver) as file:
        file.create_dataset("set/points", data=points, maxshape=(None, None), chunks=(7, 2))
        file["alias"], file["nowhere"] = h5py.SoftLink("/set/points"), h5py.SoftLink("/gone")
        file["outside"] = h5py.ExternalLink("b.h5", "/points")
    for name in ["a.h5", "a.h5:alias", "a.h5:set/points"]:
        clknn.reads_as(name, points)
    clknn.refuses("a.h5:outside", "numpy.save")


@pytest.mark.parametrize("maxshape", [None, (None, 3), (None, None)])
@pytest.mark.parametrize("chunks", [(50, 3), (7, 2), (1, 1)])
def test_each_index_of_chunks_in_the_latest_layout(clknn, points, maxshape, chunks):
    filters = {"compression": "gzip", "shuffle": True, "fletcher32": True}
    hdf5("latest", maxshape=maxshape, chunks=chunks, **filters)("a.h5", {"points": points})
    clknn.reads_as("a.h5", points)


def test_lzf_in_the_latest_layout_says_how_to_convert_it(clknn):
    hdf5("latest", compression="lzf")("a.h5", {"points": np.ones((500, 3))})
    clknn.refuses("a.h5", "numpy.save")


def test_hdf5_with_a_chunk_larger_than_the_file(clknn, points):
    hdf5(compression="gzip", chunks=(10, 3))("a.h5", {"points": points})
    with h5py.File("a.h5") as file:
        size = file["points"].id.get_chunk_info(0).size
    sound, damaged = (struct.pack("<II", length, 0) + bytes(24) for length in (size, 0xF0000000))
    Path("a.h5").write_bytes(Path("a.h5").read_bytes().replace(sound, damaged))
    done = clknn.attempt("graph a.h5 -k 1", cap_kib=1 << 20)
    assert (done.returncode, done.stderr[:12]) == (1, "error: a.h5:")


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
    clknn.refuses("a.h5:words", "holds text")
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
