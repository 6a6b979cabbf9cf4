//! Turns the caller's rows into the rows that are searched: mapped by a pre hook, checked, and put
//! on the sphere if they are degrees.

use std::sync::Arc;

use super::resident::{Origin, map_rows};
use super::rows::Rows;
use crate::compute::Accelerator;
use crate::host::{check_rows, to_sphere};
use crate::kernels::DeviceRows;
use crate::model::{
    ElementType, Error, Hook, Metric, PointSource, Points, Report, Result, RowForm, if_able,
};
use crate::system::parallel;

const HOW_TO_SKIP: &str = "To let such rows match nothing, build the index with skip_invalid in \
                           Rust, invalid=\"skip\" in Python, or --skip-invalid";

/// A pre hook, and the device that runs it on rows that are on the host.
#[derive(Clone, Copy)]
pub(crate) struct Mapping<'a> {
    pub hook: &'a Hook,
    pub accelerator: &'a Accelerator,
}

/// The rows must have the metric's form. Kernel times go to `report`.
pub(crate) fn prepare<'a>(
    mut rows: Rows<'a>,
    mut origin: Origin,
    metric: Metric,
    mapping: Option<Mapping<'_>>,
    report: &mut Report,
) -> Result<Rows<'a>> {
    let mut whose = format!(" of the {}", origin.role.name());
    if let Some(mapping) = mapping {
        rows = mapping.apply(rows, origin, report)?;
        origin.is_finite = false;
        whose.push_str(", after the pre hook,");
    }
    let check = |rows: Points<'_>, first_row: usize| {
        if !origin.is_finite {
            rows.check_values(&whose, first_row).map_err(|error| match mapping {
                Some(_) => error,
                None => Error::invalid(format!("{error}. {HOW_TO_SKIP}")),
            })?;
        }
        check_rows(rows, metric, &whose, first_row)
    };
    match &rows {
        _ if origin.is_finite && metric.definition().objection.is_none() => {}
        Rows::Host(rows) => check(rows.points(), origin.first_row)?,
        Rows::Device(rows) if origin.is_finite && rows.is_accepted_by(metric) => {}
        Rows::Device(rows) => {
            let suspects = match if_able(rows.first_refused(metric, &[], report))? {
                Some(refused) => refused.map(|row| row..row + 1),
                None => Some(0..rows.rows),
            };
            if let Some(range) = suspects {
                check(rows.read(range.clone())?.points(), origin.first_row + range.start)?;
            }
        }
    }
    if metric.definition().form != RowForm::Degrees {
        return Ok(rows);
    }
    if let Rows::Device(rows) = &rows
        && let Some(vectors) = if_able(rows.to_sphere(metric, report))?
    {
        return Ok(Rows::Device(vectors));
    }
    Ok(to_sphere(rows.move_to_host()?.points())?.into())
}

impl Mapping<'_> {
    fn apply(
        self,
        mut rows: Rows<'_>,
        origin: Origin,
        report: &mut Report,
    ) -> Result<Rows<'static>> {
        if let Rows::Device(rows) = &rows
            && let Some(mapped) = if_able(rows.map(self.hook, origin, report))?
        {
            return Ok(Rows::Device(mapped));
        }
        Ok(self.apply_in_transit(rows.move_to_host()?.points(), origin, report)?.into())
    }

    /// Maps rows that are on the host, a piece at a time.
    fn apply_in_transit(
        self,
        points: Points<'_>,
        origin: Origin,
        report: &mut Report,
    ) -> Result<Arc<dyn PointSource>> {
        let Self { hook, accelerator } = self;
        let (columns, element) = (points.columns(), points.element_type());
        let room = accelerator.budget().transit_bytes;
        let pieces = parallel::ranges(points.rows(), room / (points.row_bytes() + 8 * columns));
        ElementType::F64.rows_from((points.rows(), columns), |bytes| {
            pieces.into_iter().try_for_each(|range| {
                let to = &mut bytes[range.start * columns * 8..range.end * columns * 8];
                let sizes = [range.len() * points.row_bytes(), to.len()];
                let lease = accelerator.transit.lease(&accelerator.context, sizes)?;
                let [buffer, mapped] = &lease.buffers;
                accelerator.upload(points.slice_rows(range.clone()), buffer)?;
                let rows = DeviceRows { buffer, element, count: range.len() };
                let origin = Origin { first_row: origin.first_row + range.start, ..origin };
                let ((), piece) = accelerator.run(|run| {
                    map_rows(run, rows, columns, origin, hook, mapped)?;
                    run.queue.read(mapped, 0, to)
                })?;
                report.add_times(&piece);
                lease.recycle();
                Ok(())
            })
        })
    }
}
