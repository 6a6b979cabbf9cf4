//! A file's first rows, split at the separator that suits them.

use anyhow::Result;
use csv::StringRecord;

use super::number;
use super::rows::Dialect;

/// On a tie the earlier wins: a comma may be a decimal mark, and a space may be padding.
const SEPARATORS: [u8; 5] = *b"\t;|, ";
const MOST_ROWS: usize = 200;

/// A sample of very wide rows ends at this size, once it has enough rows to pass a header.
const MOST_BYTES: usize = 4 << 20;
const LEAST_ROWS: usize = 8;

/// The cells of each row by which a separator is judged.
const JUDGED_CELLS: usize = 4096;

pub struct SampledRow {
    pub cells: StringRecord,
    /// The number of cells with the empty ones at the end.
    pub written_cells: usize,
    /// How many cells hold a number or a truth value.
    pub numbers: usize,
}

/// The separator that reveals the most numbers.
pub fn best_dialect(text: &str, has_comments: bool) -> Result<Dialect> {
    let mut best = (0, Dialect { separator: b',', has_comments });
    for separator in SEPARATORS {
        let dialect = Dialect { separator, has_comments };
        let rows = first_rows(text, dialect, JUDGED_CELLS)?;
        // The median, so that the numbers in a title or in a few labels decide nothing.
        let mut counts: Vec<_> = rows.iter().map(|row| row.numbers).filter(|&n| n > 0).collect();
        counts.sort_unstable();
        let score = counts.get(counts.len() / 2).map_or(0, |median| median * counts.len());
        if score > best.0 {
            best = (score, dialect);
        }
    }
    Ok(best.1)
}

pub fn first_rows(text: &str, dialect: Dialect, most_cells: usize) -> Result<Vec<SampledRow>> {
    let (mut rows, mut bytes) = (Vec::new(), 0);
    dialect.visit_rows(text, |row| {
        let cells: StringRecord = row.cells.iter().take(most_cells).collect();
        let numbers = cells.iter().filter_map(number::coordinate).count();
        bytes += cells.as_slice().len();
        rows.push(SampledRow { cells, written_cells: row.written_cells, numbers });
        Ok(rows.len() < if bytes < MOST_BYTES { MOST_ROWS } else { LEAST_ROWS })
    })?;
    Ok(rows)
}
