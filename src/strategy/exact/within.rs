//! `exact` as a source of pairs for a radius search.

use crate::compute::{Grid, Groups, Run};
use crate::host::take_all_pairs;
use crate::kernels::{Chunk, CompareWithin, Slot, lists_source};
use crate::model::{Error, Result};
use crate::plan::{AllPairsPlan, Load};
use crate::strategy::classes::Class;
use crate::strategy::consume::Consuming;

/// Gives the consumer the pairs of these ascending queries.
pub(in crate::strategy) fn consume_all_pairs(
    run: &mut Run<'_>,
    consuming: &mut Consuming<'_>,
    rows: &[u32],
) -> Result<()> {
    if let Some(task) = consuming.on_host {
        run.report.rescored += take_all_pairs(task, rows)?;
        return Ok(());
    }
    let (on, work_bytes) = (consuming.on, run.budget.work_bytes);
    let (space, fitting) = (on.search.space, consuming.fitting_slots(work_bytes));
    for class in Class::all(on, rows) {
        if fitting == 0 {
            return Err(Error::out_of_memory(
                "the filters need more scratch than the memory limit leaves",
            ));
        }
        let program =
            run.program(&lists_source(run.limits(), on.measured(), on.search.post_hook))?;
        let most_points = class.shape(on, space.columns, 0).points;
        let load = Load { most_points, ..on.load(class.rows.len()) };
        let AllPairsPlan { queries, slices } = AllPairsPlan::new(run.limits(), &run.budget, &load);
        for rows in class.rows.chunks(queries.min(fitting)) {
            let [a, b, c, d, e, f, g, h, i] = consuming.sizes(rows.len(), work_bytes);
            let lease = run.lease([size_of_val(rows), a, b, c, d, e, f, g, h, i])?;
            let [list, own @ ..] = &lease.buffers;
            let mut station = consuming.station(run, own)?;
            let Chunk { list: chunk_rows, start: chunk_start, .. } = Chunk::new(run, rows, list)?;
            let work = Groups { count: usize::MAX, entries: most_points / slices / 4 };
            let group_size = run.group_size::<CompareWithin>(&program, work)?;
            consuming.take(run, &mut station, rows.len(), &|run, consumer| {
                if slices > 1 && !consumer.lists {
                    run.write(consumer.slots, &vec![0_u8; rows.len() * size_of::<Slot>()])?;
                }
                let kernel = CompareWithin {
                    points: &on.points().buffer,
                    queries: on.queries.buffer,
                    chunk_rows,
                    chunk_start,
                    columns: space.columns,
                    dimensions: space.dimensions(),
                    consumer,
                };
                let grid = Grid { groups: [consumer.end - consumer.first, slices], group_size };
                run.launch(on.stage_of_all_pairs(), &program, grid, &kernel)
            })?;
            run.wait_and_recycle(lease)?;
            on.search.progress.advance(rows.len(), on.points().count())?;
        }
    }
    Ok(())
}
