//! Views of the caller's points, whatever their type and strides.

use std::convert::identity;
use std::ops::Range;
use std::sync::Arc;

use half::{bf16, f16};
use ndarray::{Array2, ArrayBase, ArrayView1, ArrayView2, Axis, Ix2, Slice, ViewRepr};

/// The most points that an index holds, and the most queries in a call.
pub const MAX_POINTS: usize = u32::MAX as usize - 1;

/// The most coordinates that a point has.
pub const MAX_DIMENSIONS: usize = 1 << 24;

/// A type of coordinate: `f32`, `f64`, [`f16`](struct@f16), `u8` or `i8`.
pub trait Element: sealed::Coordinate {}

pub(crate) mod sealed {
    use super::{ArrayView2, Points};

    pub trait Coordinate: bytemuck::Pod + Into<f64> + Send + Sync {
        fn erase(view: ArrayView2<'_, Self>) -> Points<'_>;
        fn finite(self) -> bool;
        /// The same value as `into` gives, in a way that vectorises.
        fn widened(self) -> f64;
    }
}
use sealed::Coordinate;

use super::error::{Error, Result};
use super::instructions::vectorised;
use crate::system::parallel;
use crate::system::prefer_huge_pages;

/// An element type, for rows whose bytes are on a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ElementType {
    F32,
    F64,
    F16,
    U8,
    I8,
    /// Only a caller's tensor has it. On the host, its values are f32.
    Bf16,
}

impl ElementType {
    pub fn opencl_name(self) -> &'static str {
        match self {
            Self::F32 => "float",
            Self::F64 => "double",
            Self::F16 => "half",
            Self::U8 => "uchar",
            Self::I8 => "char",
            Self::Bf16 => "bfloat",
        }
    }

    pub fn bytes(self) -> usize {
        match self {
            Self::F64 => 8,
            Self::F32 => 4,
            Self::F16 | Self::Bf16 => 2,
            Self::U8 | Self::I8 => 1,
        }
    }

    /// New rows of this type, whose bytes `fill` writes.
    pub fn rows_from(
        self,
        shape: (usize, usize),
        fill: impl FnOnce(&mut [u8]) -> Result<()>,
    ) -> Result<Arc<dyn PointSource>> {
        fn filled<T: Element>(
            (rows, columns): (usize, usize),
            fill: impl FnOnce(&mut [u8]) -> Result<()>,
        ) -> Result<Arc<dyn PointSource>> {
            let mut values = zeroed::<T>(rows, columns)?;
            fill(bytemuck::cast_slice_mut(values.as_slice_mut().unwrap_or_default()))?;
            Ok(Arc::new(values))
        }
        match self {
            Self::F32 => filled::<f32>(shape, fill),
            Self::F64 => filled::<f64>(shape, fill),
            Self::F16 => filled::<f16>(shape, fill),
            Self::U8 => filled::<u8>(shape, fill),
            Self::I8 => filled::<i8>(shape, fill),
            Self::Bf16 => filled::<f32>(shape, |bytes| {
                fill(&mut bytes[..shape.0 * shape.1 * 2])?;
                // From the end, so that no value is overwritten before it is read.
                for at in (0..bytes.len() / 4).rev() {
                    let value = bf16::from_ne_bytes([bytes[2 * at], bytes[2 * at + 1]]).to_f32();
                    bytes[4 * at..][..4].copy_from_slice(&value.to_ne_bytes());
                }
                Ok(())
            }),
        }
    }
}

/// `ArrayView2` names its element through a trait, which would keep `'a` from shortening.
type Covariant<'a, T> = ArrayBase<ViewRepr<&'a T>, Ix2, T>;

