//! Points read from a file: used where they lie if possible, converted if not.

use std::ops::Deref;

use anyhow::{Context, Result};
use bytemuck::Pod;
use ndarray::{Array2, ArrayView2, Axis, ShapeBuilder, Slice};

use super::columns::Columns;
use super::layout::{Layout, Scalar};
use super::memory::{filled, room_for};
use crate::{PointSource, Points, f16};

/// A whole file, mapped or read.
pub type Bytes = Box<dyn Deref<Target = [u8]> + Send + Sync>;

/// Points in any of the types that the library searches.
pub enum Matrix {
    F16(Store<f16>),
    F32(Store<f32>),
    F64(Store<f64>),
    U8(Store<u8>),
    I8(Store<i8>),
}

/// Where the values of a matrix are kept.
pub enum Store<T> {
    InPlace(Bytes, Layout),
    Owned(Array2<T>),
}

impl Matrix {
    /// The chosen columns of a binary file, or all of them.
    pub(super) fn read(file: Bytes, layout: Layout, columns: Option<&Columns>) -> Result<Self> {
        layout.check_limits()?;
        let matrix = Self::decode(file, layout)?;
        match columns.filter(|_| layout.rows > 0) {
            Some(columns) => matrix.select(Axis(1), &columns.resolve(layout.columns, &[])?),
            None => Ok(matrix),
        }
    }

    fn decode(file: Bytes, layout: Layout) -> Result<Self> {
        match layout.scalar {
            Scalar::F16 => Store::new(file, layout, |b| f16::from_bits(b as u16)).map(Self::F16),
            Scalar::F32 => Store::new(file, layout, |b| f32::from_bits(b as u32)).map(Self::F32),
            Scalar::F64 => Store::new(file, layout, f64::from_bits).map(Self::F64),
            Scalar::U8 => Store::new(file, layout, |bits| bits as u8).map(Self::U8),
            Scalar::I8 => Store::new(file, layout, |bits| bits as i8).map(Self::I8),
            wide => convert(&file, &layout, |bits| wide.value(bits)).map(Self::from),
        }
    }

    pub(super) fn scalar(&self) -> Scalar {
        match self {
            Self::F16(_) => Scalar::F16,
            Self::F32(_) => Scalar::F32,
            Self::F64(_) => Scalar::F64,
            Self::U8(_) => Scalar::U8,
            Self::I8(_) => Scalar::I8,
        }
    }

    pub(super) fn widened(&self) -> Result<Array2<f64>> {
        let (points, shape) = (self.points(), [self.points().rows(), self.points().columns()]);
        let mut values = filled(&shape, 0.0)?;
        for (row, to) in values.chunks_exact_mut(shape[1].max(1)).enumerate() {
            points.widen_row(row, to);
        }
        Ok(Array2::from_shape_vec(shape, values)?)
    }

    /// Drops the rows from this one on, which it must have.
    pub(super) fn truncate(&mut self, rows: usize) {
        match self {
            Self::F16(store) => store.truncate(rows),
            Self::F32(store) => store.truncate(rows),
            Self::F64(store) => store.truncate(rows),
            Self::U8(store) => store.truncate(rows),
            Self::I8(store) => store.truncate(rows),
        }
    }

    /// A copy of some rows or columns, in the order given.
    pub fn select(&self, axis: Axis, chosen: &[usize]) -> Result<Self> {
        match self {
            Self::F16(store) => store.select(axis, chosen).map(Self::F16),
            Self::F32(store) => store.select(axis, chosen).map(Self::F32),
            Self::F64(store) => store.select(axis, chosen).map(Self::F64),
            Self::U8(store) => store.select(axis, chosen).map(Self::U8),
            Self::I8(store) => store.select(axis, chosen).map(Self::I8),
        }
    }
}

impl From<Array2<f32>> for Matrix {
    fn from(array: Array2<f32>) -> Self {
        Self::F32(Store::Owned(array))
    }
}

impl From<Array2<f64>> for Matrix {
    fn from(array: Array2<f64>) -> Self {
        Self::F64(Store::Owned(array))
    }
}

impl PointSource for Matrix {
    fn points(&self) -> Points<'_> {
        match self {
            Self::F16(store) => store.view().into(),
            Self::F32(store) => store.view().into(),
            Self::F64(store) => store.view().into(),
            Self::U8(store) => store.view().into(),
            Self::I8(store) => store.view().into(),
        }
    }
}

impl<T: Pod> Store<T> {
    fn new(file: Bytes, layout: Layout, from_bits: impl Fn(u64) -> T) -> Result<Self> {
        if view_in_place::<T>(&file, &layout).is_some() {
            return Ok(Self::InPlace(file, layout));
        }
        convert(&file, &layout, |bits| Ok(from_bits(bits))).map(Self::Owned)
    }

    pub(super) fn view(&self) -> ArrayView2<'_, T> {
        match self {
            Self::InPlace(file, layout) => view_in_place(file, layout).expect("checked by `new`"),
            Self::Owned(array) => array.view(),
        }
    }

    fn truncate(&mut self, rows: usize) {
        match self {
            Self::InPlace(_, layout) => layout.rows = rows,
            Self::Owned(array) => array.slice_axis_inplace(Axis(0), Slice::from(..rows)),
        }
    }

    fn select(&self, axis: Axis, chosen: &[usize]) -> Result<Self> {
        let view = self.view();
        let mut shape = [view.nrows(), view.ncols()];
        shape[axis.index()] = chosen.len();
        let mut values = room_for(&shape)?;
        if axis == Axis(0) {
            chosen.iter().for_each(|&row| values.extend(view.row(row)));
        } else {
            view.outer_iter().for_each(|row| values.extend(chosen.iter().map(|&at| row[at])));
        }
        Ok(Self::Owned(Array2::from_shape_vec(shape, values)?))
    }
}

fn view_in_place<'a, T: Pod>(file: &'a [u8], layout: &Layout) -> Option<ArrayView2<'a, T>> {
    if size_of::<T>() > 1 && layout.big_endian != cfg!(target_endian = "big") {
        return None;
    }
    let values = bytemuck::try_cast_slice(file.get(layout.offset..)?).ok()?;
    ArrayView2::from_shape((layout.rows, layout.columns).strides(layout.strides), values).ok()
}

fn convert<T>(
    file: &[u8],
    layout: &Layout,
    from_bits: impl Fn(u64) -> Result<T>,
) -> Result<Array2<T>> {
    let Layout { rows, columns, .. } = *layout;
    let mut values = room_for(&[rows, columns])?;
    for row in 0..rows {
        for column in 0..columns {
            let value = from_bits(layout.bits(file, row, column));
            values.push(value.with_context(|| format!("row {row}, column {column}"))?);
        }
    }
    Ok(Array2::from_shape_vec((rows, columns), values)?)
}
