"""What pandas, Polars and NumPy write by default."""

import numpy as np
import pandas as pd
import polars as pl
import pytest


@pytest.fixture
def frame(points):
    return pd.DataFrame(points, columns=list("xyz"))


def test_an_index_in_parquet_is_no_coordinate(clknn, frame, points):
    stations = pd.Index(np.arange(50) ** 2, name="station")
    for index in [frame.index, stations, stations.rename(None), [stations, stations.astype(str)]]:
        frame.set_index(index).to_parquet("a.parquet")
        clknn.reads_as("a.parquet", points)
    frame.set_index("z").to_parquet("a.parquet")
    clknn.reads_as("a.parquet", points[:, :2])
    clknn.reads_as("a.parquet:x,y,z", points)


def test_text_of_pandas(clknn, frame, points):
    for options in [{}, {"sep": "\t"}, {"sep": ";", "decimal": ","}, {"header": False}]:
        frame.to_csv("a.csv", index=False, **options)
        clknn.reads_as("a.csv", points)
        frame.to_csv("a.csv", **options)
        clknn.refuses("a.csv", "--columns")
    frame.to_csv("a.csv", index_label=False)
    clknn.refuses("a.csv", "--header yes")
    clknn.reads_as("a.csv", points, "--header yes")


@pytest.mark.parametrize("width", [1, 2, 3])
def test_columns_that_pandas_numbers(clknn, points, width):
    pd.DataFrame(points[:, :width]).to_csv("a.csv", index=False)
    clknn.refuses("a.csv", "--header yes")
    clknn.reads_as("a.csv", points[:, :width], "--header yes")


@pytest.mark.parametrize("width", [1, 3])
def test_rows_of_nulls_keep_their_numbers(clknn, points, width):
    points = points[:, :width].copy()
    points[[0, 7, 49]] = np.nan
    frame = pd.DataFrame(points, columns=list("xyz"[:width]))
    frame.to_csv("pandas.csv", index=False)
    pl.from_pandas(frame).write_csv("polars.csv")
    pl.from_pandas(frame).write_parquet("polars.parquet")
    np.savetxt("numpy.txt", points, header=" ".join(frame))
    for file in ["pandas.csv", "polars.csv", "polars.parquet", "numpy.txt"]:
        clknn.reads_as(file, points, npy_flags="--skip-invalid --pad")


def test_polars(clknn, points):
    pl.DataFrame({"v": points}).with_row_index().write_parquet("a.parquet")
    clknn.reads_as("a.parquet", points)
    pl.DataFrame(points).with_row_index().write_csv("a.csv")
    clknn.refuses("a.csv", "(index) may be a coordinate")
