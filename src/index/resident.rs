//! The caller's rows in a device's memory, and the kernels that check and convert them there.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use crate::compute::{Accelerator, Buffer, Program, Resident, Run};
use crate::kernels::{CheckRows, DeviceRows, GatherRows, MapRows, ToSphere, prepare_source};
use crate::model::{ElementType, Hook, Metric, NO_ROW, PointSource, Points, Report, Result, Role};
use crate::system::{lock, parallel};

/// Keeps launches short, and their work-items countable in 32 bits.
const VALUES_PER_LAUNCH: usize = 1 << 27;

#[derive(Clone)]
pub(crate) struct ResidentRows {
    pub accelerator: Arc<Accelerator>,
    pub buffer: Resident,
    pub element: ElementType,
    pub rows: usize,
    pub columns: usize,
    /// The metrics that are known to accept every row.
    accepted: Arc<Mutex<Vec<Metric>>>,
}

impl ResidentRows {
    pub fn new(
        accelerator: &Arc<Accelerator>,
        buffer: Resident,
        element: ElementType,
        (rows, columns): (usize, usize),
    ) -> Self {
        Self {
            accelerator: accelerator.clone(),
            buffer,
            element,
            rows,
            columns,
            accepted: Arc::default(),
        }
    }

    pub(super) fn is_accepted_by(&self, metric: Metric) -> bool {
        lock(&self.accepted).contains(&metric)
    }

    pub fn record_accepted(&self, metric: Metric) {
        if !self.is_accepted_by(metric) {
            lock(&self.accepted).push(metric);
        }
    }

    pub fn upload(accelerator: &Arc<Accelerator>, points: Points<'_>) -> Result<Self> {
        let (rows, columns, element) = (points.rows(), points.columns(), points.element_type());
        let buffer = accelerator.resident(rows * points.row_bytes())?;
        accelerator.upload(points, &buffer)?;
        Ok(Self::new(accelerator, buffer, element, (rows, columns)))
    }

    pub fn borrowed(&self) -> DeviceRows<'_> {
        DeviceRows { buffer: &self.buffer, element: self.element, count: self.rows }
    }

    pub fn row_bytes(&self) -> usize {
        self.columns * self.element.bytes()
    }

    pub fn read(&self, range: Range<usize>) -> Result<Arc<dyn PointSource>> {
        let offset = range.start * self.row_bytes();
        self.element.rows_from((range.len(), self.columns), |bytes| {
            self.accelerator.with_queue(|queue| queue.read(&self.buffer, offset, bytes))
        })
    }

    fn program(&self, metric: Metric) -> Result<Arc<Program>> {
        let source = prepare_source(self.accelerator.limits(), metric, self.element, None);
        self.accelerator.context.program(&source)
    }

    /// New rows on the same device, which `fill` writes.
    fn derive(
        &self,
        (rows, columns): (usize, usize),
        element: ElementType,
        report: &mut Report,
        fill: impl FnOnce(&mut Run<'_>, &Buffer) -> Result<()>,
    ) -> Result<Self> {
        let buffer = self.accelerator.resident(rows * columns * element.bytes())?;
        report.add_times(&self.accelerator.run(|run| fill(run, &buffer))?.1);
        Ok(Self::new(&self.accelerator, buffer, element, (rows, columns)))
    }

    /// The first row that is not finite, that the metric refuses, or that lies outside a periodic box
    /// with these lengths.
    pub fn first_refused(
        &self,
        metric: Metric,
        box_lengths: &[f64],
        report: &mut Report,
    ) -> Result<Option<usize>> {
        let words = [&[NO_ROW, 0], bytemuck::cast_slice(box_lengths)].concat();
        let (program, rows, columns) = (self.program(metric)?, &*self.buffer, self.columns);
        let (row, checked) = self.accelerator.run(|run| {
            let lease = run.lease([size_of_val(&words[..])])?;
            let [first_bad] = &lease.buffers;
            run.write(first_bad, &words)?;
            for Range { start: first, end } in launch_ranges(self.rows, columns) {
                let is_box = !box_lengths.is_empty();
                let kernel = CheckRows { rows, first_bad, first, end, columns, is_box };
                run.launch_items("check", &program, end - first, &kernel)?;
            }
            let row = run.read::<u32>(first_bad, 1)?[0];
            run.wait_and_recycle(lease).map(|()| row)
        })?;
        report.add_times(&checked);
        if row == NO_ROW {
            self.record_accepted(metric);
        }
        Ok((row != NO_ROW).then_some(row as usize))
    }

    /// Turns latitudes and longitudes into unit vectors.
    pub(super) fn to_sphere(&self, metric: Metric, report: &mut Report) -> Result<Self> {
        let program = self.program(metric)?;
        self.derive((self.rows, 3), ElementType::F64, report, |run, vectors| {
            launch_ranges(self.rows, 64).try_for_each(|Range { start: first, end }| {
                let kernel = ToSphere { rows: &self.buffer, vectors, first, end };
                run.launch_items("sphere", &program, end - first, &kernel)
            })
        })
    }

    pub(super) fn map(&self, hook: &Hook, origin: Origin, report: &mut Report) -> Result<Self> {
        self.derive((self.rows, self.columns), ElementType::F64, report, |run, mapped| {
            map_rows(run, self.borrowed(), self.columns, origin, hook, mapped)
        })
    }

    pub(super) fn gather(&self, wanted: &[u32]) -> Result<Self> {
        let (program, size) = (self.program(Metric::Euclidean)?, self.row_bytes());
        let shape = (wanted.len(), self.columns);
        self.derive(shape, self.element, &mut Report::for_times(), |run, gathered| {
            let lease = run.lease([size_of_val(wanted)])?;
            let [list] = &lease.buffers;
            run.write(list, wanted)?;
            for Range { start: first, end } in launch_ranges(wanted.len(), size) {
                let kernel = GatherRows { rows: &self.buffer, gathered, list, first, end, size };
                run.launch_items("gather", &program, (end - first) * size, &kernel)?;
            }
            run.wait_and_recycle(lease)
        })
    }
}

/// Which of the caller's rows these are.
#[derive(Clone, Copy)]
pub(crate) struct Origin {
    pub role: Role,
    pub first_row: usize,
    /// Whether every value is known to be finite.
    pub is_finite: bool,
}

fn launch_ranges(rows: usize, values_per_row: usize) -> impl Iterator<Item = Range<usize>> {
    parallel::ranges(rows, VALUES_PER_LAUNCH / values_per_row)
}

/// Writes a pre hook's f64 value for each coordinate.
pub(super) fn map_rows(
    run: &mut Run<'_>,
    rows: DeviceRows<'_>,
    columns: usize,
    origin: Origin,
    hook: &Hook,
    mapped: &Buffer,
) -> Result<()> {
    let source = prepare_source(run.limits(), Metric::Euclidean, rows.element, Some(hook));
    let (program, words) = (run.program(&source)?, hook.words());
    let lease = run.lease([size_of_val(&words[..])])?;
    let [data] = &lease.buffers;
    run.write(data, &words)?;
    let (first_index, is_query) = (origin.first_row, origin.role == Role::Queries);
    for Range { start: first, end } in launch_ranges(rows.count, columns) {
        let rows = rows.buffer;
        let kernel = MapRows { rows, mapped, data, first, end, columns, first_index, is_query };
        run.launch_items("pre hook", &program, (end - first) * columns, &kernel)?;
    }
    run.wait_and_recycle(lease)
}
