//! Checks the caller's values with no wait, by a kernel that can halt the search behind it.

use crate::compute::{Buffer, Grid, Groups};
use crate::cuda::Call;
use crate::index::ResidentRows;
use crate::kernels::{VetRows, VetValues, vet_source};
use crate::model::{ElementType, Metric, Result};

/// The values that a work-item should have to read.
const VALUES_PER_ITEM: usize = 16;

/// After this, kernels may take the rows as accepted: if they are not, no kernel will run. The check is put off until
/// the first kernel, since a strategy that reads all the rows anyway can take its place.
pub(super) fn vet(call: &Call, all: Vec<ResidentRows>, metric: Metric) {
    all.iter().for_each(|rows| rows.record_accepted(metric));
    if !call.queue().is_captured() {
        call.queue().owe(move |queue| {
            flag_suspects(&all, metric, queue.guard().map(Buffer::Cuda).each_ref())
        });
    }
}

/// Queues kernels that set both words if a row may be refused.
pub(super) fn flag_suspects(
    all: &[ResidentRows],
    metric: Metric,
    flags: [&Buffer; 2],
) -> Result<()> {
    if metric.definition().objection.is_some() {
        return all
            .iter()
            .filter(|rows| rows.rows > 0)
            .try_for_each(|rows| vet_rows(flags, rows, metric));
    }
    match all {
        [first, second] if first.element == second.element => {
            vet_values(flags, first, Some(second))
        }
        _ => all.iter().try_for_each(|rows| vet_values(flags, rows, None)),
    }
}

fn vet_values(
    [halt, notice]: [&Buffer; 2],
    first: &ResidentRows,
    second: Option<&ResidentRows>,
) -> Result<()> {
    let &ResidentRows { ref accelerator, element, .. } = first;
    let count = |rows: &ResidentRows| rows.rows * rows.columns;
    let (first_count, second_count) = (count(first), second.map_or(0, count));
    let items = first_count.max(second_count).div_ceil(VALUES_PER_ITEM);
    if items == 0 || matches!(element, ElementType::U8 | ElementType::I8) {
        return Ok(());
    }
    let source = vet_source(accelerator.limits(), Metric::Euclidean, element);
    let program = accelerator.context.program(&source)?;
    let kernel = VetValues {
        first: &first.buffer,
        second: &second.unwrap_or(first).buffer,
        halt,
        notice,
        first_count: first_count as u64,
        second_count: second_count as u64,
    };
    accelerator.run(|run| run.launch_strided("check", &program, items, &kernel)).map(drop)
}

fn vet_rows([halt, notice]: [&Buffer; 2], rows: &ResidentRows, metric: Metric) -> Result<()> {
    let &ResidentRows { ref accelerator, ref buffer, element, rows: count, columns, .. } = rows;
    let program =
        accelerator.context.program(&vet_source(accelerator.limits(), metric, element))?;
    let vetted = accelerator.run(|run| {
        let group_size = run.group_size::<VetRows>(&program, Groups { count: 0, entries: 0 })?;
        let team = columns.div_ceil(VALUES_PER_ITEM).next_power_of_two().min(group_size);
        let grid = Grid { groups: [count.div_ceil(group_size / team), 1], group_size };
        let kernel = VetRows { rows: buffer, halt, notice, count, columns, team };
        run.launch("check", &program, grid, &kernel)
    });
    vetted.map(drop)
}
