//! The `exact` strategy for queries that come with their rows, which it measures where they lie.

use std::ops::Range;

use super::pairs::Pair;
use super::task::{Assignment, Outcome, Task};
use crate::model::{Best, Entry, Listed, Result, TOGETHER};
use crate::system::parallel;

/// The pairs that are measured together, so that short lists still fill the vectors.
const PAIRS_AT_ONCE: usize = 1024;

/// Products between two looks at the progress callback.
const PRODUCTS_PER_LOOK: usize = 1 << 26;

/// Shares are small, so that a thread that wakes late holds up no other.
const SHARES_PER_THREAD: usize = 8;

pub(super) fn search(assignment: &Assignment<'_>, listed: Listed<'_>) -> Result<Outcome> {
    let Assignment { task, rows, results, .. } = assignment;
    let width = listed.width().max(1);
    let threads = task.plan(rows.len()).listing_threads(width);
    // With too few queries to share, the threads share each list.
    let parts = if rows.len() < 2 * threads { threads } else { 1 };
    let fitting = (PRODUCTS_PER_LOOK / task.points.columns() / width).min(1 << 12);
    let length = rows.len().div_ceil(threads * SHARES_PER_THREAD).min(fitting);
    let length = if parts > 1 { rows.len() } else { length }.max(1);

    Outcome::join(parallel::map_on(threads, rows.chunks(length).collect(), |rows: &[u32]| {
        let parts = parallel::ranges(width, width.div_ceil(parts)).collect();
        let mut found = parallel::map(parts, |part| rank(task, listed, rows, part)).into_iter();
        let (mut bests, mut scored) = found.next().expect("the width is 1 at least")?;
        for other in found {
            let (others, more) = other?;
            for (best, mut other) in bests.iter_mut().zip(others) {
                other.sorted().iter().for_each(|&entry| best.offer(entry));
            }
            scored += more;
        }
        for (&row, best) in rows.iter().zip(&mut bests) {
            results.set(row as usize, best.sorted());
        }
        task.search.progress.advance(rows.len(), task.points.rows())?;
        Ok(Outcome { scored, ..Outcome::default() })
    }))
}

/// The best in this part of each query's list, and the number of pairs that were measured.
fn rank(
    task: &Task<'_>,
    listed: Listed<'_>,
    rows: &[u32],
    part: Range<usize>,
) -> Result<(Vec<Best>, u64)> {
    let search = &task.search;
    let mut bests = vec![Best::new(search.k, search.radius); rows.len()];
    let (mut measurer, mut scored, mut unseen) = (task.measurer(), 0, 0);
    let mut measure = |pairs: &mut Vec<Pair<Option<u32>>>| {
        measurer.each(pairs, |Pair { point, note, .. }, distance| {
            if let Some(nth) = note {
                bests[nth as usize].offer(Entry::new(distance, point));
                scored += 1;
            }
        });
        unseen += pairs.drain(..).len() * task.points.columns();
        if unseen < PRODUCTS_PER_LOOK {
            return Ok(());
        }
        unseen = 0;
        search.progress.advance(0, 0)
    };
    let is_choosy = search.has_filters() || search.skips_self;
    let mut pairs = Vec::with_capacity(PAIRS_AT_ONCE.min(rows.len() * part.len()) + TOGETHER);
    for (nth, &row) in (0..).zip(rows) {
        let query = row as usize;
        let (cloud, own) =
            (task.points_of(search.cloud_of(query)), listed.of(search.query_index(query)));
        let own = &own[part.start.min(own.len())..part.end.min(own.len())];
        for &point in own {
            if pairs.len() >= PAIRS_AT_ONCE {
                measure(&mut pairs)?;
            }
            let point = (point as usize).wrapping_sub(task.offset);
            if cloud.contains(&point) && (!is_choosy || task.admits(row, point)) {
                pairs.push(Pair { query, point, note: Some(nth) });
            }
        }
        // A group of one query's pairs takes half as long as one of several, so all but a short list fills its last.
        if let Some(&last) = pairs.last().filter(|_| 2 * own.len() > TOGETHER) {
            pairs.resize(pairs.len().next_multiple_of(TOGETHER), Pair { note: None, ..last });
        }
    }
    measure(&mut pairs)?;
    Ok((bests, scored))
}
