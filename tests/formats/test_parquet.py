from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest


def write(columns, **options):
    pq.write_table(pa.table(columns), "a.parquet", **options)
    return "a.parquet"


def as_columns(points):
    return dict(zip("xyz", points.T, strict=True))


@pytest.mark.parametrize("compression", ["none", "snappy", "gzip", "zstd", "lz4"])
@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_columns_and_lists_in_many_groups_and_pages(clknn, compression, version):
    points = np.random.default_rng(0).normal(size=(2500, 3)).astype(np.float32)
    options = {"compression": compression, "data_page_version": version, "data_page_size": 512}
    clknn.reads_as(write(as_columns(points), row_group_size=1100, **options), points)
    lists = {"id": range(2500), "text": ["a"] * 2500, "vector": list(points)}
    clknn.reads_as(write(lists, row_group_size=1100, **options), points)
    clknn.reads_as("a.parquet", points[:1200], "--rows 1200")


@pytest.mark.parametrize(
    "name", ["f2", "f4", "f8", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "?"]
)
def test_every_type(clknn, points, name):
    typed = (points - 50 * ("u" not in name)).astype(name)
    if name[0] == "u":
        typed[0, 0] = 1 << (8 * typed.itemsize - 1)
    clknn.reads_as(write(as_columns(typed)), typed)
    clknn.reads_as(write({"v": pa.FixedSizeListArray.from_arrays(typed.ravel(), 3)}), typed)


def test_bytes_stay_bits_and_required_columns_are_read(clknn, points):
    bits = points.astype(np.uint8)
    clknn.reads_as(write({"v": list(bits)}), bits, npy_flags="--metric hamming")
    schema = pa.schema([pa.field(name, pa.float64(), nullable=False) for name in "xyz"])
    clknn.reads_as(write(pa.table(as_columns(points), schema)), points)


def test_choosing_columns(clknn, points):
    clknn.reads_as(write(as_columns(points) | {"__index_level_0__": range(50)}), points)
    clknn.refuses(write(as_columns(points) | {"id": range(50)}), '"id" may be a coordinate')
    clknn.refuses(write({"n": range(50)} | as_columns(points)), '"n" may be a coordinate')
    file = write(as_columns(points) | {"name": ["a"] * 50})
    clknn.refuses(file, 'the column "name" does not hold numbers')
    clknn.has_graph_of(file, points[:, [2, 0]], "--columns Z,x")
    file = write({"a": list(points + 1), "b": list(points)})
    clknn.refuses(file, "choose with --columns")
    clknn.reads_as(f"{file}:b", points)


@pytest.mark.parametrize(
    "tags",
    [
        pa.array([[7]] * 50),
        pa.array([[(1, 7.0)]] * 50, pa.map_(pa.int32(), pa.float64())),
        pa.array([[("a", 7.0)]] * 50, pa.map_(pa.string(), pa.float64())),
        pa.array([[{"weight": 7.0}]] * 50),
        pa.array([[{"name": "a", "weight": 7.0}]] * 50),
    ],
)
def test_tags_beside_the_coordinates_are_not_searched(clknn, points, tags):
    clknn.refuses(write(as_columns(points) | {"tags": tags}), "--columns")
    clknn.reads_as("a.parquet:x,y,z", points)
    clknn.reads_as(write({"year": range(50), "embedding": list(points), "": range(50)}), points)
    if not pa.types.is_list(tags.type) or pa.types.is_struct(tags.type.value_type):
        clknn.reads_as(write({"v": list(points), "tags": tags}), points)


@pytest.mark.parametrize(
    ("kind", "as_integer"),
    [
        (pa.decimal128(9, 4), True),
        (pa.decimal128(18, 4), True),
        (pa.decimal128(38, 18), False),
        (pa.decimal256(60, 4), False),
    ],
)
def test_decimals_are_rounded_as_text_is(clknn, points, kind, as_integer):
    text = np.char.mod("%.4f", points - 50)
    columns = {k: pa.array(map(Decimal, v.tolist()), kind) for k, v in as_columns(text).items()}
    clknn.reads_as(write(columns, store_decimal_as_integer=as_integer), text.astype(float))


