//! Launches the kernels of `cl/prepare.cl`.

use std::sync::Arc;

use super::Origin;
use crate::accelerator::{Accelerator, Run};
use crate::data::ResidentRows;
use crate::points::ElementType;
use crate::runtime::{Arg, Buffer, Program, Source};
use crate::search::{DeviceRows, size};
use crate::{Hook, Metric, PointSource, Points, Report, Result, parallel};

/// Keeps launches short, and their work-items countable in 32 bits.
const VALUES_PER_LAUNCH: usize = 1 << 27;

/// A kernel that takes its buffers, then a range of rows, then any other arguments.
struct RowKernel<'a> {
    stage: &'static str,
    kernel: (&'a Program, &'static str),
    values_per_row: usize,
    items_per_row: usize,
}

impl RowKernel<'_> {
    fn launch(
        &self,
        run: &mut Run<'_, '_>,
        rows: usize,
        (buffers, others): (&[&Buffer], &[usize]),
    ) -> Result<()> {
        parallel::ranges(rows, VALUES_PER_LAUNCH / self.values_per_row).try_for_each(|range| {
            let mut args: Vec<Arg<'_>> = buffers.iter().map(|&each| each.into()).collect();
            [range.start, range.end].iter().chain(others).for_each(|&each| args.push(size(each)));
            run.launch_per_item(self.stage, self.kernel, range.len() * self.items_per_row, &args)
        })
    }
}

impl ResidentRows {
    fn program(&self, metric: Metric) -> Result<Arc<Program>> {
        let source = Source::prepare(self.accelerator.limits(), metric, self.element, None);
        self.accelerator.context.program(&source)
    }

    /// New rows on the same device, which `fill` writes.
    fn derive(
        &self,
        (rows, columns, element): (usize, usize, ElementType),
        report: &mut Report,
        fill: impl FnOnce(&mut Run<'_, '_>, &Buffer) -> Result<()>,
    ) -> Result<Self> {
        let buffer = self.accelerator.resident(rows * columns * element.bytes())?;
        report.add_times(&self.accelerator.run_quietly(|run| fill(run, &buffer))?.1);
        Ok(Self { accelerator: self.accelerator.clone(), buffer, element, rows, columns })
    }

    /// The first row that is not finite, or that the metric refuses.
    pub(super) fn first_refused(
        &self,
        metric: Metric,
        report: &mut Report,
    ) -> Result<Option<usize>> {
        let kernel = (&*self.program(metric)?, "check_rows");
        let check =
            RowKernel { stage: "check", kernel, values_per_row: self.columns, items_per_row: 1 };
        let (row, checked) = self.accelerator.run_quietly(|run| {
            let lease = run.lease([4])?;
            let [first_bad] = &lease.buffers;
            run.write(first_bad, &[u32::MAX])?;
            check.launch(run, self.rows, (&[&self.buffer, first_bad], &[self.columns]))?;
            let row = run.read::<u32>(first_bad, 1)?[0];
            run.finish_with(lease).map(|()| row)
        })?;
        report.add_times(&checked);
        Ok((row != u32::MAX).then_some(row as usize))
    }

    pub(super) fn to_sphere(&self, report: &mut Report) -> Result<Self> {
        let kernel = (&*self.program(Metric::Haversine)?, "to_sphere");
        let convert = RowKernel { stage: "sphere", kernel, values_per_row: 64, items_per_row: 1 };
        self.derive((self.rows, 3, ElementType::F64), report, |run, vectors| {
            convert.launch(run, self.rows, (&[&self.buffer, vectors], &[]))
        })
    }

    pub(super) fn map(&self, hook: &Hook, origin: Origin, report: &mut Report) -> Result<Self> {
        self.derive((self.rows, self.columns, ElementType::F64), report, |run, mapped| {
            map_rows(run, (self.borrowed(), self.columns, origin), hook, mapped)
        })
    }

    pub(crate) fn gather(&self, list: &[u32]) -> Result<Self> {
        let (kernel, bytes) =
            ((&*self.program(Metric::Euclidean)?, "gather_rows"), self.row_bytes());
        let gather =
            RowKernel { stage: "gather", kernel, values_per_row: bytes, items_per_row: bytes };
        let shape = (list.len(), self.columns, self.element);
        self.derive(shape, &mut Report::for_times(), |run, gathered| {
            let lease = run.lease([size_of_val(list)])?;
            run.write(&lease.buffers[0], list)?;
            gather.launch(
                run,
                list.len(),
                (&[&self.buffer, gathered, &lease.buffers[0]], &[bytes]),
            )?;
            run.finish_with(lease)
        })
    }
}

fn map_rows(
    run: &mut Run<'_, '_>,
    (rows, columns, origin): (DeviceRows<'_>, usize, Origin),
    hook: &Hook,
    mapped: &Buffer,
) -> Result<()> {
    let source = Source::prepare(run.limits(), Metric::Euclidean, rows.element, Some(hook));
    let (kernel, words) = ((&*run.program(&source)?, "map_rows"), hook.words());
    let map =
        RowKernel { stage: "pre hook", kernel, values_per_row: columns, items_per_row: columns };
    let lease = run.lease([size_of_val(&words[..])])?;
    run.write(&lease.buffers[0], &words)?;
    let others = [columns, origin.first_row, origin.are_queries.into()];
    map.launch(run, rows.count, (&[rows.buffer, mapped, &lease.buffers[0]], &others))?;
    run.finish_with(lease)
}

/// Maps rows that are on the host, a piece at a time.
pub(super) fn map_in_transit(
    accelerator: &Accelerator,
    (points, origin): (Points<'_>, Origin),
    hook: &Hook,
    report: &mut Report,
) -> Result<Arc<dyn PointSource>> {
    let (columns, element) = (points.columns(), points.element_type());
    let room = accelerator.memory.budget(accelerator.limits(), 1).transit_bytes;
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
            let ((), piece) = accelerator.run_quietly(|run| {
                map_rows(run, (rows, columns, origin), hook, mapped)?;
                run.queue.read(mapped, 0, to)
            })?;
            report.add_times(&piece);
            lease.recycle();
            Ok(())
        })
    })
}