#[derive(Clone, Copy, Debug)]
pub(crate) enum View<'a> {
    F32(Covariant<'a, f32>),
    F64(Covariant<'a, f64>),
    F16(Covariant<'a, f16>),
    U8(Covariant<'a, u8>),
    I8(Covariant<'a, i8>),
}

macro_rules! elements {
    ($($type:ty, $variant:ident, $finite:expr, $widened:expr;)*) => {$(
        impl Element for $type {}
        impl Coordinate for $type {
            fn erase(view: ArrayView2<'_, Self>) -> Points<'_> {
                Points(View::$variant(view))
            }
            #[inline]
            fn finite(self) -> bool {
                $finite(self)
            }
            #[inline(always)]
            fn widened(self) -> f64 {
                $widened(self).into()
            }
        }
    )*};
}

elements! {
    f32, F32, f32::is_finite, identity;
    f64, F64, f64::is_finite, identity;
    f16, F16, f16::is_finite, half_to_float;
    u8, U8, |_| true, identity;
    i8, I8, |_| true, identity;
}

/// The `half` crate's own conversion makes a call for every few values.
#[inline(always)]
pub(crate) fn half_to_float(value: f16) -> f32 {
    let bits = u32::from(value.to_bits());
    let (sign, size) = ((bits & 0x8000) << 16, bits & 0x7fff);
    let subnormal = (size.cast_signed() as f32 / 16_777_216.0).to_bits();
    let normal = (size << 13) + if size < 0x7c00 { 112 << 23 } else { 224 << 23 };
    f32::from_bits(sign | if size < 0x400 { subnormal } else { normal })
}

/// Evaluates `$body` with `$view` bound to the typed view inside `$points`.
macro_rules! typed {
    ($points:expr, $view:ident => $body:expr) => {
        match $points.0 {
            View::F32($view) => $body,
            View::F64($view) => $body,
            View::F16($view) => $body,
            View::U8($view) => $body,
            View::I8($view) => $body,
        }
    };
}

/// Borrowed points, one to a row, of any [`Element`] type and any strides.
///
/// Functions take `impl Into<Points>`, so an [`ArrayView2`], a `&`[`Array2`] or a slice of arrays such
/// as `&[[f32; 3]]` can be passed as it is. [`from_slice`](Self::from_slice) takes a flat slice.
#[derive(Clone, Copy, Debug)]
pub struct Points<'a>(pub(crate) View<'a>);

impl<'a, T: Element> From<ArrayView2<'a, T>> for Points<'a> {
    fn from(view: ArrayView2<'a, T>) -> Self {
        T::erase(view)
    }
}

impl<'a, T: Element> From<&'a Array2<T>> for Points<'a> {
    fn from(array: &'a Array2<T>) -> Self {
        T::erase(array.view())
    }
}

impl<'a, T: Element, const COLUMNS: usize> From<&'a [[T; COLUMNS]]> for Points<'a> {
    fn from(rows: &'a [[T; COLUMNS]]) -> Self {
        let view = ArrayView2::from_shape((rows.len(), COLUMNS), rows.as_flattened());
        // Only rows of no values can be too many for a view, and those are refused wherever they go.
        T::erase(view.unwrap_or_else(|_| ArrayView2::from(&[[]])))
    }
}

impl<'a, T: Element, const COLUMNS: usize> From<&'a Vec<[T; COLUMNS]>> for Points<'a> {
    fn from(rows: &'a Vec<[T; COLUMNS]>) -> Self {
        rows.as_slice().into()
    }
}

impl<'a, T: Element, const COLUMNS: usize, const ROWS: usize> From<&'a [[T; COLUMNS]; ROWS]>
    for Points<'a>
{
    fn from(rows: &'a [[T; COLUMNS]; ROWS]) -> Self {
        rows.as_slice().into()
    }
}

/// Points that an index may keep reading, such as a memory-mapped file.
///
/// See [`Engine::index_shared`](crate::Engine::index_shared).
pub trait PointSource: Send + Sync + 'static {
    /// The points, which must be the same at every call.
    fn points(&self) -> Points<'_>;
}

impl<T: Element> PointSource for Array2<T> {
    fn points(&self) -> Points<'_> {
        self.into()
    }
}

impl<'a> Points<'a> {
    /// Takes values that lie row after row, with `columns` in each row. It copies nothing.
    ///
    /// # Errors
    /// If the values do not fill whole rows, there are no columns, or the shape is past a limit.
    pub fn from_slice<T: Element>(values: &'a [T], columns: usize) -> Result<Self> {
        let shape = (values.len().div_ceil(columns.max(1)), columns);
        check_shape(shape, "rows")?;
        ArrayView2::from_shape(shape, values).map(Self::from).map_err(|_| {
            Error::invalid(format!("{} values do not fill whole rows of {columns}", values.len()))
        })
    }