def test_a_flipped_bit_fails_its_checksum(clknn, points):
    options = {"compression": "none", "use_dictionary": False, "write_statistics": False}
    clknn.reads_as(write(as_columns(points), write_page_checksum=True, **options), points)
    file = bytearray(Path("a.parquet").read_bytes())
    file[file.index(points[9, 1].tobytes()) + 6] ^= 1
    Path("a.parquet").write_bytes(file)
    clknn.refuses("a.parquet", "checksum")


@pytest.mark.parametrize("metric", ["hamming", "cosine"])
def test_nulls_among_bytes_are_holes(clknn, points, metric):
    rows = points.astype(np.uint8).tolist()
    np.save("whole.npy", points.astype(np.uint8))
    np.save("mask.npy", ~np.isin(np.arange(50), [0, 7]))
    rows[0], rows[7][1] = None, None
    clknn.refuses(write({"v": pa.array(rows, pa.list_(pa.uint8()))}), "--skip-invalid")
    flags = f"-k 49 --metric {metric}"
    lines = clknn.run(f"graph whole.npy {flags} --mask mask.npy").splitlines()
    expected = [line for line in lines if not line.startswith(("0,", "7,"))]
    assert clknn.run(f"graph a.parquet {flags} --skip-invalid").splitlines() == expected
    pairs = clknn.run(
        f"radius a.parquet a.parquet a.parquet -r inf --count --skip-invalid --metric {metric}"
    )
    assert pairs.splitlines()[1:3] == ["0,0", "1,96"]
    pairs = clknn.run(f"radius a.parquet -r inf --pairs --skip-invalid --metric {metric}")
    assert len(pairs.splitlines()) == 1 + 48 * 47 // 2


@pytest.mark.parametrize("tenants", [[2**60, 2**60 + 1], ["7", "007"], [True, False]])
def test_a_column_of_labels(clknn, points, tenants):
    np.save("points.npy", points)
    np.save("tenants.npy", np.arange(50) % 2)
    expected = clknn.run("graph points.npy -k 3 --point-labels tenants.npy")
    file = write(as_columns(points) | {"tenant": tenants * 25})
    assert clknn.run(f"graph {file} -k 3 --point-labels {file}:tenant") == expected
    write({"tenant": [*tenants * 24, tenants[0], None]})
    done = clknn.attempt(f"graph points.npy -k 3 --point-labels {file}:tenant")
    assert (done.returncode, "row 49: the value is missing" in done.stderr) == (1, True)


@pytest.mark.parametrize("width", [3, 3000])
def test_little_memory(clknn, width):
    many = np.random.default_rng(0).random((600_000 // width, width))
    np.save("queries.npy", many[:3])
    write({"v": pa.FixedSizeListArray.from_arrays(many.ravel(), width)}, compression="zstd")
    clknn.survives_caps("search a.parquet queries.npy -k 2")


def test_nulls_are_missing_values(clknn, points):
    rows = points.tolist()
    rows[0], rows[7][1] = None, None
    points[0] = points[7, 1] = np.nan
    clknn.refuses(write({"v": rows}), "--skip-invalid")
    clknn.reads_as("a.parquet", points, npy_flags="--skip-invalid --pad")


def test_what_is_refused(clknn):
    clknn.refuses(write({"v": [[1.0, 2.0], [3.0]]}), "row 1 has 1 values, but the first has 2")
    clknn.refuses(write({"x": [0, 2**53 + 1]}), "cannot hold the integer")
    clknn.refuses(write({"t": pa.array([1, 2], pa.timestamp("ns"))}), "does not hold numbers")
    clknn.refuses(write({"x": [1.0, 2.0]}, compression="brotli"), "brotli")
    zeros = pa.chunked_array([np.zeros(1 << 20)] * 33)
    clknn.refuses(write({"x": zeros}), "unpack to more than 256 MiB")


@pytest.mark.parametrize("compression", ["none", "snappy", "zstd"])
def test_damage(clknn, points, compression):
    file = write({"v": list(points[:8])}, compression=compression, store_schema=False)
    clknn.survives_damage(file)
