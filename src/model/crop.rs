//! What the parts of a radius search have found, and how that becomes its result.

use std::ops::Range;

use super::consumer::Consumer;
use super::error::{Error, Result};
use super::points::zeroed_vec;
use super::ranking::Entry;
use super::results::cleared;
use crate::system::parallel;

/// The entries that one more thread should have to copy.
const ENTRIES_PER_THREAD: usize = 1 << 16;

/// The matches of some queries, in any order. A query may have a part in several parcels, as with
/// several shards.
#[derive(Default)]
pub(crate) struct Parcel {
    /// A query's index, and the number of its matches here.
    pub parts: Vec<[u32; 2]>,
    /// Part after part, each in the consumer's order. A list that the consumer has no use for is empty.
    pub indices: Vec<u32>,
    pub distances: Vec<f64>,
}

#[derive(Default)]
pub(crate) struct Crop {
    pub parcels: Vec<Parcel>,
    /// The pairs in each bin, unless there are none.
    pub bins: Vec<u64>,
}

/// The matches of all the queries, one after another.
#[derive(Clone, Debug)]
pub(crate) struct Lists {
    pub offsets: Vec<usize>,
    /// For pairs, each follows its query's index.
    pub indices: Vec<usize>,
    pub distances: Vec<f64>,
}

/// Where a part lies. The parts of one query are chained by their numbers, which count from 1.
#[derive(Clone, Copy, bytemuck::Zeroable)]
struct Link {
    parcel: u32,
    count: u32,
    start: usize,
    next: usize,
}

/// Makes room for so many more values.
pub(crate) fn reserve<T>(list: &mut Vec<T>, more: usize) -> Result<()> {
    list.try_reserve(more).map_err(|_| Error::out_of_memory("the host has no room for the matches"))
}

impl Crop {
    pub fn add_bins(&mut self, bins: &[u64]) {
        self.bins.resize(self.bins.len().max(bins.len()), 0);
        self.bins.iter_mut().zip(bins).for_each(|(own, more)| *own += more);
    }

    /// Those of the queries with these indices.
    pub fn counts(&self, queries: Range<usize>) -> Result<Vec<usize>> {
        let mut counts = zeroed_vec(queries.len())?;
        for &[query, count] in self.parcels.iter().flat_map(|parcel| &parcel.parts) {
            counts[query as usize - queries.start] += count as usize;
        }
        Ok(counts)
    }

    pub fn lists(&self, queries: Range<usize>, consumer: Consumer<'_>) -> Result<Lists> {
        let parts = self.parcels.iter().map(|parcel| parcel.parts.len()).sum::<usize>();
        let (mut links, mut used) = (zeroed_vec::<Link>(parts + 1)?, 0);
        let mut heads = zeroed_vec::<usize>(queries.len())?;
        let mut offsets = zeroed_vec::<usize>(queries.len() + 1)?;
        for (parcel, Parcel { parts, .. }) in (0..).zip(&self.parcels) {
            let mut start = 0;
            for &[query, count] in parts {
                let row = query as usize - queries.start;
                used += 1;
                links[used] = Link { parcel, count, start, next: heads[row] };
                (heads[row], start) = (used, start + count as usize);
                offsets[row + 1] += count as usize;
            }
        }
        (0..queries.len()).for_each(|row| offsets[row + 1] += offsets[row]);

        let total = offsets[queries.len()];
        let widths =
            [1 + usize::from(consumer != Consumer::Matches), consumer.has_distances().into()];
        let mut indices = cleared(total, widths[0])?.into_raw_vec_and_offset().0;
        let mut distances = cleared(total, widths[1])?.into_raw_vec_and_offset().0;
        let (mut jobs, mut rest, mut row) = (Vec::new(), (&mut indices[..], &mut distances[..]), 0);
        let share = parallel::share_length(total, 1, ENTRIES_PER_THREAD);
        while row < queries.len() {
            let end = offsets.partition_point(|&at| at < offsets[row] + share).min(queries.len());
            let [of_indices, of_distances] =
                widths.map(|each| ..each * (offsets[end] - offsets[row]));
            let own = rest.0.split_off_mut(of_indices).zip(rest.1.split_off_mut(of_distances));
            jobs.push((row..end, own.expect("the matches were counted")));
            row = end;
        }
        let copied = parallel::map(jobs, |(rows, (indices, distances))| {
            let mut writer = Writer { consumer, indices, distances, at: 0 };
            rows.into_iter().try_for_each(|row| {
                let chain = |link: &Link| (link.next > 0).then(|| links[link.next]);
                let own = std::iter::successors(Some(links[heads[row]]), chain);
                writer.write(queries.start + row, own.filter(|link| link.count > 0), &self.parcels)
            })
        });
        copied.into_iter().collect::<Result<()>>()?;
        Ok(Lists { offsets, indices, distances })
    }
}

/// Fills a stretch of the lists.
struct Writer<'a> {
    consumer: Consumer<'a>,
    indices: &'a mut [usize],
    distances: &'a mut [f64],
    at: usize,
}

impl Writer<'_> {
    fn write(
        &mut self,
        query: usize,
        links: impl Iterator<Item = Link> + Clone,
        parcels: &[Parcel],
    ) -> Result<()> {
        let part = |Link { parcel, count, start, .. }| {
            let (own, range) = (&parcels[parcel as usize], start..start + count as usize);
            (&own.indices[range.clone()], own.distances.get(range).unwrap_or_default())
        };
        if links.clone().nth(1).is_none() {
            links.map(part).for_each(|(indices, distances)| self.append(query, indices, distances));
            return Ok(());
        }
        let mut all = Vec::new();
        for (indices, distances) in links.map(part) {
            reserve(&mut all, indices.len())?;
            let distances = distances.iter().copied().chain(std::iter::repeat(0.0));
            all.extend(
                indices.iter().zip(distances).map(|(&at, own)| Entry::new(own, at as usize)),
            );
        }
        match self.consumer {
            Consumer::Matches => all.sort_unstable(),
            _ => all.sort_unstable_by_key(|entry| entry.index()),
        }
        let width = usize::from(self.consumer.has_distances());
        for entry in all {
            self.append(query, &[entry.index() as u32], &[entry.distance()][..width]);
        }
        Ok(())
    }

    #[inline]
    fn append(&mut self, query: usize, indices: &[u32], distances: &[f64]) {
        if self.consumer == Consumer::Matches {
            let places = self.indices[self.at..].iter_mut().zip(indices);
            places.for_each(|(place, &index)| *place = index as usize);
        } else {
            let places = self.indices.as_chunks_mut().0[self.at..].iter_mut().zip(indices);
            places.for_each(|(place, &index)| *place = [query, index as usize]);
        }
        if !distances.is_empty() {
            self.distances[self.at..][..distances.len()].copy_from_slice(distances);
        }
        self.at += indices.len();
    }
}
