//! What the parts of a radius search have found, and how that becomes its result.

use std::ops::Range;

use super::consumer::Consumer;
use super::error::{Error, Result};
use super::instructions::prefetch;
use super::points::zeroed_vec;
use super::ranking::Entry;
use super::results::cleared;
use crate::system::parallel;

/// The entries that one more thread should have to copy.
const ENTRIES_PER_THREAD: usize = 1 << 16;

const ROWS_AHEAD: usize = 8;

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

    pub fn by_query(&self, queries: Range<usize>, consumer: Consumer<'_>) -> Result<ByQuery<'_>> {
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
        let widths =
            [1 + usize::from(consumer != Consumer::Matches), consumer.has_distances().into()];
        Ok(ByQuery { parcels: &self.parcels, first: queries.start, widths, links, heads, offsets })
    }
}

/// A crop's lists, sorted by their queries.
pub(crate) struct ByQuery<'a> {
    parcels: &'a [Parcel],
    /// The index of the first query.
    first: usize,
    /// The indices and the distances that an entry has in the result. One with two indices is a pair.
    widths: [usize; 2],
    links: Vec<Link>,
    heads: Vec<usize>,
    offsets: Vec<usize>,
}

impl ByQuery<'_> {
    pub fn entries(&self) -> usize {
        self.offsets[self.heads.len()]
    }

    /// Ranges of the queries for threads to copy, each with the number of its entries.
    pub fn shares(&self) -> impl Iterator<Item = (Range<usize>, usize)> {
        let (Self { offsets, heads, .. }, mut row) = (self, 0);
        let share = parallel::share_length(self.entries(), 1, ENTRIES_PER_THREAD);
        std::iter::from_fn(move || {
            let end = offsets.partition_point(|&at| at < offsets[row] + share).min(heads.len());
            let start = std::mem::replace(&mut row, end);
            (start < end).then(|| (start..end, offsets[end] - offsets[start]))
        })
    }

    /// Gives `take` a query's indices and distances, in the consumer's order.
    #[inline(always)]
    pub fn visit(&self, row: usize, mut take: impl FnMut(&[u32], &[f64])) -> Result<()> {
        // The parts lie in the order in which a tree met their queries, which is as good as random.
        if let Some(&later) = self.heads.get(row + 2 * ROWS_AHEAD) {
            prefetch(&self.links[later..=later]);
        }
        let soon = self.peek(row + ROWS_AHEAD);
        prefetch(&soon[..soon.len().min(64)]);
        let head = self.links[self.heads[row]];
        if head.next > 0 {
            let (indices, distances) = self.merged(head)?;
            take(&indices, &distances);
        } else if head.count > 0 {
            let (indices, distances) = self.part(head);
            take(indices, distances);
        }
        Ok(())
    }

    /// Some of the indices of a query, if there is such a one.
    #[inline(always)]
    pub fn peek(&self, row: usize) -> &[u32] {
        self.heads
            .get(row)
            .filter(|&&head| head > 0)
            .map_or(&[], |&head| self.part(self.links[head]).0)
    }

    #[inline(always)]
    fn part(&self, Link { parcel, count, start, .. }: Link) -> (&[u32], &[f64]) {
        let (own, range) = (&self.parcels[parcel as usize], start..start + count as usize);
        (&own.indices[range.clone()], own.distances.get(range).unwrap_or_default())
    }

    fn merged(&self, head: Link) -> Result<(Vec<u32>, Vec<f64>)> {
        let (chain, mut all) =
            (|link: &Link| (link.next > 0).then(|| self.links[link.next]), Vec::new());
        for (indices, distances) in
            std::iter::successors(Some(head), chain).map(|link| self.part(link))
        {
            reserve(&mut all, indices.len())?;
            let distances = distances.iter().copied().chain(std::iter::repeat(0.0));
            all.extend(
                indices.iter().zip(distances).map(|(&at, own)| Entry::new(own, at as usize)),
            );
        }
        match self.widths {
            [1, _] => all.sort_unstable(),
            _ => all.sort_unstable_by_key(|entry| entry.index()),
        }
        let (mut indices, mut distances) = (Vec::new(), Vec::new());
        reserve(&mut indices, all.len())
            .and(reserve(&mut distances, all.len() * self.widths[1]))?;
        indices.extend(all.iter().map(|entry| entry.index() as u32));
        distances.extend(all[..all.len() * self.widths[1]].iter().map(|entry| entry.distance()));
        Ok((indices, distances))
    }

    pub fn into_lists(self) -> Result<Lists> {
        let mut indices = cleared(self.entries(), self.widths[0])?.into_raw_vec_and_offset().0;
        let mut distances = cleared(self.entries(), self.widths[1])?.into_raw_vec_and_offset().0;
        let mut rest = (&mut indices[..], &mut distances[..]);
        let job = |(rows, entries): (_, usize)| {
            let [of_indices, of_distances] = self.widths.map(|each| ..each * entries);
            let own = rest.0.split_off_mut(of_indices).zip(rest.1.split_off_mut(of_distances));
            (rows, own.expect("the matches were counted"))
        };
        let copied =
            parallel::map(self.shares().map(job).collect(), |(rows, to)| self.copy(rows, to));
        copied.into_iter().collect::<Result<()>>()?;
        Ok(Lists { offsets: self.offsets, indices, distances })
    }

    fn copy(
        &self,
        mut rows: Range<usize>,
        (to_indices, to_distances): (&mut [usize], &mut [f64]),
    ) -> Result<()> {
        let mut at = 0;
        rows.try_for_each(|row| {
            self.visit(row, |indices, distances| {
                if self.widths[0] == 1 {
                    let places = to_indices[at..].iter_mut().zip(indices);
                    places.for_each(|(place, &index)| *place = index as usize);
                } else {
                    let places = to_indices.as_chunks_mut().0[at..].iter_mut().zip(indices);
                    places.for_each(|(place, &index)| *place = [self.first + row, index as usize]);
                }
                if !distances.is_empty() {
                    to_distances[at..][..distances.len()].copy_from_slice(distances);
                }
                at += indices.len();
            })
        })
    }
}
