//! The `exact` strategy on the host: every pair is measured in f64.

use std::ops::Range;

use super::crossing::Crossing;
use super::gather::group_from;
use super::task::{Assignment, Chunk, Chunking, Outcome, Task};
use crate::model::{Best, Column, Entry, Result, Sums, TOGETHER, vectorised};
use crate::system::parallel;

use crate::plan::HostPlan;

/// Products between two looks at the progress callback.
const PRODUCTS_PER_LOOK: usize = 1 << 26;

/// The values of the widened rows, which should stay in the second cache.
const MOST_WIDENED: usize = 1 << 16;

const FEW_POINTS: usize = HostPlan::FEW_POINTS;

/// A bit for each value that is at most the limit.
#[inline(always)]
pub(super) fn at_most(values: &Column, limit: f64) -> u32 {
    let mut bits = 0;
    for (lane, &value) in values.iter().enumerate() {
        bits |= u32::from(value <= limit) << lane;
    }
    bits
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
    let columns = task.points.columns();
    let clouds = task.search.point_clouds;
    let has_few_points =
        HostPlan::turns_around(clouds.largest(), assignment.rows.len() / clouds.count(), columns);
    let chunking = match has_few_points {
        true => Chunking {
            most_queries: (PRODUCTS_PER_LOOK / (clouds.largest() * columns)).min(4096),
            multiple: TOGETHER,
            least_points: usize::MAX,
        },
        false => {
            let most_queries = (MOST_WIDENED / columns).min((1 << 18) / k).clamp(1, 64);
            Chunking { most_queries, multiple: most_queries.min(4), least_points: 4 * k + 64 }
        }
    };
    assignment.share_out(chunking, |chunk| {
        if has_few_points {
            by_queries(assignment, &chunk)
        } else {
            by_points(assignment, &chunk)
        }?;
        Ok(Outcome { scored: (chunk.rows.len() * chunk.points.len()) as u64, ..Outcome::default() })
    })
}

fn by_queries(Assignment { task, results, .. }: &Assignment<'_>, chunk: &Chunk<'_>) -> Result<()> {
    let (search, points) = (&task.search, Vec::from_iter(chunk.points.clone()));
    let mut crossing = Crossing::new(search.space.metric, task.points, &points);
    let (mut best, mut orders) = (Best::new(search.k, search.radius), [[0; FEW_POINTS]; TOGETHER]);
    for rows in chunk.rows.chunks(TOGETHER) {
        let sums =
            crossing.measure(task.queries, &group_from(rows.iter().map(|&row| row as usize)));
        let is_ordered = search.k > 1;
        if is_ordered {
            vectorised(
                #[inline(always)]
                |_| order_by_counting(sums, &mut orders),
            );
        }
        for (lane, &row) in rows.iter().enumerate() {
            best.reset(search.radius);
            for (nth, &in_order) in orders[lane][..points.len()].iter().enumerate() {
                let nth = if is_ordered { in_order.into() } else { nth };
                let entry = Entry::new(sums[nth][0][lane], points[nth]);
                if is_ordered && !best.wants(entry) {
                    break;
                }
                if task.admits(row, points[nth]) {
                    best.offer(entry);
                }
            }
            results.set(row as usize, best.sorted());
        }
    }
    search.progress.advance(chunk.rows.len(), points.len())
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
    let Range { start, end } = chunk.points;
    let length = (end - start).div_ceil(chunk.threads).next_multiple_of(TOGETHER);
    let parts =
        parallel::ranges(end - start, length).map(|part| start + part.start..start + part.end);
    let found = parallel::map(parts.collect(), |part| search_part(task, chunk.rows, part));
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
    let queries = Vec::from_iter(rows.iter().map(|&row| row as usize));
    let mut crossing = Crossing::new(task.search.space.metric, task.queries, &queries);
    let mut bests = vec![Best::new(task.search.k, task.search.radius); rows.len()];
    let length =
        (PRODUCTS_PER_LOOK / (rows.len() * task.points.columns() + 64)).next_multiple_of(TOGETHER);
    for stretch in parallel::ranges(part.len(), length.max(TOGETHER)) {
        let end = part.start + stretch.end;
        for first in (part.start + stretch.start..end).step_by(TOGETHER) {
            let sums = crossing.measure(task.points, &group_from(first..end));
            let present = (1 << (end - first).min(TOGETHER)) - 1;
            vectorised(
                #[inline(always)]
                |_| {
                    for ((&row, best), [distances, ..]) in rows.iter().zip(&mut bests).zip(sums) {
                        for lane in set_bits(at_most(distances, best.bar()) & present) {
                            if task.admits(row, first + lane) {
                                best.offer(Entry::new(distances[lane], first + lane));
                            }
                        }
                    }
                },
            );
        }
        task.search.progress.advance(rows.len(), stretch.len())?;
    }
    Ok(bests)
}
