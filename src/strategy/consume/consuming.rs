//! Runs a source's passes, and sends what they find to the harvest, or keeps it on the device.

use std::ops::Range;

use super::kept::{Kept, KeptParcel};
use super::order::Listed;
use super::starts::{Lengths, SUMS_BYTES, add_up};
use crate::compute::{Buffer, Resident, Run};
use crate::host::{Task, take_parcel};
use crate::kernels::{
    Consumption, EncodedJob, PackCounts, PlantForest, Slot, Takings, tallies_source,
};
use crate::model::{Consumer, Error, Forest, Harvest, Parcel, Result, Search, Tally, if_able};
use crate::plan::OrderPlan;
use crate::strategy::shard_search::ShardSearch;

pub(in crate::strategy) const CONSUMER_BUFFERS: usize = 9;

/// Lists go to the host in pieces of so many entries, unless one query can have more.
const ENTRIES_AT_ONCE: usize = 1 << 22;

/// One strategy's turn at a radius search on one shard.
pub(crate) struct Consuming<'a> {
    pub(in crate::strategy) on: &'a ShardSearch<'a>,
    /// The search with this turn's own harvest.
    search: Search<'a>,
    harvest: &'a Harvest<'a>,
    /// The caller's values, if the host finishes.
    pub(in crate::strategy) on_host: Option<Task<'a>>,
    /// What the device does with a pair. Where it cannot hold the forest, it lists the pairs for the host.
    consumer: Consumer<'a>,
    job: EncodedJob,
    forest: Option<Resident>,
    /// What the queries that were cut had found by then.
    abandoned: Tally,
    /// Set if the results stay on the device.
    kept: Option<Kept>,
}

/// The consumer's part of a source's scratch, with the job written to it.
pub(in crate::strategy) struct Station<'a> {
    pub search: &'a Buffer,
    pub job_at: usize,
    buffers: &'a [Buffer; CONSUMER_BUFFERS],
    /// Whether an earlier launch has left its takings.
    is_used: bool,
}

pub(in crate::strategy) struct Taken {
    /// The queries that are left to another attempt.
    pub cut: Vec<u32>,
    /// The leaves that the parties of a walk have met, or a screen's hits.
    pub met: u64,
}

/// Launches a pass for some slots.
type Source<'a> = dyn Fn(&mut Run<'_>, Consumption<'_>) -> Result<()> + 'a;

impl<'a> Consuming<'a> {
    /// `earlier` is what other strategies have left, if the results stay on the device.
    pub fn new(
        run: &mut Run<'_>,
        (on, search): (&'a ShardSearch<'a>, Search<'a>),
        on_host: Option<Task<'a>>,
        earlier: Option<&Kept>,
    ) -> Result<Self> {
        let (harvest, count) =
            (search.harvest.expect("it is a radius search"), on.points().count());
        let forest = match harvest.consumer {
            Consumer::Unions if earlier.is_some() => Some(run.resident(4 * count)?),
            Consumer::Unions if count == harvest.points() => if_able(run.resident(4 * count))?,
            _ => None,
        };
        if let Some(forest) = &forest {
            let earlier = earlier.and_then(|kept| kept.forest.as_ref());
            let (continues, earlier) = (earlier.is_some(), earlier.unwrap_or(forest));
            let program = run.program(&tallies_source(run.limits()))?;
            let kernel = PlantForest { earlier, forest, count, continues };
            run.launch_items("clusters", &program, count, &kernel)?;
        }
        let consumer = match harvest.consumer {
            Consumer::Unions if forest.is_none() => Consumer::Pairs { has_distances: false },
            own => own,
        };
        let (queries, frame) = ((&search, on.queries.count), on.points().design.frame.as_ref());
        let job = EncodedJob::new(on.encoded.clone(), queries, consumer, frame);
        let on_host = on_host.map(|task| Task { search, ..task });
        let kept = earlier.map(|_| Kept::default());
        Ok(Self {
            on,
            search,
            harvest,
            on_host,
            consumer,
            job,
            forest,
            abandoned: Tally::default(),
            kept,
        })
    }

    /// Ends the turn, and gives what it leaves on the device.
    pub fn end(self, run: &mut Run<'_>) -> Result<Kept> {
        if let Some(kept) = self.kept {
            return Ok(Kept { forest: self.forest, ..kept });
        }
        if let Some(forest) = &self.forest {
            let parents: Vec<u32> = run.read(forest, self.harvest.points())?;
            self.harvest.add_forest(Forest::of_parents(parents.into_iter())?);
        }
        Ok(Kept::default())
    }

    pub(in crate::strategy) fn harvest(&self) -> &Harvest<'a> {
        self.harvest
    }

    fn may_list(&self) -> bool {
        self.consumer.lists() || self.on_host.is_some()
    }

    /// Whether the device puts the lists in order. Otherwise the host has more to do with them.
    fn orders(&self) -> bool {
        self.harvest.consumer.lists() && self.on_host.is_none()
    }

