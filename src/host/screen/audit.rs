//! Holds the host's screens to their two promises, pair by pair: no lower bound exceeds the true
//! distance, and no point within a query's radius is missing.

use super::packed::Packed;
use super::scanner::Scanner;
use super::screening::{Guessing, Screening};
use crate::host::finish::Case;
use crate::host::fused::fused_cases;
use crate::host::pairs::{Measurer, Pair};
use crate::host::task::{Chunk, Task};
use crate::model::{Clouds, Frame, Instructions, Points, Search, Space, Strategy, Watcher};
use crate::plan::HostPlan;

/// Audits each screen with each set of instructions that is present, and counts the pairs checked.
pub(crate) fn audit(space: Space, points: Points<'_>, queries: Points<'_>, name: &str) -> usize {
    let (count, size) = (queries.rows(), points.rows());
    let (clouds, progress) =
        ([Clouds::single(size), Clouds::single(count)], Watcher::new(count, size, None));
    let task =
        Task { points, offset: 0, queries, search: Search::plain(space, 5, &clouds, &progress) };
    let pair = |at: usize| Pair { query: at / size, point: at % size, note: () };
    let (pairs, mut lengths) = (Vec::from_iter((0..count * size).map(pair)), Vec::new());
    Measurer::new(space.metric, points, queries).each(&pairs, |_, distance| {
        lengths.push(space.placed_length(distance));
    });

    let mut checked = 0;
    for instructions in Instructions::present() {
        for strategy in [Strategy::Int8, Strategy::Vector, Strategy::Direct, Strategy::Fused] {
            let cases = match Scanner::new(strategy, space, instructions) {
                Some(scanner) => screened_cases(task, &scanner),
                None if strategy == Strategy::Fused && HostPlan::can_fuse(space) => {
                    fused_cases(task, instructions)
                }
                None => continue,
            };
            for case in cases.iter().filter(|case| case.candidates.is_complete) {
                let mut lowers = vec![None; size];
                for &(lower, point) in &case.candidates.list {
                    assert!(lowers[point as usize].replace(f64::from(lower)).is_none());
                }
                for (point, lower) in lowers.into_iter().enumerate() {
                    let length = case.gauge.packed(lengths[case.row as usize * size + point]);
                    let radius = f64::from(case.candidates.radius);
                    assert!(
                        lower.map_or(length > radius, |lower| lower <= length),
                        "{strategy} with {instructions:?} and {space:?} on {name}: query {} has the \
                         radius {radius}, and the lower bound {lower:?} for point {point} at {length}",
                        case.row
                    );
                    checked += 1;
                }
            }
        }
    }
    checked
}

fn screened_cases(task: Task<'_>, scanner: &Scanner) -> Vec<Case> {
    let (count, size) = (task.queries.rows(), task.points.rows());
    let frame = Frame::fit(task.points, task.search.space);
    let packed = Packed::new(scanner, task.points, &[0, size as u32], frame).unwrap();
    let chunk = Chunk { cloud: 0, points: 0..size, rows: &[], cloud_queries: count, threads: 1 };
    let all = Vec::from_iter((0..count as u32).map(|row| (row, f32::INFINITY)));
    // A k this large leaves room for every point to be a candidate.
    let roomy = Task { search: Search { k: size, ..task.search }, ..task };
    let screen = |(task, guessing)| {
        Screening::new(task, scanner, &packed).screen(&chunk, &all, guessing).unwrap()
    };
    [(roomy, Guessing::Never), (task, Guessing::Boldly)].into_iter().flat_map(screen).collect()
}
