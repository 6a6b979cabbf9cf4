"""LAS, LAZ and PCD."""

from pathlib import Path

import laspy
import numpy as np
import pytest
from pypcd4 import Encoding, PointCloud

KINDS = [("1.2", 3), ("1.4", 7), ("1.5", 6)]
SCANS = [(file, *kind) for file in ("a.las", "a.laz") for kind in KINDS]
ENCODINGS = [Encoding.ASCII, Encoding.BINARY, Encoding.BINARY_COMPRESSED]


def write_scan(file, version, point_format, count, extra=()):
    """Millimetres this far from the origin are lost in float32."""
    header = laspy.LasHeader(version=version, point_format=point_format)
    header.scales, header.offsets = [0.001] * 3, [640_000, 4_850_000, 0]
    header.add_extra_dims([laspy.ExtraBytesParams(name, "f4") for name in extra])
    scan = laspy.LasData(header)
    scan.x, scan.y, scan.z = (np.random.default_rng(0).random((count, 3)) * 99 + header.offsets).T
    scan.intensity = np.arange(count)
    scan.write(file)
    return laspy.read(file).xyz


@pytest.mark.parametrize(("file", "version", "point_format"), SCANS)
def test_las(clknn, file, version, point_format):
    points = write_scan(file, version, point_format, 5000)
    clknn.reads_as(file, points)
    clknn.reads_as(file, points[:9], "--rows 9")
    clknn.has_graph_of(file, np.c_[points[:, 2], np.arange(5000)], "--columns z,intensity")
    write_scan(file, version, point_format, 20)
    clknn.survives_damage(file)


@pytest.mark.parametrize("point_format", range(6, 11))
def test_the_layers_of_laz_must_fit_the_file(clknn, point_format):
    """More than 50,000 points make a second chunk."""
    points = write_scan("a.laz", "1.4", point_format, 50_003, extra=["height"])
    clknn.reads_as("a.laz", points[:9], "--rows 9")
    header, damaged = laspy.read("a.laz").header, bytearray(Path("a.laz").read_bytes())
    first_layer = header.offset_to_point_data + 8 + header.point_format.size + 4
    damaged[first_layer : first_layer + 4] = b"\xff" * 4
    Path("a.laz").write_bytes(damaged)
    clknn.refuses("a.laz", "run past its end")


def write_pcd(points, encoding, kind=np.float32):
    columns = [np.arange(len(points), dtype=np.uint16), *points.T.astype(kind)]
    cloud = PointCloud.from_points(columns, ("ring", "x", "y", "z"), (np.uint16, kind, kind, kind))
    cloud.save("a.pcd", encoding)
    assert f"DATA {encoding.value}\n".encode() in Path("a.pcd").read_bytes()
    return "a.pcd"


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_pcd(clknn, points, encoding):
    # Such values compress, and the writer's text keeps all their digits.
    points = np.round(points * 4) / 4
    for kind in np.float32, np.float64:
        clknn.reads_as(write_pcd(points, encoding, kind), points)
    clknn.has_graph_of("a.pcd", np.c_[np.arange(50), points[:, 1]], "--columns ring,y")
    points[4] = np.nan
    clknn.refuses(write_pcd(points, encoding), "--skip-invalid")
    clknn.reads_as("a.pcd", points, npy_flags="--skip-invalid --pad")
    clknn.survives_damage(write_pcd(points[5:], encoding))


def test_pcd_text_must_have_as_many_points_as_it_says(clknn, points):
    text = Path(write_pcd(points, Encoding.ASCII)).read_text()
    for count, cause in [(49, "are more"), (51, "there are 50"), (10**9, "unpack to more")]:
        Path("a.pcd").write_text(text.replace("POINTS 50", f"POINTS {count}"))
        clknn.refuses("a.pcd", cause)


def write_pcd_by_hand(fields, body, encoding):
    names, sizes, kinds, counts = (" ".join(map(str, own)) for own in zip(*fields, strict=True))
    header = f"# J\xfcrg\nVERSION .7\nFIELDS {names}\nSIZE {sizes}\nTYPE {kinds}\nCOUNT {counts}\n"
    header += f"WIDTH 50\nHEIGHT 1\nPOINTS 50\nDATA {encoding}\n"
    Path("a.pcd").write_bytes(header.encode("latin-1") + body)
    return "a.pcd"


def test_pcd_with_padding_and_a_descriptor_of_bytes(clknn, points):
    """PCL pads so, and no writer for Python does."""
    records = np.zeros(50, [("x", "<f4"), ("_", "V4"), ("y", "<f4"), ("z", "<f4"), ("d", "u1", 3)])
    records["x"], records["y"], records["z"], records["d"] = *points.T, points
    x, y, z = ((name, 4, "F", 1) for name in "xyz")
    file = write_pcd_by_hand(
        [x, ("_", 1, "U", 4), y, z, ("d", 1, "U", 3)], records.tobytes(), "binary"
    )
    clknn.reads_as(file, points.astype("f4"))
    clknn.reads_as(f"{file}:d", points.astype("u1"), npy_flags="--metric hamming")


def test_pcd_with_a_colour_that_is_not_of_its_type(clknn, points):
    lines = "".join(f"4.2108e+06 {x} {y} {z}\n" for x, y, z in points)
    fields = [("rgb", 4, "U", 1), *((name, 8, "F", 1) for name in "xyz")]
    clknn.reads_as(write_pcd_by_hand(fields, lines.encode(), "ascii"), points)
