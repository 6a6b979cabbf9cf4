//! Chooses the kernel, the chunks and the scratch with which a class of queries is screened.

use super::blocks::{Blocking, Blocks};
use super::launches::Launches;
use super::probe::admit;
use super::scanner::{Scan, ScanKernel, Scanner};
use crate::compute::Run;
use crate::index::{Duplicates, Packed};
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
    pub duplicates: Option<&'a Duplicates>,
}

pub(super) struct Staged<'a> {
    staging: Staging<'a>,
    pub kernel: ScanKernel,
    pub shape: Shape,
    pub plan: ChunkPlan,
    blocking: Blocking,
    pub sizes: [usize; SCRATCH_BUFFERS],
}

impl<'a> Staging<'a> {
    pub fn experience(&self) -> Experience {
        lock(self.on.experiences())
            .of(self.packed.packing.bound.arithmetic)
            .copied()
            .unwrap_or_default()
    }

    /// The kernel for so many queries in a cloud, or else the one for many, if that works.
    pub fn kernel(&self, run: &Run<'_>, queries: usize) -> Result<Option<ScanKernel>> {
        let labels = self.on.search.scanned_labels();
        for queries in [queries, usize::MAX] {
            let (bound, by_cells) = (self.packed.packing.bound, self.packed.by_cell.is_some());
            let scan = Scan { bound, queries, labels, by_cells };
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
        let Some(kernel) = self.kernel(run, queries / class.runs.len())? else { return Ok(None) };
        let shape = match &on.cells {
            Some((_, plan)) => {
                let points = plan.points_met(&on.load(queries), kernel.shape.block);
                Shape { points, fewest_points: points, queries, columns, k }
            }
            None => class.shape(on, columns, k),
        };
        let launches = Launches { on, packed, kernel: &kernel, duplicates };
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
        Ok(fits.then_some(Staged { staging: self, kernel, shape, plan, blocking, sizes }))
    }
}

impl Staged<'_> {
    pub fn launches(&self) -> Launches<'_> {
        let Staging { on, packed, duplicates, .. } = self.staging;
        Launches { on, packed, kernel: &self.kernel, duplicates }
    }

    pub fn chunks<'c>(&self, class: &'c Class<'_>) -> Vec<Blocks<'c>> {
        let Staging { on, packed, .. } = self.staging;
        self.blocking.chunks(
            class,
            self.plan.queries,
            &on.points().clouds,
            packed.packing.layout.tile,
        )
    }
}
