//! The `exact` strategy on the host: every pair is measured in f64.

use std::ops::Range;

use super::crossing::Crossing;
use super::gather::group_from;
use super::norms::lesser;
use super::taker::Taker;
use super::task::{Assignment, Chunk, Chunking, Outcome, Task};
use super::{listed, tiny_clouds};
use crate::model::{Best, Column, Entry, Result, Sums, TOGETHER, vectorised};
use crate::system::parallel;

use crate::plan::HostPlan;

/// Products between two looks at the progress callback.
const PRODUCTS_PER_LOOK: usize = 1 << 26;

/// The values of the widened rows, which should stay in the second cache.
const MOST_WIDENED: usize = 1 << 16;

/// In a radius search, a query's matches go to the consumer once they are so many.
const MOST_HELD: usize = 1 << 15;

const FEW_POINTS: usize = HostPlan::FEW_POINTS;

/// A bit for each value that is at most the limit.
#[inline(always)]
pub(super) fn at_most(values: &Column, limit: f64) -> u32 {
    lanes_where(|lane| values[lane] <= limit)
}

/// A bit for each lane that passes. A compiler keeps this in vectors only if it is told the instruction.
#[inline(always)]
pub(super) fn lanes_where(passes: impl Fn(usize) -> bool) -> u32 {
    let mut bytes = [0_u8; TOGETHER];
    for (lane, byte) in bytes.iter_mut().enumerate() {
        *byte = if passes(lane) { u8::MAX } else { 0 };
    }
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every such processor has SSE2.
    return unsafe { std::arch::x86_64::_mm_movemask_epi8(bytemuck::cast(bytes)) } as u32;
    #[cfg(not(target_arch = "x86_64"))]
    (0..).zip(bytes).fold(0, |bits, (lane, byte)| bits | u32::from(byte & 1) << lane)
}

/// For each of some keys, the number of the others that are lower.
#[inline(always)]
pub(super) fn count_lower(keys: &[i32; TOGETHER], others: &[i32]) -> [u32; TOGETHER] {
    let mut counts = [0; TOGETHER];
    for other in others {
        // Left to itself, the compiler vectorises the outer loop, which is short.
        let other = *std::hint::black_box(other);
        for at in 0..TOGETHER {
            counts[at] += u32::from(other < keys[at]);
        }
    }
    counts
}

/// The places of the bits that are set, from the lowest.
#[inline(always)]
pub(super) fn set_bits(mut bits: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}

pub(super) fn search(assignment: &Assignment<'_>) -> Result<Outcome> {
    let (task, k) = (&assignment.task, assignment.task.search.k);
    if let Some(rows) = task.search.listed {
        return listed::search(assignment, rows);
    }
    let columns = task.points.columns();
    let clouds = task.search.point_clouds;
    let is_within = task.search.harvest.is_some();
    if !is_within && HostPlan::mixes_clouds(clouds.count(), clouds.largest(), assignment.rows.len())
    {
        return tiny_clouds::search(assignment);
    }
    let has_few_points = !is_within
        && HostPlan::turns_around(
            clouds.largest(),
            assignment.rows.len() / clouds.count(),
            columns,
        );
    let chunking = match has_few_points {
        true => {
            let fitting = PRODUCTS_PER_LOOK / (clouds.largest() * columns);
            Chunking::of_queries(fitting.min(4096), TOGETHER)
        }
        false => {
            let most_queries = (MOST_WIDENED / columns).min((1 << 18) / k.max(1)).clamp(1, 64);
            Chunking {
                most_queries,
                multiple: most_queries.min(4),
                least_points: 4 * k + 64,
                few_queries: 24,
            }
        }
    };
    assignment.share_out(chunking, |chunk| {
        if is_within {
            parallel::map(chunk.parts(), |part| consume_part(task, &chunk, part))
                .into_iter()
                .collect()
        } else if has_few_points {
            by_queries(assignment, &chunk)
        } else {
            by_points(assignment, &chunk)
        }?;
        Ok(Outcome { scored: (chunk.rows.len() * chunk.points.len()) as u64, ..Outcome::default() })
    })
}

fn by_queries(Assignment { task, results, .. }: &Assignment<'_>, chunk: &Chunk<'_>) -> Result<()> {
    let (search, points) = (&task.search, chunk.points.clone());
    let mut crossing = Crossing::new(search, (task.points, points.clone()), task.queries)?;
    let is_choosy = search.has_filters() || search.skips_self;
    let ranks = if is_choosy { points.len() } else { points.len().min(search.k) };
    let (mut orders, mut matches) = ([[0; FEW_POINTS]; TOGETHER], [Entry::NONE; FEW_POINTS]);
    for rows in chunk.rows.chunks(TOGETHER) {
        let sums = crossing.measure(&group_from(rows.iter().map(|&row| row as usize)))?;
        if search.k == 1 && !is_choosy && !points.is_empty() {
            let (distances, firsts) = vectorised(
                #[inline(always)]
                |_| find_first(sums),
            );
            for ((&row, distance), first) in rows.iter().zip(distances).zip(firsts) {
                results.set_only(row as usize, (points.start + first, distance), search.radius);
            }
            continue;
        }
        vectorised(
            #[inline(always)]
            |_| order_by_counting(sums, &mut orders),
        );
        for (lane, (&row, order)) in rows.iter().zip(&orders).enumerate() {
            let mut count = 0;
            for nth in order[..ranks].iter().map(|&nth| usize::from(nth)) {
                let (distance, point) = (sums[nth][0][lane], points.start + nth);
                matches[count] = Entry::new(distance, point);
                count += usize::from(
                    (distance <= search.radius) & (!is_choosy || task.admits(row, point)),
                );
            }
            results.set(row as usize, &matches[..count]);
        }
    }
    search.progress.advance(chunk.rows.len(), points.len())
}

