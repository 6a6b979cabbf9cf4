//! Chooses the kernel, the chunks and the scratch with which a class of queries is screened.

use super::blocks::{Blocking, Blocks};
use super::launches::Launches;
use super::probe::admit;
use super::scanner::{Scan, ScanKernel, Scanner};
use super::visits::Visiting;
use crate::compute::{Buffer, Run};
use crate::index::Packed;
use crate::model::{Result, if_usable};
use crate::plan::{Attempt, ChunkPlan, Experience, ScanShape, Shape};
use crate::strategy::classes::Class;
use crate::strategy::scratch::SCRATCH_BUFFERS;
use crate::strategy::shard_search::ShardSearch;
use crate::system::lock;

const MOST_CROWDING: f64 = 8.0;

#[derive(Clone, Copy)]
pub(super) struct Staging<'a> {
    pub scanner: &'a dyn Scanner,
    pub on: &'a ShardSearch<'a>,
    pub packed: &'a Packed,
    pub duplicates: Option<&'a Buffer>,
}

pub(super) struct Staged<'a> {
    staging: Staging<'a>,
    pub kernel: ScanKernel,
    visiting: Option<Visiting>,
    pub shape: Shape,
    pub plan: ChunkPlan,
    blocking: Blocking,
    pub sizes: [usize; SCRATCH_BUFFERS],
}

impl<'a> Staging<'a> {
    pub fn experience(&self) -> Experience {
        *lock(self.on.experiences()).of(self.packed.packing.bound.arithmetic)
    }

    /// The kernel for so many queries in a cloud or visits to a cell, or else the one for many, if that works.
    pub fn kernel(
        &self,
        run: &Run<'_>,
        queries: usize,
        by_cells: bool,
    ) -> Result<Option<ScanKernel>> {
        let labels = self.on.search.scanned_labels();
        for queries in [queries, usize::MAX] {
            let scan = Scan { bound: self.packed.packing.bound, queries, labels, by_cells };
            if let Some(kernel) = if_usable(admit(run.accelerator, self.scanner, &scan))? {
                return Ok(Some(kernel));
            }
        }
        Ok(None)
    }

    /// Returns `None` if there is no kernel, or no room for even one query. The caller adds scratch of
    /// its own, for a chunk of so many queries.
    pub fn stage(
        self,
        run: &Run<'_>,
        class: &Class<'_>,
        attempt: Attempt,
        own_bytes: impl Fn(usize) -> usize,
    ) -> Result<Option<Staged<'a>>> {
        let Self { on, packed, duplicates, .. } = self;
        let (queries, columns, k) =
            (class.rows.len(), packed.packing.layout.columns, on.search.scanned_k().max(1));
        let Some(kernel) = self.kernel(run, queries / class.runs.len(), false)? else {
            return Ok(None);
        };
        let (shape, visiting) = match &on.cells {
            Some((_, plan)) => {
                let Some(visiting) = self.kernel(run, plan.usual_visitors(queries), true)? else {
                    return Ok(None);
                };
                let points = plan.points_met(&on.load(queries));
                (
                    Shape { points, fewest_points: points, queries, columns, k },
                    Some(Visiting::new(visiting, &run.budget)),
                )
            }
            None => (class.shape(on, columns, k), None),
        };
        let launches =
            Launches { on, packed, kernel: &kernel, visiting: visiting.as_ref(), duplicates };
        let blocking = |queries| Blocking::new(&kernel, class, queries);
        // The blocks of small clouds are partly empty.
        let block = match class.runs.len() {
            1 => kernel.shape.block,
            _ => shape.queries.div_ceil(blocking(shape.queries).most_blocks),
        };
        // By cells, a query has little more room than it is expected to need.
        let crowding = on
            .cells
            .as_ref()
            .map_or(1.0, |_| self.experience().crowding().clamp(1.0, MOST_CROWDING));
        let plan = ChunkPlan::plan(
            &ScanShape {
                block,
                hit_inflation: crowding * kernel.shape.hit_inflation,
                ..kernel.shape
            },
            &shape,
            (attempt, on.cells.is_some()),
            |queries| {
                launches.own_sizes(queries, blocking(queries)).iter().sum::<usize>()
                    + own_bytes(queries)
            },
            &run.budget,
        );
        log::trace!("{}: {plan:?}", self.scanner.strategy());
        let blocking = blocking(plan.queries);
        let sizes = launches.scratch_sizes(&plan, blocking);
        let fits = sizes.iter().sum::<usize>() + own_bytes(plan.queries) <= run.budget.work_bytes;
        Ok(fits.then_some(Staged { staging: self, kernel, visiting, shape, plan, blocking, sizes }))
    }
}

impl Staged<'_> {
    pub fn launches(&self) -> Launches<'_> {
        let Staging { on, packed, duplicates, .. } = self.staging;
        Launches { on, packed, kernel: &self.kernel, visiting: self.visiting.as_ref(), duplicates }
    }

    pub fn chunks<'c>(&self, class: &'c Class<'_>) -> Vec<Blocks<'c>> {
        self.launches().chunks(class, self.blocking, &self.plan)
    }
}
