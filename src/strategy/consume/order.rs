//! Launches the kernels that measure lists and put them in order.

use std::ops::Range;

use crate::compute::{Buffer, Grid, Groups, Kernel, Program, Run};
use crate::kernels::{MergeLists, OrderRuns, OrderShort, Ordering, Rounding, lists_source};
use crate::model::{Consumer, Result};
use crate::plan::OrderPlan;
use crate::strategy::shard_search::ShardSearch;
use crate::system::parallel;

/// The lists of some slots, as a source has left them.
pub(super) struct Listed<'a> {
    pub slots: &'a Buffer,
    pub starts: &'a Buffer,
    /// With the room of each slot in it.
    pub shorts: (&'a Buffer, usize),
    pub list: &'a Buffer,
    pub range: Range<usize>,
    pub entries: u64,
    pub longest: usize,
}

impl Listed<'_> {
    /// What [`ordering`](Self::ordering) needs for the keys.
    pub fn key_bytes(entries: u64, longest: usize) -> usize {
        if longest > OrderPlan::RUN_LENGTH { 8 * entries as usize } else { 0 }
    }

    /// It writes `u32` indices and f64 distances, in the order of the lists.
    pub fn ordering<'a>(
        &'a self,
        (on, consumer): (&'a ShardSearch<'_>, Consumer<'_>),
        [search, key_space, indices, distances]: [&'a Buffer; 4],
    ) -> Ordering<'a> {
        let [images, lattices] = on.image_buffers();
        Ordering {
            images,
            lattices,
            shifts: indices,
            points: &on.points().buffer,
            queries: on.queries.buffer,
            search,
            slots: self.slots,
            starts: self.starts,
            shorts: self.shorts.0,
            short_room: self.shorts.1,
            list: self.list,
            key_space,
            offsets: self.starts,
            indices,
            distances,
            index_at: 0,
            owner_at: 0,
            step: 1,
            origin: self.range.start,
            first: self.range.start,
            end: self.range.end,
            share: 1,
            first_run: 0,
            run_end: 1,
            columns: on.search.space.columns,
            by_query: false,
            by_distance: consumer == Consumer::Matches,
            have_distances: consumer.has_distances(),
            have_owners: false,
            cloud_size: 0,
            are_wide: false,
            rounding: Rounding::F64 as u32,
        }
    }

    pub fn order(
        &self,
        run: &mut Run<'_>,
        on: &ShardSearch<'_>,
        order: Ordering<'_>,
    ) -> Result<()> {
        let program =
            &run.program(&lists_source(run.limits(), on.measured(), on.search.post_hook))?;
        let (measuring, runs) =
            (order.columns / 4 + 32, self.longest.div_ceil(OrderPlan::RUN_LENGTH));
        let usual = (self.entries as usize / self.range.len()).min(OrderPlan::SHORT_LIST);
        // Each work-item ranks two entries at once.
        let items = usual / 2;
        self.launch(run, program, order, [1, items, measuring], |order| OrderShort { order })?;
        let items = OrderPlan::RUN_LENGTH;
        if self.longest > OrderPlan::SHORT_LIST {
            self.launch(run, program, order, [runs, items, measuring], |order| OrderRuns {
                order,
            })?;
        }
        if runs > 1 {
            self.launch(run, program, order, [runs, items, 4 * runs], |order| MergeLists {
                order,
            })?;
        }
        Ok(())
    }

    /// For lists of up to so many runs, in work-groups for so many entries, each of which takes so many loads.
    fn launch<'a, K: Kernel>(
        &self,
        run: &mut Run<'_>,
        program: &Program,
        order: Ordering<'a>,
        [runs, entries, loads]: [usize; 3],
        kernel: impl Fn(Ordering<'a>) -> K,
    ) -> Result<()> {
        let (limits, count) = (run.limits(), self.range.len());
        let group_size = run.group_size::<K>(program, Groups { count: usize::MAX, entries })?;
        // Few lists are cut across their runs, and many between the lists.
        let launches = OrderPlan::launches(limits, &run.budget, self.entries, loads);
        let across_runs = launches.min(runs);
        for runs in parallel::ranges(runs, runs.div_ceil(across_runs)) {
            for slots in parallel::ranges(count, count.div_ceil(launches.div_ceil(across_runs))) {
                let (first, end) = (order.origin + slots.start, order.origin + slots.end);
                let share = OrderPlan::share(limits, slots.len());
                let columns = slots.len().div_ceil(share);
                let groups =
                    [columns, runs.len().min((64 * limits.compute_units).div_ceil(columns))];
                let own = Ordering {
                    first,
                    end,
                    share,
                    first_run: runs.start,
                    run_end: runs.end,
                    ..order
                };
                run.launch("order", program, Grid { groups, group_size }, &kernel(own))?;
            }
        }
        Ok(())
    }
}