    /// The scratch for launches of up to so many queries: the job, the slots, their starts, the sums of
    /// those, the short lists, and the other lists with their keys, indices and distances.
    pub(in crate::strategy) fn sizes(
        &self,
        slots: usize,
        work_bytes: usize,
    ) -> [usize; CONSUMER_BUFFERS] {
        let job = size_of_val(&self.job.words[..]);
        if self.kept.is_some() {
            return [job, 0, 0, SUMS_BYTES, 0, 0, 0, 0, 0];
        }
        let ordered = usize::from(self.orders());
        let each = [4 * usize::from(self.may_list()), 8 * ordered, 4 * ordered, 8 * ordered];
        let longest = self.on.points().clouds.largest;
        let fitting = work_bytes / 2 / each.iter().sum::<usize>().max(1);
        let entries = slots.saturating_mul(longest).min(ENTRIES_AT_ONCE.max(longest)).min(fitting);
        let [list, keys, indices, distances] = each.map(|bytes| bytes * entries);
        let (of_slots, starts) = (slots * size_of::<Slot>(), 8 * (slots + 1));
        let left = (work_bytes / 2).saturating_sub(job + of_slots + starts + SUMS_BYTES);
        let shorts = 4 * slots * self.short_room(left, slots);
        [job, of_slots, starts, SUMS_BYTES, shorts, list, keys, indices, distances]
    }

    /// The rows that a first pass keeps for each of so many queries, in so many bytes.
    fn short_room(&self, bytes: usize, queries: usize) -> usize {
        let most = OrderPlan::SHORT_LIST.min(self.on.points().clouds.largest);
        if self.orders() { most.min(bytes / 4 / queries.max(1)) } else { 0 }
    }

    /// The most queries of a launch for which that scratch takes at most so many bytes. It may be none.
    pub(in crate::strategy) fn fitting_slots(&self, work_bytes: usize) -> usize {
        let fixed = size_of_val(&self.job.words[..]) + SUMS_BYTES;
        (work_bytes / 2).saturating_sub(fixed) / (size_of::<Slot>() + 12)
    }

