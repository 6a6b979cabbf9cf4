//! The scan: it scores tiles of points against a chunk of queries, and records the hits.
//!
//! A tile holds `VECTORS` vectors of points, unit by unit, and stays in the cache while the queries
//! pass it. The sums of one tile and up to six queries fill the registers:
//!
//! ```text
//!              points 0-15  16-31  32-47  48-63
//!     query 0     sums      sums   sums   sums
//!       ...
//!     query 5     sums      sums   sums   sums
//! ```

use super::hit_list::{Hit, HitList};
use super::labels::ScannedLabels;
use super::scores::Score;
use crate::host::all_pairs::set_bits;
use crate::host::simd::Lanes;

const MOST_VECTORS: usize = 4;
const MOST_QUERIES: usize = 6;

/// Every kernel takes a number of queries at once that divides this.
pub(super) const QUERY_MULTIPLE: usize = 12;

pub(super) struct Scan<'a> {
    /// Whole tiles, and a bias for each of their points.
    pub tiles: &'a [u32],
    pub biases: &'a [u32],
    pub first_position: usize,
    /// If there are any, a pair that they do not allow has no score.
    pub labels: Option<&'a ScannedLabels<'a>>,
    /// Row after row, one for each list.
    pub queries: &'a [u32],
    /// The lists that take part.
    pub members: &'a [u32],
    pub lists: &'a mut [HitList],
    /// If there are any, no hits are recorded. Each member then has a few whole vectors here, which keep its best scores.
    pub tops: &'a mut [u32],
    pub units: usize,
}

pub(super) struct Table<'a> {
    pub tiles: &'a [u32],
    pub biases: &'a [u32],
    pub queries: &'a [u32],
    /// For each query, one for each bias.
    pub scores: &'a mut [u32],
    pub units: usize,
}

/// What each tile needs of a query that takes part.
#[derive(Clone, Copy)]
struct Member<'a> {
    row: &'a [u32],
    square: f32,
    cutoff: f32,
    list: usize,
}

/// One tile, and where it is.
#[derive(Clone, Copy)]
struct Tile<'a> {
    values: &'a [u32],
    biases: &'a [u32],
    position: usize,
    units: usize,
}

pub(super) const fn units_in_step<L: Lanes, S: Score>() -> usize {
    if S::IS_ON_BYTES { L::BYTE_STEP } else { 1 }
}

/// Runs `$body` with `$queries` as the most queries that a kernel takes of so many, and gives that number.
macro_rules! with_queries {
    ($left:expr, $queries:ident => $body:expr) => {{
        macro_rules! with {
            ($count:expr) => {{
                const $queries: usize = $count;
                $body;
                $queries
            }};
        }
        match $left {
            // Steps of two units need more registers for themselves.
            MOST_QUERIES.. if units_in_step::<L, S>() == 1 => with!(MOST_QUERIES),
            4.. => with!(4),
            2.. => with!(2),
            _ => with!(1),
        }
    }};
}

pub(super) fn scan<L: Lanes, S: Score>(scan: Scan<'_>) {
    let lanes = L::new().expect("a scanner is made only for instructions that are present");
    let Scan { tiles, biases, first_position, labels, queries, members, lists, tops, units } = scan;
    let (width, slots) = (L::VECTORS * L::COUNT, tops.len() / members.len().max(1));
    let members = Vec::from_iter(members.iter().map(|&list| {
        let (list, HitList { facts, cutoff, .. }) = (list as usize, &lists[list as usize]);
        Member {
            row: &queries[list * units..][..units],
            square: facts.square,
            cutoff: *cutoff,
            list,
        }
    }));
    lanes.run(
        #[inline(always)]
        || {
            let tiles = tiles.chunks_exact(units * width).zip(biases.chunks_exact(width));
            for (nth, (values, biases)) in tiles.enumerate() {
                let tile = Tile { values, biases, position: first_position + nth * width, units };
                let mut done = 0;
                while done < members.len() {
                    done += with_queries!(members.len() - done, QUERIES => {
                        let (mut scores, with_hits) = score::<L, S, QUERIES>(lanes, tile, &members[done..]);
                        for query in set_bits(with_hits) {
                            let (scores, member) = (&mut scores[query][..L::VECTORS], done + query);
                            if let Some(labels) = labels {
                                labels.apply(lanes, scores, tile.position, lists[members[member].list].label);
                            }
                            match slots {
                                0 => record(lanes, scores, tile.position, &mut lists[members[member].list]),
                                _ => keep_best(lanes, scores, nth * width, &mut tops[member * slots..][..slots]),
                            }
                        }
                    });
                }
            }
        },
    );
}

