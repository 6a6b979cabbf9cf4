//! Writes a data set as ann-benchmarks reads it: the points, the queries and their neighbours.

use std::io::Write;

use anyhow::{Context, Result, bail};
use hdf5_pure::{AttrValue, FileBuilder, make_f32_type, make_f64_type, make_i64_type};
use ndarray::ArrayView2;

use crate::formats::layout::Scalar;
use crate::formats::matrix::Matrix;
use crate::formats::memory::{bytes_of, check_memory, filled, room_for};
use crate::{Metric, NO_MATCH, PointSource};

/// The harness measures distances itself and compares them with the file's, so they must agree.
pub fn distance_name(metric: Metric) -> Result<&'static str> {
    match metric {
        Metric::Euclidean => Ok("euclidean"),
        Metric::Cosine => Ok("angular"),
        _ => bail!("ann-benchmarks measures only euclidean and cosine as clknn does; use .bin"),
    }
}

pub fn write(
    out: &mut impl Write,
    [points, queries]: [&Matrix; 2],
    (indices, distances): (ArrayView2<usize>, ArrayView2<f64>),
    metric: Metric,
) -> Result<()> {
    let mut file = FileBuilder::new();
    let distance = distance_name(metric)?;
    for (name, text) in [("type", "dense"), ("distance", distance), ("point_type", "float")] {
        // Of the kinds of string, h5py gives only this one as `str`.
        file.set_attr(name, AttrValue::VarLenString(text.into()));
    }
    file.set_attr("dimension", AttrValue::I64(points.points().columns() as i64));
    add_points(&mut file, "train", points)?;
    add_points(&mut file, "test", queries)?;

    let shape = [indices.nrows() as u64, indices.ncols() as u64];
    let signed = |&index: &usize| if index == NO_MATCH { -1 } else { index as i64 };
    let mut add = |name, datatype, words: &mut dyn Iterator<Item = [u8; 8]>| {
        let mut bytes = room_for(&[indices.len(), size_of::<u64>()])?;
        bytes.extend(words.flatten());
        let dataset = file.create_dataset(name);
        dataset.with_raw_data(datatype, bytes, indices.len() as u64).with_shape(&shape);
        anyhow::Ok(())
    };
    add("neighbors", make_i64_type(), &mut indices.iter().map(signed).map(i64::to_le_bytes))?;
    add("distances", make_f64_type(), &mut distances.iter().map(|own| own.to_le_bytes()))?;
    Ok(file.finish_to(out)?)
}

/// The size of the copy that is made of these rows, if there is room for it.
pub fn stored_bytes(matrix: &Matrix) -> Result<usize> {
    let shape = [matrix.points().rows() as u64, matrix.points().columns() as u64];
    let length = bytes_of(&shape, matrix.scalar().size().max(size_of::<f32>()));
    check_memory(length).context("an .hdf5 file holds the points too, and a .bin file does not")?;
    Ok(length.try_into()?)
}

/// Narrow types become f32, since the harness would subtract and sum in the type that it is given.
fn add_points(file: &mut FileBuilder, name: &str, matrix: &Matrix) -> Result<()> {
    let (points, is_f64) = (matrix.points(), matrix.scalar() == Scalar::F64);
    let shape = [points.rows() as u64, points.columns() as u64];
    let (mut bytes, mut values) =
        (room_for(&[stored_bytes(matrix)?])?, filled(&[points.columns()], 0.0)?);
    for row in 0..points.rows() {
        points.widen_row(row, &mut values);
        match is_f64 {
            true => bytes.extend(values.iter().flat_map(|value| value.to_le_bytes())),
            false => bytes.extend(values.iter().flat_map(|&value| (value as f32).to_le_bytes())),
        }
    }
    let datatype = if is_f64 { make_f64_type() } else { make_f32_type() };
    file.create_dataset(name)
        .with_raw_data(datatype, bytes, shape[0] * shape[1])
        .with_shape(&shape);
    Ok(())
}