    pub(in crate::strategy) fn station<'b>(
        &self,
        run: &mut Run<'_>,
        buffers: &'b [Buffer; CONSUMER_BUFFERS],
    ) -> Result<Station<'b>> {
        run.write(&buffers[0], &self.job.words)?;
        Ok(Station { search: &buffers[0], job_at: self.job.job_at, buffers, is_used: false })
    }

    /// Takes the pairs that a source finds for so many slots.
    pub(in crate::strategy) fn take(
        &mut self,
        run: &mut Run<'_>,
        station: &mut Station<'_>,
        count: usize,
        source: &Source<'_>,
    ) -> Result<Taken> {
        let ([search, slots, starts, sums, shorts, list, ..], at) =
            (station.buffers, self.job.takings_at());
        if std::mem::replace(&mut station.is_used, true) {
            run.queue.write(search, 4 * at, &[0; size_of::<Takings>()])?;
        }
        let (mut lasting, mut short_room) = (None, self.short_room(shorts.bytes(), count));
        if self.kept.is_some() {
            short_room = self.short_room(run.budget.work_bytes, self.on.queries.count);
            let sizes = [count * size_of::<Slot>(), 8 * (count + 1), 4 * count * short_room];
            let [slots, starts, shorts] = sizes.map(|bytes| run.resident(bytes));
            lasting = Some([slots?, starts?, shorts?]);
        }
        let [slots, starts, shorts] = lasting
            .as_ref()
            .map_or([slots, starts, shorts], |own| own.each_ref().map(|own| &**own));
        // Any buffer stands in for one that is not read.
        let (forest, job_at) = (self.forest.as_deref().unwrap_or(sums), self.job.job_at);
        let [images, lattices] = self.on.image_buffers();
        let counting = Consumption {
            images,
            lattices,
            search,
            job_space: search,
            slots,
            starts,
            shorts,
            list,
            forest,
            job_at,
            first: 0,
            end: count,
            short_room,
            lists: false,
        };
        source(run, counting)?;
        if self.may_list() {
            let lengths = Lengths { buffer: slots, stride: 4, word: 2, count };
            add_up(run, lengths, [sums, starts], (search, at))?;
        }

        let takings: Takings =
            bytemuck::cast_slice(&run.read_range::<u32>(search, at..at + Takings::WORDS)?)[0];
        if takings.contradicted > 0 {
            return Err(Error::wrong_bound());
        }
        let (entries, longest) = (takings.listed(), takings.longest as usize);
        let is_read = takings.cut > 0 || self.kept.is_none() && entries > 0;
        let all: Vec<Slot> = run.read(slots, if is_read { count } else { 0 })?;
        let among = if takings.cut > 0 { &all[..] } else { &[] };
        let cut = Vec::from_iter(among.iter().filter(|slot| slot.is_cut()).map(|slot| slot.query));
        // What the host has still to measure, it notes itself.
        let matches = takings.taken() + if self.on_host.is_none() { entries } else { 0 };
        self.harvest.note(Tally { matches, queries: (count - cut.len()) as u64 })?;
        self.abandoned.matches += takings.abandoned();
        self.abandoned.queries += cut.len() as u64;
        self.harvest.check_with(self.abandoned)?;
        run.report.rescored += takings.scored();
        if self.orders() && self.consumer.has_distances() {
            run.report.rescored += entries;
        }
        if let Consumer::Bins(radii) = self.consumer {
            self.harvest.add_bins(&takings.bins(radii.len()));
        }

        if let (Some([slots, starts, shorts]), Some(kept)) = (lasting.clone(), &mut self.kept) {
            let list = run.resident(if longest > short_room { 4 * entries as usize } else { 0 })?;
            if longest > short_room {
                source(run, Consumption { list: &list, lists: true, ..counting })?;
            }
            let parcel =
                KeptParcel { slots, starts, shorts, short_room, list, count, entries, longest };
            kept.parcels.push(parcel);
        } else {
            for range in pieces(&all, self.room(station))? {
                let lengths = || all[range.clone()].iter().map(|slot| slot.listed as usize);
                let (entries, longest) =
                    (lengths().sum::<usize>() as u64, lengths().max().unwrap_or(0));
                let (first, end, shorts) = (range.start, range.end, (shorts, short_room));
                if longest > short_room {
                    source(run, Consumption { first, end, lists: true, ..counting })?;
                }
                let listed = Listed { slots, starts, shorts, list, range, entries, longest };
                self.download(run, station, &all[first..end], &listed)?;
            }
            if let Consumer::Counts { .. } = self.consumer {
                // The lists are done with their starts.
                self.download_counts(run, PackCounts { slots, parts: starts, count })?;
            }
        }
        Ok(Taken { cut, met: takings.met() })
    }

    /// The entries that a station's lists hold. A buffer may be larger than was asked for.
    fn room(
        &self,
        Station { buffers: [.., list, keys, indices, distances], .. }: &Station<'_>,
    ) -> usize {
        let ordered = (keys.bytes() / 8).min(indices.bytes() / 4).min(distances.bytes() / 8);
        (list.bytes() / 4).min(if self.orders() { ordered } else { usize::MAX })
    }

    /// Turns pairs of a query and a count into a parcel's parts.
    fn parts(&self, mut parts: Vec<[u32; 2]>) -> Vec<[u32; 2]> {
        parts.retain_mut(|[query, count]| {
            *query = self.search.query_index(*query as usize) as u32;
            *count > 0
        });
        parts.shrink_to_fit();
        parts
    }

    fn download_counts(&self, run: &mut Run<'_>, kernel: PackCounts<'_>) -> Result<()> {
        let program = run.program(&tallies_source(run.limits()))?;
        run.launch_items("offsets", &program, kernel.count, &kernel)?;
        let parts = self.parts(run.read(kernel.parts, kernel.count)?);
        self.harvest.add_parcel(Parcel { parts, ..Parcel::default() });
        Ok(())
    }

    /// Brings the lists of a range of the slots to the host.
    fn download(
        &self,
        run: &mut Run<'_>,
        station: &Station<'_>,
        own: &[Slot],
        listed: &Listed<'_>,
    ) -> Result<()> {
        let ([search, .., list, keys, indices, distances], entries) =
            (station.buffers, listed.entries as usize);
        let parts = Vec::from_iter(own.iter().map(|slot| [slot.query, slot.listed]));
        if self.orders() {
            let order =
                listed.ordering((self.on, self.consumer), [search, keys, indices, distances]);
            listed.order(run, self.on, order)?;
            self.harvest.add_parcel(Parcel {
                parts: self.parts(parts),
                indices: run.read(indices, entries)?,
                distances: run.read(distances, if order.have_distances { entries } else { 0 })?,
            });
            return Ok(());
        }
        let rows: Vec<u32> = run.read(list, entries)?;
        if let Some(task) = &self.on_host {
            run.report.rescored += entries as u64;
            return take_parcel(task, &parts, &rows);
        }
        let (forest, first, mut rows) =
            (self.harvest.forest()?, self.on.points().range.start as u32, rows.iter());
        for [query, count] in self.parts(parts) {
            rows.by_ref()
                .take(count as usize)
                .fold(query, |root, row| forest.unite(root, first + row));
        }
        Ok(())
    }
}

/// Ranges of the slots, each of whose lists together have some entries, and at most so many.
fn pieces(slots: &[Slot], room: usize) -> Result<Vec<Range<usize>>> {
    let (mut pieces, mut entries) = (Vec::<Range<usize>>::new(), 0);
    for (at, length) in slots.iter().map(|slot| slot.listed as usize).enumerate() {
        match pieces.last_mut() {
            _ if length == 0 => {}
            Some(last) if entries + length <= room => {
                (last.end, entries) = (at + 1, entries + length)
            }
            _ if length <= room => {
                pieces.push(at..at + 1);
                entries = length;
            }
            _ => {
                return Err(Error::out_of_memory(format!(
                    "the {length} matches of one query need more scratch than the memory limit leaves"
                )));
            }
        }
    }
    Ok(pieces)
}
