//! What a radius search has left on the device, and its way into the caller's own memory there.

use super::order::Listed;
use super::starts::{Lengths, SUMS_BYTES, add_up};
use crate::compute::{Resident, Run};
use crate::kernels::{DeviceImages, NameClusters, Ordering, PlaceCounts, Rounding, tallies_source};
use crate::model::{Consumer, Result};
use crate::strategy::shard_search::ShardSearch;

/// The slots of one launch, and their lists.
pub(super) struct KeptParcel {
    pub slots: Resident,
    pub starts: Resident,
    pub shorts: Resident,
    pub short_room: usize,
    pub list: Resident,
    pub count: usize,
    pub entries: u64,
    pub longest: usize,
}

#[derive(Default)]
pub(crate) struct Kept {
    pub(super) parcels: Vec<KeptParcel>,
    pub(super) forest: Option<Resident>,
}

/// The caller's memory on the device. Its integers are `i64`.
pub(crate) struct Exits {
    /// For counts and clusters, one for each query. For pairs, each follows its query's index.
    pub indices: Resident,
    /// Where each query's matches start. Without them, the queries' indices follow all of the points'.
    pub offsets: Option<Resident>,
    pub distances: Option<(Resident, Rounding)>,
    /// Those of a neighbour list, as `i32`.
    pub shifts: Option<Resident>,
}

#[derive(Clone, Copy)]
pub(crate) struct Outlet<'a> {
    /// Gives the exits for lists of so many entries.
    pub exits: &'a dyn Fn(usize) -> Result<Exits>,
    /// Set for a neighbour list.
    pub images: Option<&'a DeviceImages>,
}

impl Kept {
    /// Adds what a later strategy has left, whose forest continues this one's.
    pub fn add(&mut self, later: Self) {
        self.parcels.extend(later.parcels);
        self.forest = later.forest.or(self.forest.take());
    }

    /// Queues the kernels that write the result.
    pub fn export(
        &self,
        run: &mut Run<'_>,
        on: &ShardSearch<'_>,
        outlet: Outlet<'_>,
    ) -> Result<()> {
        let consumer = on.search.harvest.expect("it is a radius search").consumer;
        let (count, program) = (on.queries.count, run.program(&tallies_source(run.limits()))?);
        let total = self.parcels.iter().map(|parcel| parcel.entries).sum::<u64>();
        let Exits { indices, offsets, distances, shifts } = &(outlet.exits)(total as usize)?;
        if let Some(forest) = &self.forest {
            let kernel = NameClusters { forest, labels: indices, count };
            return run.launch_items("clusters", &program, count, &kernel);
        }
        let place_counts = |run: &mut Run<'_>, counts| {
            self.parcels.iter().try_for_each(|&KeptParcel { ref slots, count, .. }| {
                run.launch_items("offsets", &program, count, &PlaceCounts { slots, counts, count })
            })
        };
        if !consumer.lists() {
            return place_counts(run, indices);
        }

        let keys = self.parcels.iter().map(|own| Listed::key_bytes(own.entries, own.longest)).max();
        let own_offsets = if offsets.is_some() { 0 } else { 8 * (count + 1) };
        let sizes = [8 * count, own_offsets, SUMS_BYTES, 12, on.encoded_bytes(), keys.unwrap_or(0)];
        let lease = run.lease(sizes)?;
        let [counts, own_offsets, sums, summary, search, keys] = &lease.buffers;
        let starts = offsets.as_deref().unwrap_or(own_offsets);
        place_counts(run, counts)?;
        let lengths = Lengths { buffer: counts, stride: 2, word: 0, count };
        add_up(run, lengths, [sums, starts], (summary, 0))?;

        let search = run.table(&on.encoded, search)?;
        let are_pairs = consumer != Consumer::Matches;
        let (to_distances, rounding) = match distances {
            Some((buffer, rounding)) => (buffer, *rounding),
            None => (indices, Rounding::F64),
        };
        let cloud_size = on.search.point_clouds.equal_size.filter(|_| offsets.is_some());
        for parcel in &self.parcels {
            let &KeptParcel { ref slots, ref starts, ref list, count, entries, longest, .. } =
                parcel;
            let shorts = (&*parcel.shorts, parcel.short_room);
            let listed = Listed { slots, starts, shorts, list, range: 0..count, entries, longest };
            let order = Ordering {
                offsets: offsets.as_deref().unwrap_or(own_offsets),
                shifts: shifts.as_ref().unwrap_or(indices),
                index_at: are_pairs.into(),
                owner_at: if are_pairs { 0 } else { total },
                step: 1 + usize::from(are_pairs),
                by_query: true,
                have_distances: distances.is_some(),
                have_owners: offsets.is_none(),
                cloud_size: cloud_size.unwrap_or(0),
                are_wide: true,
                rounding: rounding as u32,
                ..listed.ordering((on, consumer), [search, keys, indices, to_distances])
            };
            if entries > 0 {
                listed.order(run, on, order)?;
            }
        }
        run.wait_and_recycle(lease)
    }
}
