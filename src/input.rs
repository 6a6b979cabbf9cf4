//! The forms in which points and queries can be given.

use std::sync::Arc;

use ndarray::{Array3, ArrayView3};

use crate::clouds::{Clouds, Division};
use crate::data::{Data, HostRows};
use crate::points::{check_shape, zeroed};
use crate::prepare::{Origin, check_form};
use crate::{DevicePoints, Element, Engine, Error, ErrorKind, Metric, PointSource, Points, Result};

/// Points or queries: anything that converts to [`Points`], a `&`[`DevicePoints`], or a 3-D array.
///
/// An array of the shape `(batch, n, d)` is `batch` clouds of `n` rows each.
#[derive(Clone)]
pub struct Input<'a> {
    rows: Result<Rows<'a>>,
    pub(crate) division: Division<'a>,
}

#[derive(Clone)]
enum Rows<'a> {
    Host(Data<'a>),
    Uploaded(&'a DevicePoints),
}

impl<'a, T: Into<Points<'a>>> From<T> for Input<'a> {
    fn from(points: T) -> Self {
        let rows = Rows::Host(Data::Host(HostRows::Borrowed(points.into())));
        Self { rows: Ok(rows), division: Division::None }
    }
}

impl<'a> From<&'a DevicePoints> for Input<'a> {
    fn from(points: &'a DevicePoints) -> Self {
        Self { rows: Ok(Rows::Uploaded(points)), division: Division::None }
    }
}

impl<'a, T: Element> From<ArrayView3<'a, T>> for Input<'a> {
    fn from(clouds: ArrayView3<'a, T>) -> Self {
        Self { rows: flatten(clouds).map(Rows::Host), division: Division::Equal(clouds.dim().0) }
    }
}

impl<'a, T: Element> From<&'a Array3<T>> for Input<'a> {
    fn from(clouds: &'a Array3<T>) -> Self {
        clouds.view().into()
    }
}

/// Copies only if the clouds do not lie row after row.
fn flatten<T: Element>(clouds: ArrayView3<'_, T>) -> Result<Data<'_>> {
    let (count, size, columns) = clouds.dim();
    check_shape((count * size, columns), "rows of the batch")?;
    if clouds.is_standard_layout()
        && let Ok(rows) = clouds.into_shape_with_order((count * size, columns))
    {
        return Ok(Data::Host(HostRows::Borrowed(rows.into())));
    }
    let mut rows = zeroed(count * size, columns)?;
    rows.iter_mut().zip(clouds).for_each(|(to, &value)| *to = value);
    Ok(Data::from(Arc::new(rows) as Arc<dyn PointSource>))
}

impl<'a> Input<'a> {
    pub(crate) fn shared(source: Arc<dyn PointSource>) -> Self {
        Self { rows: Ok(Rows::Host(source.into())), division: Division::None }
    }

    /// Checks all but the values.
    pub(crate) fn open(
        self,
        engine: &Engine,
        metric: Metric,
        are_queries: bool,
    ) -> Result<(Data<'a>, Origin, Clouds)> {
        let mut origin = Origin { are_queries, first_row: 0, is_finite: false };
        let what = origin.name();
        let data = match self.rows? {
            Rows::Host(data) => data,
            Rows::Uploaded(points) if points.engine().is(engine) => {
                origin.is_finite = points.is_finite;
                points.data.clone()
            }
            Rows::Uploaded(points) => {
                let message = format!(
                    "the {what} live on another engine ({:?}) than the index's ({engine:?})",
                    points.engine()
                );
                return Err(Error::new(ErrorKind::WrongEngine, message));
            }
        };
        check_shape((data.rows(), data.columns()), what)?;
        check_form(&data, metric, what)?;
        let clouds = Clouds::new(self.division, data.rows(), what)?;
        Ok((data, origin, clouds))
    }
}
