//! Turns the caller's rows into the rows that are searched: mapped by a pre hook, checked, and for
//! `haversine` put on the sphere.

mod device;

use std::sync::Arc;

use ndarray::Axis;

use crate::data::{Data, unless_full};
use crate::points::{ElementType, zeroed};
use crate::{Engine, Error, Hook, Metric, PointSource, Points, Report, Result, parallel, sphere};

/// Which of the caller's rows these are.
#[derive(Clone, Copy)]
pub(crate) struct Origin {
    pub are_queries: bool,
    pub first_row: usize,
    /// Whether every value is known to be finite.
    pub is_finite: bool,
}

impl Origin {
    pub fn name(self) -> &'static str {
        if self.are_queries { "queries" } else { "points" }
    }
}

/// Refuses types and shapes that the metric is not defined on.
pub(crate) fn check_form(rows: &Data<'_>, metric: Metric, what: &str) -> Result<()> {
    if metric.is_on_bits() && rows.element() != ElementType::U8 {
        let message =
            format!("the {metric} metric needs bits packed in u8, and the {what} are not u8");
        return Err(Error::invalid(message));
    }
    if metric == Metric::Haversine && rows.columns() != 2 {
        return Err(Error::invalid(format!(
            "the haversine metric needs 2 columns, latitude and longitude, and the {what} have {}",
            rows.columns()
        )));
    }
    Ok(())
}

/// Needs [`check_form`]. Kernel times go to `report`.
pub(crate) fn prepare<'a>(
    engine: &Engine,
    (mut rows, mut origin): (Data<'a>, Origin),
    (metric, pre_hook): (Metric, Option<&Hook>),
    report: &mut Report,
) -> Result<Data<'a>> {
    let mut place = format!(" of the {}", origin.name());
    if let Some(hook) = pre_hook {
        rows = map(engine, (rows, origin), hook, report)?;
        origin.is_finite = false;
        place.push_str(", after the pre hook,");
    }
    match &rows {
        _ if origin.is_finite && !metric.limits_rows() => {}
        Data::Host(rows) => check(rows.points(), origin, metric, &place)?,
        Data::Device(rows) => {
            if let Some(row) = rows.first_refused(metric, report)? {
                let origin = Origin { first_row: origin.first_row + row, ..origin };
                check(rows.read(row..row + 1)?.points(), origin, metric, &place)?;
            }
        }
    }
    if metric != Metric::Haversine {
        return Ok(rows);
    }
    if let Data::Device(rows) = &rows
        && let Some(vectors) = unless_full(rows.to_sphere(report))?
    {
        return Ok(Data::Device(vectors));
    }
    Ok(to_sphere(rows.move_to_host()?.points())?.into())
}

fn check(rows: Points<'_>, origin: Origin, metric: Metric, place: &str) -> Result<()> {
    if !origin.is_finite {
        rows.check_values(place, origin.first_row)?;
    }
    if !metric.limits_rows() {
        return Ok(());
    }
    let checked = parallel::map(rows.split_for_threads(), |share| {
        let mut values = vec![0.0; rows.columns()];
        share.into_iter().try_for_each(|row| {
            rows.widen_row(row, &mut values);
            metric.objection_to(&values).map_or(Ok(()), |fault| {
                Err(Error::invalid(format!("row {}{place} {fault}", origin.first_row + row)))
            })
        })
    });
    checked.into_iter().collect()
}

fn to_sphere(degrees: Points<'_>) -> Result<Arc<dyn PointSource>> {
    let mut vectors = zeroed::<f64>(degrees.rows(), 3)?;
    let shares = parallel::split(degrees.rows(), 1, 1 << 14);
    let length = shares.first().map_or(1, |share| share.len());
    let jobs = shares.into_iter().zip(vectors.axis_chunks_iter_mut(Axis(0), length)).collect();
    parallel::map(jobs, |(share, mut vectors)| {
        let mut pair = [0.0; 2];
        for (row, mut to) in share.zip(vectors.rows_mut()) {
            degrees.widen_row(row, &mut pair);
            to.assign(&ndarray::aview1(&sphere::unit_vector(pair[0], pair[1])));
        }
    });
    Ok(Arc::new(vectors))
}

/// The hook's f64 value for each coordinate.
fn map(
    engine: &Engine,
    (mut rows, origin): (Data<'_>, Origin),
    hook: &Hook,
    report: &mut Report,
) -> Result<Data<'static>> {
    if let Data::Device(rows) = &rows
        && let Some(mapped) = unless_full(rows.map(hook, origin, report))?
    {
        return Ok(Data::Device(mapped));
    }
    let Some(Some(accelerator)) = engine.accelerators().first() else {
        unreachable!("an engine that runs hooks has only OpenCL devices")
    };
    let points = rows.move_to_host()?.points();
    Ok(device::map_in_transit(accelerator, (points, origin), hook, report)?.into())
}
