//! Holds the bound of the cells to its promise, pair by pair: no point is nearer to a query than its cell's bound.

use super::centres::{Centres, Framer};
use super::planes::Cells;
use crate::host::pairs::{Measurer, Pair};
use crate::host::screen::scanner::Scanner;
use crate::model::{Frame, Instructions, Points, Space, Strategy};

/// Counts the pairs whose bound is positive, and those whose bound is wrong, with each set of instructions that
/// is present. With no `slack` for rounding, the bound has a planted fault.
pub(crate) fn audit_cells(
    space: Space,
    points: Points<'_>,
    queries: Points<'_>,
    slack: bool,
) -> [usize; 2] {
    let [all, asked] = [points, queries].map(|rows| Vec::from_iter(0..rows.rows() as u32));
    let (frame, mut counts) = (Frame::fit(points, space), [0; 2]);
    for instructions in Instructions::present() {
        let scanner = Scanner::new(Strategy::Vector, space, instructions).unwrap();
        let (centres, middles) =
            Centres::fit(Framer { scanner, frame: frame.clone() }, points, &all[..128], 64);
        let cells = match slack {
            true => Cells::new((centres, &middles), points, &all),
            false => Cells::with_slack((centres, &middles), points, &all, 0.0),
        };
        let (cells, mut pairs) = (cells.unwrap(), Vec::new());
        for (query, bounds) in cells.bounds(queries, &asked, 127.0).1.chunks(64).enumerate() {
            for (ends, &note) in cells.starts.windows(2).zip(bounds) {
                let rows = &cells.rows[ends[0] as usize..ends[1] as usize];
                pairs.extend(rows.iter().map(|&row| Pair { query, point: row as usize, note }));
            }
        }
        assert_eq!(pairs.len(), all.len() * asked.len());
        Measurer::new(space.metric, points, queries).each(
            &pairs,
            |Pair { note: bound, .. }, distance| {
                let is_right =
                    f64::from(bound) <= space.placed_length(distance) * frame.scale * 127.0;
                counts = [counts[0] + usize::from(bound > 0.0), counts[1] + usize::from(!is_right)];
            },
        );
    }
    counts
}
