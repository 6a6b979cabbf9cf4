//! Takes the place of the errors that a captured search cannot raise. `cl/cuda/spoil.cl` says how.

use super::vet::flag_suspects;
use crate::compute::Buffer;
use crate::index::ResidentRows;
use crate::kernels::{NoteRefused, Rounding, SpoilResults, spoil_source};
use crate::model::{Result, Search};

/// The caller's rows that no check has seen. The points of a kept index are not among them.
pub(super) struct Unchecked<'a> {
    pub points: Option<&'a ResidentRows>,
    /// `None` for the points themselves.
    pub queries: Option<&'a ResidentRows>,
}

impl Unchecked<'_> {
    /// Queues the kernels that follow the search, whose rows of k results these are.
    pub fn spoil(
        &self,
        (search, k): (&Search<'_>, usize),
        indices: &Buffer,
        (distances, rounding): (&Buffer, Rounding),
    ) -> Result<()> {
        let Some(queries) = self.queries.or(self.points) else { return Ok(()) };
        let (accelerator, metric) = (&queries.accelerator, search.space.metric);
        let starts = search.point_clouds.starts_within(0..search.point_clouds.total_rows());
        let clouds = starts.len() - 1;
        let words = [vec![0; 1 + clouds], starts, search.query_starts(queries.rows)].concat();
        let program = |rows: &ResidentRows| {
            accelerator.context.program(&spoil_source(accelerator.limits(), metric, rows.element))
        };
        let spoiled = accelerator.run(|run| {
            let notes = &*run.holding(&words)?;
            let all = Vec::from_iter(self.points.into_iter().chain(self.queries).cloned());
            flag_suspects(&all, metric, [notes; 2])?;
            if let Some(own @ &ResidentRows { rows: count, columns, .. }) = self.points {
                let kernel = NoteRefused { points: &own.buffer, notes, clouds, count, columns };
                run.launch_strided("check", &*program(own)?, count, &kernel)?;
            }
            let (count, columns, rounding) = (queries.rows, queries.columns, rounding as u32);
            let kernel = SpoilResults {
                queries: &queries.buffer,
                notes,
                indices,
                distances,
                clouds,
                count,
                columns,
                k,
                rounding,
            };
            run.launch_strided("check", &*program(queries)?, count, &kernel)
        });
        spoiled.map(drop)
    }
}
