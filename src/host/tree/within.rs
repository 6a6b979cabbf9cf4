//! A radius search in the tree. One walk counts each query's matches, and a second one lists them in
//! exactly that much room.

use std::ops::Range;
use std::sync::Mutex;

use super::allowed::{Allowed, AllowedByCloud};
use super::build::Tree;
use super::order::{CHUNKING, in_order};
use super::sums::{Gauge, with_norm};
use crate::host::all_pairs::{at_most, set_bits};
use crate::host::gather::{gather, group_from};
use crate::host::task::{Chunk, Task};
use crate::model::{Column, Entry, Kept, NO_ROW, Result, TOGETHER};
use crate::system::{lock, parallel};

const PAIRS_PER_LOOK: u64 = 1 << 24;

/// All the queries of a task, whose points are a whole index.
pub(crate) struct RadiusWalk<'a> {
    task: Task<'a>,
    trees: &'a [Tree],
    allowed: AllowedByCloud,
    ordered: Vec<u32>,
    threads: usize,
}

/// Where one query's matches go.
struct Room<'a> {
    indices: &'a mut [usize],
    distances: &'a mut [f64],
}

/// What a walk does with the matches.
#[derive(Clone, Copy)]
enum Pass<'a, 'r> {
    Counting,
    Listing(&'a [Mutex<Room<'r>>]),
}

struct Walker<'a, Add> {
    task: &'a Task<'a>,
    gauge: Gauge<'a, Add>,
    kept: Kept,
    /// The nodes that are still to be entered, each as its level and its number.
    stack: Vec<(usize, usize)>,
    radius: f64,
    /// Sums up to the first are within the radius, and those past the second are not.
    limits: [f64; 2],
    entries: Vec<Entry>,
    indices: Vec<u32>,
    pairs: u64,
}

impl<'a> RadiusWalk<'a> {
    pub(in crate::host) fn new(task: Task<'a>, trees: &'a [Tree], threads: usize) -> Self {
        let ordered = in_order(&task, &Vec::from_iter(0..task.queries.rows() as u32));
        Self { task, trees, allowed: AllowedByCloud::new(&task, trees), ordered, threads }
    }

    /// The number of each query's matches that are to be kept, and the pairs that were measured.
    pub fn count(&self, kept: Kept) -> Result<(Vec<usize>, u64)> {
        let (in_walked_order, pairs) = self.walk(kept, Pass::Counting)?;
        let mut counts = vec![0; self.ordered.len()];
        for (&row, count) in self.ordered.iter().zip(in_walked_order) {
            counts[row as usize] = count;
        }
        Ok((counts, pairs))
    }

    /// Writes the matches that were counted, one query's after another's. `distances` is empty
    /// unless they are kept.
    pub fn list(
        &self,
        kept: Kept,
        counts: &[usize],
        mut indices: &mut [usize],
        mut distances: &mut [f64],
    ) -> Result<()> {
        let rooms = Vec::from_iter(counts.iter().map(|&count| {
            Mutex::new(Room {
                indices: indices.split_off_mut(..count).unwrap_or_default(),
                distances: distances.split_off_mut(..count).unwrap_or_default(),
            })
        }));
        self.walk(kept, Pass::Listing(&rooms)).map(drop)
    }

    fn walk(&self, kept: Kept, pass: Pass<'_, '_>) -> Result<(Vec<usize>, u64)> {
        let space = self.task.search.space;
        let chunks = CHUNKING.cut(&self.task, &self.ordered, self.threads);
        let walked = parallel::map_on(self.threads, chunks, |chunk| {
            with_norm!(space.norm(), add => {
                self.walk_each(&chunk, Gauge::new(&self.trees[chunk.cloud], space, add), kept, pass)
            })
        });
        let (counts, pairs): (Vec<_>, Vec<_>) = walked.into_iter().collect::<Result<_>>()?;
        Ok((counts.concat(), pairs.into_iter().sum()))
    }

    #[inline(always)]
    fn walk_each(
        &self,
        chunk: &Chunk<'_>,
        gauge: Gauge<'_, impl Fn(f64, f64) -> f64>,
        kept: Kept,
        pass: Pass<'_, '_>,
    ) -> Result<(Vec<usize>, u64)> {
        let (task, tree) = (&self.task, gauge.tree);
        let (stack, limits, entries, indices, pairs) = Default::default();
        let mut walker =
            Walker { task, gauge, kept, stack, radius: f64::NAN, limits, entries, indices, pairs };
        let (mut gathered, mut counts) = (vec![[0.0; TOGETHER]; task.points.columns()], Vec::new());
        // Only the last walk counts as progress, but either can be cancelled.
        let is_last = matches!(pass, Pass::Listing(_)) || kept == Kept::Counts;
        let advance = |done: Range<usize>| {
            task.search.progress.advance(done.len() * usize::from(is_last), task.points.rows())
        };
        let (mut reported, mut next_look) = (0, PAIRS_PER_LOOK);
        for rows in chunk.rows.chunks(TOGETHER) {
            let group = group_from(rows.iter().map(|&row| row as usize));
            gather(task.queries, &group, 0, &mut gathered);
            for (lane, &row) in rows.iter().enumerate() {
                walker.gauge.take_query(&gathered, lane);
                let allowed = self.allowed.get(task, tree, chunk.cloud, walker.pairs);
                counts.push(walker.walk(row, allowed, matches!(pass, Pass::Listing(_))));
                if let Pass::Listing(rooms) = pass {
                    walker.write(&mut lock(&rooms[row as usize]));
                }
            }
            if walker.pairs >= next_look {
                advance(reported..counts.len())?;
                (reported, next_look) = (counts.len(), walker.pairs + PAIRS_PER_LOOK);
            }
        }
        advance(reported..counts.len())?;
        Ok((counts, walker.pairs))
    }
}