    /// The number of points.
    pub fn rows(&self) -> usize {
        typed!(self, view => view.nrows())
    }

    /// The number of coordinates in each.
    pub fn columns(&self) -> usize {
        typed!(self, view => view.ncols())
    }

    /// The points in a range of rows.
    ///
    /// # Panics
    /// If the range passes the last row.
    pub fn slice_rows(&self, rows: Range<usize>) -> Points<'a> {
        typed!(self, view => view.slice_axis_move(Axis(0), Slice::from(rows)).into())
    }

    /// Checks that no value is NaN or infinite, as building and searching also do.
    ///
    /// # Errors
    /// Gives the row and column of the first such value.
    pub fn check_finite(&self) -> Result<()> {
        self.check_values("", 0)
    }

    /// `whose` follows the column in the message, and rows count from `first_row`.
    pub(crate) fn check_values(&self, whose: &str, first_row: usize) -> Result<()> {
        let faults = parallel::map(self.split_for_threads(), |rows| {
            let fault = typed!(self.slice_rows(rows.clone()), view => first_non_finite(view));
            fault.map(|(row, column, value)| (first_row + rows.start + row, column, value))
        });
        match faults.into_iter().flatten().next() {
            None => Ok(()),
            Some((row, column, value)) => Err(Error::invalid(format!(
                "row {row}, column {column}{whose} is {value}; every value must be finite"
            ))),
        }
    }

    /// Ranges of rows, one for each thread that a plain pass over the values deserves.
    pub(crate) fn split_for_threads(&self) -> Vec<Range<usize>> {
        parallel::split(self.rows(), self.row_bytes(), 512 << 10)
    }

    pub(crate) fn element_type(&self) -> ElementType {
        match self.0 {
            View::F32(_) => ElementType::F32,
            View::F64(_) => ElementType::F64,
            View::F16(_) => ElementType::F16,
            View::U8(_) => ElementType::U8,
            View::I8(_) => ElementType::I8,
        }
    }

    pub(crate) fn row_bytes(&self) -> usize {
        self.columns() * self.element_type().bytes()
    }

    /// The values as bytes, if they already lie row after row.
    pub(crate) fn as_bytes(&self) -> Option<&'a [u8]> {
        typed!(self, view => view.to_slice().map(bytemuck::cast_slice))
    }

    /// Writes the values row after row. `to` has their size and is aligned for their type.
    pub(crate) fn copy_to(&self, to: &mut [u8]) {
        match self.as_bytes() {
            Some(bytes) => to.copy_from_slice(bytes),
            None => typed!(self, view => copy_rows(view, bytemuck::cast_slice_mut(to))),
        }
    }

    /// Writes one row as f64, which is exact.
    pub(crate) fn widen_row(&self, row: usize, to: &mut [f64]) {
        typed!(self, view => widen(view.row(row), to));
    }

    /// Whether a row's first value shows that it is longer than 1e-70, in a type that keeps it far
    /// shorter than 1e70.
    pub(crate) fn is_surely_moderate(&self, row: usize) -> bool {
        self.element_type() != ElementType::F64
            && typed!(self, view => view[[row, 0]].widened() != 0.0)
    }

    /// A copy of the listed rows, which count as if `first_row` rows came before these.
    pub(crate) fn select(self, list: &[u32], first_row: usize) -> Result<Arc<dyn PointSource>> {
        let (size, all) = (self.row_bytes(), self.as_bytes());
        self.element_type().rows_from((list.len(), self.columns()), |bytes| {
            let length = parallel::share_length(list.len(), size + 64, 1 << 19);
            let jobs = list.chunks(length).zip(bytes.chunks_mut(length * size)).collect();
            parallel::map(jobs, |(list, bytes): (&[u32], &mut [u8])| {
                for (&row, to) in list.iter().zip(bytes.chunks_exact_mut(size)) {
                    let row = row as usize - first_row;
                    match all {
                        Some(all) => to.copy_from_slice(&all[row * size..][..size]),
                        None => self.slice_rows(row..row + 1).copy_to(to),
                    }
                }
            });
            Ok(())
        })
    }

    /// For each row, whether all its values are finite.
    pub(crate) fn finite_rows(&self) -> Vec<bool> {
        typed!(self, view => {
            view.rows().into_iter().map(|row| row.iter().all(|value| value.finite())).collect()
        })
    }

    /// An owned copy, row after row.
    pub(crate) fn to_shared(self) -> Result<Arc<dyn PointSource>> {
        self.element_type().rows_from((self.rows(), self.columns()), |bytes| {
            prefer_huge_pages(bytes);
            let shares = self.split_for_threads();
            let length = shares.first().map_or(1, |share| share.len() * self.row_bytes());
            let jobs = shares.into_iter().zip(bytes.chunks_mut(length)).collect();
            parallel::map(jobs, |(share, to)| self.slice_rows(share).copy_to(to));
            Ok(())
        })
    }
}