/// Writes the sums of every pair, and records no hits.
pub(super) fn tabulate<L: Lanes, S: Score>(table: Table<'_>) {
    let lanes = L::new().expect("a scanner is made only for instructions that are present");
    let Table { tiles, biases: all, queries, scores, units } = table;
    let (width, count) = (L::VECTORS * L::COUNT, queries.len() / units);
    lanes.run(
        #[inline(always)]
        || {
            let tiles = tiles.chunks_exact(units * width).zip(all.chunks_exact(width));
            for (nth, (values, biases)) in tiles.enumerate() {
                let (tile, mut done) = (Tile { values, biases, position: nth * width, units }, 0);
                while done < count {
                    done += with_queries!(count - done, QUERIES => {
                        let rows = std::array::from_fn(|nth| &queries[(done + nth) * units..]);
                        for (member, sums) in (done..).zip(sum::<L, S, QUERIES>(lanes, tile, rows)) {
                            let to = &mut scores[member * all.len() + tile.position..][..width];
                            to.copy_from_slice(bytemuck::cast_slice(&sums[..L::VECTORS]));
                        }
                    });
                }
            }
        },
    );
}

/// The loops have constant lengths, so that the compiler unrolls them and keeps the arrays in registers.
#[inline(always)]
#[allow(clippy::needless_range_loop)]
fn sum<L: Lanes, S: Score, const QUERIES: usize>(
    lanes: L,
    tile: Tile<'_>,
    mut rows: [&[u32]; QUERIES],
) -> [[L::Vector; MOST_VECTORS]; QUERIES] {
    let (step, width) = (units_in_step::<L, S>(), L::VECTORS * L::COUNT);
    let (steps, zero) = (tile.units / step, lanes.splat(0));
    let mut sums = [[zero; MOST_VECTORS]; QUERIES];
    for query in 0..QUERIES {
        rows[query] = &rows[query][..steps * step];
        for vector in 0..L::VECTORS {
            sums[query][vector] = S::start(lanes, lanes.load(&tile.biases[vector * L::COUNT..]));
        }
    }

    for (at, values) in (0..steps).zip(tile.values.chunks_exact(step * width)) {
        let mut points = [[zero; 2]; MOST_VECTORS];
        for vector in 0..L::VECTORS {
            for unit in 0..step {
                points[vector][unit] = lanes.load(&values[unit * width + vector * L::COUNT..]);
            }
        }
        for query in 0..QUERIES {
            let mut own = [zero; 2];
            for unit in 0..step {
                own[unit] = lanes.splat(rows[query][at * step + unit]);
            }
            for vector in 0..L::VECTORS {
                sums[query][vector] = S::step(lanes, sums[query][vector], points[vector], own);
            }
        }
    }
    sums
}

/// Takes the first `QUERIES` of the members, and gives their scores, and a bit for each that has a hit.
#[inline(always)]
#[allow(clippy::needless_range_loop)]
fn score<L: Lanes, S: Score, const QUERIES: usize>(
    lanes: L,
    tile: Tile<'_>,
    members: &[Member<'_>],
) -> ([[L::Vector; MOST_VECTORS]; QUERIES], u32) {
    let (members, zero) = (&members[..QUERIES], lanes.splat(0));
    let sums = sum::<L, S, QUERIES>(lanes, tile, std::array::from_fn(|nth| members[nth].row));
    let (mut scores, mut with_hits) = ([[zero; MOST_VECTORS]; QUERIES], 0);
    for query in 0..QUERIES {
        let (Member { square, cutoff, .. }, mut top) = (members[query], zero);
        for vector in 0..L::VECTORS {
            let biases = lanes.load(&tile.biases[vector * L::COUNT..]);
            let own = S::conclude(lanes, sums[query][vector], biases, square);
            top = if vector == 0 { own } else { lanes.max(top, own) };
            scores[query][vector] = own;
        }
        let passing = lanes.at_least(top, lanes.splat(cutoff.to_bits()));
        with_hits |= u32::from(passing != 0) << query;
    }
    (scores, with_hits)
}

/// The number of tops is a power of two.
#[inline(always)]
fn keep_best<L: Lanes>(lanes: L, scores: &[L::Vector], first: usize, tops: &mut [u32]) {
    for (vector, &own) in scores.iter().enumerate() {
        let at = (first + vector * L::COUNT) & (tops.len() - 1);
        lanes.store(lanes.max(lanes.load(&tops[at..]), own), &mut tops[at..]);
    }
}

#[inline(always)]
fn record<L: Lanes>(lanes: L, scores: &[L::Vector], first_position: usize, list: &mut HitList) {
    let (cutoff, mut passing) = (lanes.splat(list.cutoff.to_bits()), 0_u64);
    for (vector, &own) in scores.iter().enumerate() {
        passing |= u64::from(lanes.at_least(own, cutoff)) << (vector * L::COUNT);
    }
    let scores: &[f32] = bytemuck::cast_slice(scores);
    list.hits.extend((0..passing.count_ones()).map(|_| {
        let lane = passing.trailing_zeros() as usize;
        passing &= passing - 1;
        Hit { score: scores[lane], position: (first_position + lane) as u32 }
    }));
}
