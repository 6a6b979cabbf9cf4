//! Holds the bound of the cells to its promise, pair by pair: no point is nearer to a query than its cell's bound.

use super::centres::Framer;
use super::planes::Cells;
use crate::host::pairs::{Measurer, Pair};
use crate::host::screen::scanner::Scanner;
use crate::model::{Frame, Gauge, Instructions, Points, Space, Strategy};

/// Counts the pairs whose bound is positive, and those whose bound is wrong, with each set of instructions that
/// is present. With no `slack` for rounding, the bound has a planted fault.
pub(crate) fn audit_cells(
    space: Space,
    points: Points<'_>,
    queries: Points<'_>,
    slack: bool,
) -> [usize; 2] {
    let asked = Vec::from_iter(0..queries.rows() as u32);
    let (frame, mut counts) = (Frame::fit(points, space), [0; 2]);
    let gauge = Gauge::of_scale(frame.scale * 127.0);
    for instructions in Instructions::present() {
        let scanner = Scanner::new(Strategy::Vector, space, instructions).unwrap();
        let framer = Framer { scanner, frame: frame.clone() };
        let (look, mut pairs) = (framer.look(points, 64), Vec::new());
        let cells = match slack {
            true => Cells::new(&framer, &look, points),
            false => Cells::with_slack(&framer, &look, points, 0.0),
        };
        let mut bounds = cells.bounds(queries, &asked);
        (0..asked.len()).for_each(|query| bounds.regauge(query, gauge));
        for (query, bounds) in bounds.lengths.chunks(cells.count()).enumerate() {
            for (ends, &note) in cells.starts.windows(2).zip(bounds) {
                let rows = &cells.rows[ends[0] as usize..ends[1] as usize];
                pairs.extend(rows.iter().map(|&row| Pair { query, point: row as usize, note }));
            }
        }
        assert_eq!(pairs.len(), points.rows() * asked.len());
        Measurer::new(space.metric, points, queries).each(
            &pairs,
            |Pair { note: bound, .. }, distance| {
                let is_right = f64::from(bound) <= gauge.packed(space.placed_length(distance));
                counts = [counts[0] + usize::from(bound > 0.0), counts[1] + usize::from(!is_right)];
            },
        );
    }
    counts
}