/// Checks the limits on rows and columns. `what` is "points" or "queries".
pub(crate) fn check_shape((rows, columns): (usize, usize), what: &str) -> Result<()> {
    if !(1..=MAX_DIMENSIONS).contains(&columns) {
        return Err(Error::invalid(format!(
            "the {what} have {columns} dimensions; they must have 1 to {MAX_DIMENSIONS}"
        )));
    }
    if rows > MAX_POINTS {
        return Err(Error::invalid(format!("{rows} {what} are past the limit of {MAX_POINTS}")));
    }
    Ok(())
}

/// Zeroed memory, or an error where `vec!` would abort.
pub(crate) fn zeroed<T: bytemuck::Zeroable>(rows: usize, columns: usize) -> Result<Array2<T>> {
    rows.checked_mul(columns)
        .and_then(|length| bytemuck::allocation::try_zeroed_vec(length).ok())
        .and_then(|values| Array2::from_shape_vec((rows, columns), values).ok())
        .ok_or_else(|| {
            Error::out_of_memory(format!(
                "the host has no room for {rows} x {columns} values of {} bytes",
                size_of::<T>()
            ))
        })
}

pub(crate) fn zeroed_vec<T: bytemuck::Zeroable>(length: usize) -> Result<Vec<T>> {
    Ok(zeroed(length, 1)?.into_raw_vec_and_offset().0)
}

fn copy_rows<T: Element>(view: ArrayView2<'_, T>, to: &mut [T]) {
    for (row, to) in view.rows().into_iter().zip(to.chunks_exact_mut(view.ncols())) {
        ndarray::ArrayViewMut1::from(to).assign(&row);
    }
}

fn widen<T: Element>(row: ArrayView1<'_, T>, to: &mut [f64]) {
    match row.to_slice() {
        Some(values) => widen_each(values, to),
        None => to.iter_mut().zip(row).for_each(|(to, &value)| *to = value.into()),
    }
}

#[inline(always)]
fn widen_each<T: Element>(values: &[T], to: &mut [f64]) {
    vectorised(
        #[inline(always)]
        |_| {
            for (to, &value) in to.iter_mut().zip(values) {
                *to = value.widened();
            }
        },
    );
}

fn first_non_finite<T: Element>(view: ArrayView2<'_, T>) -> Option<(usize, usize, f64)> {
    // A loop with no early exit vectorises, and takes the values in memory order.
    let are_finite = match view.as_slice_memory_order() {
        Some(values) => vectorised(
            #[inline(always)]
            |_| {
                let mut all = true;
                for value in values {
                    all &= value.finite();
                }
                all
            },
        ),
        None => view.fold(true, |all, value| all & value.finite()),
    };
    if are_finite {
        return None;
    }
    let ((row, column), &value) = view.indexed_iter().find(|(_, value)| !value.finite())?;
    Some((row, column, value.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_half_converts_exactly() {
        for value in (0..=u16::MAX).map(f16::from_bits) {
            let (own, expected) = (half_to_float(value), value.to_f32());
            assert!(own.to_bits() == expected.to_bits() || own.is_nan() && expected.is_nan());
        }
    }
}
