//! Checks the caller's values with no wait, by a kernel that can halt the search behind it.

use super::exchange::launch_strided;
use crate::compute::{Buffer, Grid, Groups};
use crate::cuda::Call;
use crate::index::ResidentRows;
use crate::kernels::{VetRows, VetValues, vet_source};
use crate::model::{ElementType, Metric, Result};

/// The values that a work-item should have to read.
const VALUES_PER_ITEM: usize = 16;

/// After this, kernels may take the rows as accepted: if they are not, no kernel will run.
pub(super) fn vet(call: &Call, rows: &ResidentRows, metric: Metric) -> Result<()> {
    let &ResidentRows { ref accelerator, ref buffer, element, rows: count, columns, .. } = rows;
    let has_objections = metric.definition().objection.is_some();
    let are_finite = matches!(element, ElementType::U8 | ElementType::I8);
    rows.record_accepted(metric);
    if count == 0 || are_finite && !has_objections {
        return Ok(());
    }
    let metric = if has_objections { metric } else { Metric::Euclidean };
    let program =
        accelerator.context.program(&vet_source(accelerator.limits(), metric, element))?;
    let [halt, notice] = &call.queue().guard().map(Buffer::Cuda);
    let vetted = accelerator.run(|run| {
        if !has_objections {
            let kernel =
                VetValues { values: buffer, halt, notice, count: (count * columns) as u64 };
            return launch_strided(
                run,
                &program,
                (count * columns).div_ceil(VALUES_PER_ITEM),
                &kernel,
            );
        }
        let group_size = run.group_size::<VetRows>(&program, Groups { count: 0, entries: 0 })?;
        let team = columns.div_ceil(VALUES_PER_ITEM).next_power_of_two().min(group_size);
        let grid = Grid { groups: [count.div_ceil(group_size / team), 1], group_size };
        run.launch(
            "check",
            &program,
            grid,
            &VetRows { rows: buffer, halt, notice, count, columns, team },
        )
    });
    vetted.map(drop)
}