impl<Add: Fn(f64, f64) -> f64> Walker<'_, Add> {
    /// Gives the number of matches, and collects them if it `lists`.
    #[inline(always)]
    fn walk(&mut self, row: u32, allowed: Option<&Allowed>, lists: bool) -> usize {
        let (tree, radius) = (self.gauge.tree, self.task.search.radius_of(row as usize));
        let Some(top) = tree.levels.len().checked_sub(1).filter(|_| !radius.is_nan()) else {
            return 0;
        };
        if radius != self.radius {
            self.set_radius(radius);
        }
        let (label, mut count) = (Allowed::label_of(self.task, row), 0);
        self.stack.push((top, 0));
        while let Some((level, node)) = self.stack.pop() {
            let open = match allowed {
                Some(allowed) => allowed.children(level, node, label),
                None => (1 << tree.levels[level].nodes[node].children) - 1,
            };
            let near = at_most(&self.gauge.sums_to_boxes(level, node), self.limits[1]);
            for lane in set_bits(open & near) {
                match level.checked_sub(1) {
                    Some(below) => self.stack.push((below, node * TOGETHER + lane)),
                    None => count += self.look_into(node * TOGETHER + lane, row, lists),
                }
            }
        }
        count
    }

    /// The inner limit only saves concluding a sum, so it is dropped unless it clearly holds.
    #[inline(always)]
    fn set_radius(&mut self, radius: f64) {
        let outer = self.gauge.limit_of(radius);
        let inner = outer * (1.0 - 2_f64.powi(-20));
        let holds = self.gauge.distances([inner; TOGETHER])[0] <= radius * (1.0 - 2_f64.powi(-30));
        (self.radius, self.limits) = (radius, [if holds { inner } else { -1.0 }, outer]);
    }

    #[inline(always)]
    fn look_into(&mut self, leaf: usize, row: u32, lists: bool) -> usize {
        let (sums, points) =
            (self.gauge.sums_to_points(leaf), &self.gauge.tree.rows.as_chunks().0[leaf]);
        self.pairs += TOGETHER as u64;
        let mut matches = at_most(&sums, self.limits[1]);
        if matches == 0 {
            return 0;
        }
        let wants_distances = lists && self.kept == Kept::Matches;
        let mut distances = Column::default();
        if wants_distances || at_most(&sums, self.limits[0]) != matches {
            distances = self.gauge.distances(sums);
            matches &= at_most(&distances, self.radius);
        }
        matches = self.admitted(matches, points, row);
        for lane in set_bits(if lists { matches } else { 0 }) {
            match wants_distances {
                true => self.entries.push(Entry::new(distances[lane], points[lane] as usize)),
                false => self.indices.push(points[lane]),
            }
        }
        matches.count_ones() as usize
    }

    /// Clears the bits of the points that the query may not have.
    #[inline(always)]
    fn admitted(&self, mut bits: u32, points: &[u32; TOGETHER], row: u32) -> u32 {
        let search = &self.task.search;
        let own = search.query_index(row as usize) as u32;
        let first = if self.kept == Kept::LaterIndices { own + 1 } else { 0 };
        let skipped = if search.skips_self { own } else { NO_ROW };
        let mut wanted = 0;
        for (lane, &point) in points.iter().enumerate() {
            wanted |= u32::from((point >= first) & (point != skipped) & (point != NO_ROW)) << lane;
        }
        bits &= wanted;
        for lane in set_bits(if search.has_filters() { bits } else { 0 }) {
            bits &= !(u32::from(!self.task.admits(row, points[lane] as usize)) << lane);
        }
        bits
    }

    /// Only one of the two lists has been filled.
    fn write(&mut self, Room { indices, distances }: &mut Room<'_>) {
        self.entries.sort_unstable();
        let slots = indices.iter_mut().zip(distances.iter_mut());
        for (entry, (index, distance)) in self.entries.drain(..).zip(slots) {
            (*index, *distance) = (entry.index(), entry.distance());
        }
        self.indices.sort_unstable();
        self.indices.drain(..).zip(indices.iter_mut()).for_each(|(row, to)| *to = row as usize);
    }
}
