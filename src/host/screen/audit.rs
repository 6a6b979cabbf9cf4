//! Holds the host's screens to their two promises, pair by pair: no lower bound exceeds the true
//! distance, and no point within a query's radius is missing.

use super::packed::Packed;
use super::rounds::{Guessing, Screening};
use super::scanner::Scanner;
use crate::host::pairs::{Measurer, Pair};
use crate::host::task::{Chunk, Task};
use crate::model::{Clouds, Frame, Instructions, Points, Search, Space, Strategy, Watcher};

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

    let strategies = [Strategy::Int8, Strategy::Vector, Strategy::Direct];
    let kinds = Instructions::present().flat_map(|own| strategies.map(|strategy| (strategy, own)));
    let mut checked = 0;
    for (strategy, instructions) in kinds {
        let Some(scanner) = Scanner::new(strategy, space, instructions) else { continue };
        let packed =
            Packed::new(&scanner, points, &[0, size as u32], Frame::fit(points, space)).unwrap();
        let chunk =
            Chunk { cloud: 0, points: 0..size, rows: &[], cloud_queries: count, threads: 1 };
        let all = Vec::from_iter((0..count as u32).map(|row| (row, f32::INFINITY)));
        // A k this large leaves room for every point to be a candidate.
        let roomy = Task { search: Search { k: size, ..task.search }, ..task };
        for (task, guessing) in [(roomy, Guessing::Never), (task, Guessing::Boldly)] {
            let cases =
                Screening::new(task, &scanner, &packed).screen(&chunk, &all, guessing).unwrap();
            for case in cases.iter().filter(|case| case.candidates.is_complete) {
                let mut lowers = vec![None; size];
                for &(lower, point) in &case.candidates.list {
                    assert!(lowers[point as usize].replace(f64::from(lower)).is_none());
                }
                for (point, lower) in lowers.into_iter().enumerate() {
                    let length = lengths[case.row as usize * size + point] * case.scale;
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
