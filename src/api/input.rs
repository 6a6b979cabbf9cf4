//! The forms in which points and queries can be given.

use std::fmt;
use std::sync::Arc;

use ndarray::{Array3, ArrayView3};

use super::device_points::DevicePoints;
use super::engine::Engine;
use super::lent::lend;
use crate::index::{HostRows, Origin, Rows};
use crate::model::{
    Clouds, Division, Element, ElementType, Error, ErrorKind, Metric, PointSource, Points, Result,
    Role, RowForm, check_shape, zeroed,
};

/// Points or queries: anything that converts to [`Points`], a `&`[`DevicePoints`], or a 3-D array.
///
/// An array of the shape `(batch, n, d)` is `batch` clouds of `n` rows each.
#[derive(Clone)]
pub struct Input<'a> {
    rows: Result<Given<'a>>,
    pub(crate) division: Division<'a>,
}

#[derive(Clone)]
enum Given<'a> {
    Host(Rows<'a>),
    Uploaded(&'a DevicePoints),
}

impl<'a, T: Into<Points<'a>>> From<T> for Input<'a> {
    fn from(points: T) -> Self {
        let rows = Given::Host(Rows::Host(HostRows::Borrowed(points.into())));
        Self { rows: Ok(rows), division: Division::None }
    }
}

impl<'a> From<&'a DevicePoints> for Input<'a> {
    fn from(points: &'a DevicePoints) -> Self {
        Self { rows: Ok(Given::Uploaded(points)), division: Division::None }
    }
}

impl<'a, T: Element> From<ArrayView3<'a, T>> for Input<'a> {
    fn from(clouds: ArrayView3<'a, T>) -> Self {
        Self { rows: flatten(clouds).map(Given::Host), division: Division::Equal(clouds.dim().0) }
    }
}

impl<'a, T: Element> From<&'a Array3<T>> for Input<'a> {
    fn from(clouds: &'a Array3<T>) -> Self {
        clouds.view().into()
    }
}

/// Copies only if the clouds do not lie row after row.
fn flatten<T: Element>(clouds: ArrayView3<'_, T>) -> Result<Rows<'_>> {
    let (count, size, columns) = clouds.dim();
    check_shape((count * size, columns), "rows of the batch")?;
    if clouds.is_standard_layout()
        && let Ok(rows) = clouds.into_shape_with_order((count * size, columns))
    {
        return Ok(Rows::Host(HostRows::Borrowed(rows.into())));
    }
    let mut rows = zeroed(count * size, columns)?;
    rows.iter_mut().zip(clouds).for_each(|(to, &value)| *to = value);
    Ok(Rows::from(Arc::new(rows) as Arc<dyn PointSource>))
}

impl<'a> Input<'a> {
    pub(crate) fn shared(source: Arc<dyn PointSource>) -> Self {
        Self { rows: Ok(Given::Host(source.into())), division: Division::None }
    }

    /// Lets `work` have these rows as ones that an index can keep, with no copy.
    pub(super) fn lend<T>(self, work: impl FnOnce(Input<'a>) -> T) -> T {
        match self.rows {
            Ok(Given::Host(Rows::Host(HostRows::Borrowed(points)))) => lend(points, |source| {
                work(Self { division: self.division, ..Self::shared(source) })
            }),
            _ => work(self),
        }
    }

    /// Checks all but the values.
    pub(super) fn check(
        self,
        engine: &Engine,
        metric: Metric,
        role: Role,
    ) -> Result<CheckedInput<'a>> {
        let (mut origin, what) = (Origin { role, first_row: 0, is_finite: false }, role.name());
        let is_uploaded = matches!(self.rows, Ok(Given::Uploaded(_)));
        let data = match self.rows? {
            Given::Host(data) => data,
            Given::Uploaded(points) if points.engine().is(engine) => {
                engine.devices.opened()?;
                origin.is_finite = points.is_finite;
                points.data.clone()
            }
            Given::Uploaded(points) => {
                let message = format!(
                    "the {what} live on another engine ({:?}) than the index's ({engine:?})",
                    points.engine()
                );
                return Err(Error::new(ErrorKind::WrongEngine, message));
            }
        };
        check_shape((data.rows(), data.columns()), what)?;
        check_form(metric, (data.element(), data.columns()), what)?;
        let clouds = Clouds::new(self.division, data.rows(), what)?;
        Ok(CheckedInput { rows: data, origin, clouds, is_uploaded })
    }
}

impl fmt::Debug for Input<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shape = self.rows.as_ref().map(|given| match given {
            Given::Host(rows) => (rows.rows(), rows.columns()),
            Given::Uploaded(rows) => (rows.rows(), rows.columns()),
        });
        f.debug_struct("Input").field("shape", &shape).finish_non_exhaustive()
    }
}

pub(super) struct CheckedInput<'a> {
    pub rows: Rows<'a>,
    pub origin: Origin,
    pub clouds: Clouds,
    pub is_uploaded: bool,
}

/// Refuses types and shapes that the metric is not defined on.
pub(crate) fn check_form(
    metric: Metric,
    (element, columns): (ElementType, usize),
    what: &str,
) -> Result<()> {
    let need = match metric.definition().form {
        RowForm::Bits if element != ElementType::U8 => {
            format!("bits packed in u8, and the {what} are not u8")
        }
        RowForm::Degrees if columns != 2 => {
            format!("2 columns, latitude and longitude, and the {what} have {columns}")
        }
        RowForm::Coordinates | RowForm::Bits | RowForm::Degrees => return Ok(()),
    };
    Err(Error::invalid(format!("the {metric} metric needs {need}")))
}
