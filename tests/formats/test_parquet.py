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
    assert "--columns" in clknn.attempt(f"graph {write({'id': [1, 2]})} -k 1").stderr
    file = write(as_columns(points) | {"name": ["a"] * 50})
    clknn.refuses(file, 'the column "name" does not hold numbers')
    clknn.has_graph_of(file, points[:, [2, 0]], "--columns Z,x")
    file = write({"a": list(points + 1), "b": list(points)})
    clknn.refuses(file, "choose with --columns")
    clknn.reads_as(f"{file}:b", points)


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