/// Each query's least distance, and the first point that has it.
#[inline(always)]
fn find_first(sums: &[Sums]) -> (Column, [usize; TOGETHER]) {
    let (mut least, mut firsts) = (sums[0][0], [0_usize; TOGETHER]);
    for (nth, [own, ..]) in sums.iter().enumerate().skip(1) {
        let own = std::hint::black_box(own);
        for at in 0..TOGETHER {
            firsts[at] = if own[at] < least[at] { nth } else { firsts[at] };
            least[at] = lesser(least[at], own[at]);
        }
    }
    (least, firsts)
}

/// Lists the points for each query of a group, the nearest first. It has no branch to foresee.
#[inline(always)]
fn order_by_counting(sums: &[Sums], orders: &mut [[u8; FEW_POINTS]; TOGETHER]) {
    for (nth, [own, ..]) in sums.iter().enumerate() {
        let mut ranks = [0_usize; TOGETHER];
        for [earlier, ..] in &sums[..nth] {
            // Left to itself, the compiler vectorises the outer loop, with slow gathers.
            let earlier = std::hint::black_box(earlier);
            (0..TOGETHER).for_each(|at| ranks[at] += usize::from(earlier[at] <= own[at]));
        }
        for [later, ..] in &sums[nth + 1..] {
            let later = std::hint::black_box(later);
            (0..TOGETHER).for_each(|at| ranks[at] += usize::from(later[at] < own[at]));
        }
        for (order, rank) in orders.iter_mut().zip(ranks) {
            order[rank] = nth as u8;
        }
    }
}

fn by_points(Assignment { task, results, .. }: &Assignment<'_>, chunk: &Chunk<'_>) -> Result<()> {
    let found = parallel::map(chunk.parts(), |part| search_part(task, chunk.rows, part));
    let mut found = found.into_iter().collect::<Result<Vec<_>>>()?;
    let Some((bests, others)) = found.split_first_mut() else {
        chunk.rows.iter().for_each(|&row| results.set(row as usize, &[]));
        return Ok(());
    };
    for (nth, (&row, best)) in chunk.rows.iter().zip(bests).enumerate() {
        for other in &mut *others {
            other[nth].sorted().iter().for_each(|&entry| best.offer(entry));
        }
        results.set(row as usize, best.sorted());
    }
    Ok(())
}

fn search_part(task: &Task<'_>, rows: &[u32], part: Range<usize>) -> Result<Vec<Best>> {
    let mut bests = vec![Best::new(task.search.k, task.search.radius); rows.len()];
    let mut crossing = crossing_for(task, rows)?;
    for stretch in stretches(task, rows, part) {
        meet_stretch(task, (&mut crossing, rows), stretch, &mut bests, (Best::bar, Best::offer))?;
    }
    Ok(bests)
}

fn consume_part(
    task: &Task<'_>,
    Chunk { rows, points, .. }: &Chunk<'_>,
    part: Range<usize>,
) -> Result<()> {
    let (mut taker, mut crossing) = (Taker::new(task)?, crossing_for(task, rows)?);
    let mut found =
        Vec::from_iter(rows.iter().map(|&row| (task.search.radius_of(row as usize), Vec::new())));
    taker.end_queries(if part.start == points.start { rows.len() } else { 0 });
    for stretch in stretches(task, rows, part.clone()) {
        let is_last = stretch.end == part.end;
        let offer = |(_, entries): &mut (f64, Vec<Entry>), entry| entries.push(entry);
        meet_stretch(task, (&mut crossing, rows), stretch, &mut found, (|own| own.0, offer))?;
        for (&row, (_, entries)) in rows.iter().zip(&mut found) {
            if is_last || entries.len() >= MOST_HELD {
                taker.take_entries(row, entries)?;
                entries.clear();
            }
        }
    }
    taker.hand_in()
}

fn crossing_for<'a>(task: &Task<'a>, rows: &[u32]) -> Result<Crossing<'a>> {
    Crossing::new(&task.search, (task.queries, rows.iter().map(|&row| row as usize)), task.points)
}

/// The points between two looks at the progress callback.
fn stretches(
    task: &Task<'_>,
    rows: &[u32],
    part: Range<usize>,
) -> impl Iterator<Item = Range<usize>> + use<> {
    let length =
        (PRODUCTS_PER_LOOK / (rows.len() * task.points.columns() + 64)).clamp(1, MOST_HELD);
    let stretches = parallel::ranges(part.len(), length.next_multiple_of(TOGETHER));
    stretches.map(move |own| part.start + own.start..part.start + own.end)
}

/// Offers each query's keeper the points that are no farther than its bar.
fn meet_stretch<Keeper>(
    task: &Task<'_>,
    (crossing, rows): (&mut Crossing<'_>, &[u32]),
    stretch: Range<usize>,
    keepers: &mut [Keeper],
    (bar, offer): (impl Fn(&Keeper) -> f64, impl Fn(&mut Keeper, Entry)),
) -> Result<()> {
    for first in stretch.clone().step_by(TOGETHER) {
        let sums = crossing.measure(&group_from(first..stretch.end))?;
        let present = (1 << (stretch.end - first).min(TOGETHER)) - 1;
        vectorised(
            #[inline(always)]
            |_| {
                for ((&row, keeper), [distances, ..]) in rows.iter().zip(&mut *keepers).zip(sums) {
                    for lane in set_bits(at_most(distances, bar(keeper)) & present) {
                        if task.admits(row, first + lane) {
                            offer(keeper, Entry::new(distances[lane], first + lane));
                        }
                    }
                }
            },
        );
    }
    task.search.progress.advance(rows.len(), stretch.len())
}
