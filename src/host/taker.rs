//! A radius search's consumer on the host. Each thread has its own, and hands in what it has taken.

use super::task::Task;
use crate::model::{
    Consumer, Entry, Forest, Harvest, Parcel, Result, TOGETHER, Tally, reserve, vectorised,
};

/// The harvest hears of so many matches at a time.
const MATCHES_PER_NOTE: u64 = 1 << 18;

/// Up to this length, counting the lower ones for each index is the fastest way to order a list.
const MOST_RANKED: usize = 192;

/// Up to so many, counting the distances within each radius is faster than seeking each one's bin.
const FEW_BINS: usize = 32;

/// Points count from the start of the task's.
pub(super) struct Taker<'a> {
    task: &'a Task<'a>,
    harvest: &'a Harvest<'a>,
    pub consumer: Consumer<'a>,
    pub bins: Vec<u64>,
    pub forest: Option<&'a Forest>,
    parcel: Parcel,
    unnoted: Tally,
}

impl<'a> Taker<'a> {
    pub fn new(task: &'a Task<'a>) -> Result<Self> {
        let harvest = task.search.harvest.expect("it is a radius search");
        let (consumer, (parcel, unnoted)) = (harvest.consumer, Default::default());
        let bins =
            if let Consumer::Bins(radii) = consumer { vec![0; radii.len()] } else { Vec::new() };
        let forest = (consumer == Consumer::Unions).then(|| harvest.forest()).transpose()?;
        Ok(Self { task, harvest, consumer, bins, forest, parcel, unnoted })
    }

    /// Whether the consumer needs each match's distance, and not only that it is a match.
    pub fn wants_distances(&self) -> bool {
        self.consumer.has_distances() || !self.bins.is_empty()
    }

    /// Records that a query has so many more matches.
    #[inline]
    pub fn count(&mut self, row: u32, count: usize) -> Result<()> {
        self.unnoted.matches += count as u64;
        if self.unnoted.matches >= MATCHES_PER_NOTE {
            self.harvest.note(std::mem::take(&mut self.unnoted))?;
        }
        if count > 0 && !matches!(self.consumer, Consumer::Bins(_) | Consumer::Unions) {
            self.parcel
                .parts
                .push([self.task.search.query_index(row as usize) as u32, count as u32]);
        }
        Ok(())
    }

    /// Takes some of a query's matches, for a consumer that wants no distances.
    #[inline]
    pub fn take_points(&mut self, row: u32, points: &mut [u32]) -> Result<()> {
        self.count(row, points.len())?;
        let offset = self.task.offset as u32;
        if let Some(forest) = self.forest {
            let own = forest.root_of(self.task.search.query_index(row as usize) as u32);
            points.iter().fold(own, |root, point| forest.unite(root, offset + point));
        } else if self.consumer.lists() {
            let (start, indices) = (self.parcel.indices.len(), &mut self.parcel.indices);
            reserve(indices, points.len())?;
            indices.resize(start + points.len(), 0);
            put_in_order(points, offset, &mut indices[start..]);
        }
        Ok(())
    }

    /// The same for points that ascend, and a consumer that lists them.
    #[inline]
    pub fn take_ascending(&mut self, row: u32, points: &[u32]) -> Result<()> {
        self.count(row, points.len())?;
        reserve(&mut self.parcel.indices, points.len())?;
        self.parcel.indices.extend(points.iter().map(|point| self.task.offset as u32 + point));
        Ok(())
    }

    /// Takes some of a query's matches, for any consumer.
    pub fn take_entries(&mut self, row: u32, entries: &mut [Entry]) -> Result<()> {
        match self.consumer {
            Consumer::Counts { .. } => return self.count(row, entries.len()),
            Consumer::Bins(_) => {
                entries.iter().for_each(|entry| self.add_to_bin(entry.distance()));
                return self.count(row, entries.len());
            }
            Consumer::Unions | Consumer::Pairs { has_distances: false } => {
                let mut points = Vec::from_iter(entries.iter().map(|entry| entry.index() as u32));
                return self.take_points(row, &mut points);
            }
            Consumer::Matches => entries.sort_unstable(),
            Consumer::Pairs { .. } => entries.sort_unstable_by_key(|entry| entry.index()),
        }
        self.count(row, entries.len())?;
        let Parcel { indices, distances, .. } = &mut self.parcel;
        reserve(indices, entries.len()).and(reserve(distances, entries.len()))?;
        indices.extend(entries.iter().map(|entry| (self.task.offset + entry.index()) as u32));
        distances.extend(entries.iter().map(|entry| entry.distance()));
        Ok(())
    }

    #[inline]
    fn add_to_bin(&mut self, distance: f64) {
        if let Consumer::Bins(radii) = self.consumer {
            self.bins[radii.partition_point(|&radius| radius < distance)] += 1;
        }
    }

    #[inline(always)]
    pub fn add_to_bins(&mut self, distances: &[f64]) {
        let (Consumer::Bins(radii), true) = (self.consumer, self.bins.len() <= FEW_BINS) else {
            return distances.iter().for_each(|&distance| self.add_to_bin(distance));
        };
        let mut earlier = 0;
        for (bin, &radius) in self.bins.iter_mut().zip(radii) {
            let within = distances.iter().filter(|&&distance| distance <= radius).count() as u64;
            *bin += within - std::mem::replace(&mut earlier, within);
        }
    }

    /// Records that so many queries have met all the points.
    #[inline]
    pub fn end_queries(&mut self, count: usize) {
        self.unnoted.queries += count as u64;
    }

    pub fn hand_in(self) -> Result<()> {
        self.harvest.add_parcel(self.parcel);
        if !self.bins.is_empty() {
            self.harvest.add_bins(&self.bins);
        }
        self.harvest.note(self.unnoted)
    }
}

/// Writes distinct points in ascending order, each moved by the offset.
fn put_in_order(points: &mut [u32], offset: u32, to: &mut [u32]) {
    if points.len() > MOST_RANKED {
        points.sort_unstable();
        return to.iter_mut().zip(points).for_each(|(to, point)| *to = offset + *point);
    }
    vectorised(
        #[inline(always)]
        |_| {
            for some in points.chunks(2 * TOGETHER) {
                let (mut own, mut ranks) = ([0; 2 * TOGETHER], [0_u32; 2 * TOGETHER]);
                own[..some.len()].copy_from_slice(some);
                for other in &*points {
                    // Left to itself, the compiler vectorises the outer loop.
                    let other = *std::hint::black_box(other);
                    for at in 0..2 * TOGETHER {
                        ranks[at] += u32::from(other < own[at]);
                    }
                }
                some.iter().zip(ranks).for_each(|(point, rank)| to[rank as usize] = offset + point);
            }
        },
    );
}
