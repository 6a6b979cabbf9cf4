//! Splits text into rows of cells, passing over comments and empty rows.

use anyhow::Result;
use csv::{ReaderBuilder, StringRecord};

/// How a file's text divides into rows and cells.
#[derive(Clone, Copy)]
pub struct Dialect {
    /// A space stands for any run of blanks.
    pub separator: u8,
    /// Whether a line that starts with `#` is a comment.
    pub has_comments: bool,
}

pub struct Row<'text, 'row> {
    /// Empty cells at the end are left off, and at least one cell remains.
    pub cells: &'row [&'row str],
    /// The number of cells with those that were left off.
    pub written_cells: usize,
    pub place: Place<'text>,
    pub gap_above: Gap<'text>,
    /// The cells as the CSV parser gave them, unless they were split further.
    parsed: Option<&'row StringRecord>,
}

impl Row<'_, '_> {
    /// A cell with the quotes that are part of its text, as in `12"`.
    pub fn text_of(&self, column: usize) -> &str {
        let parsed = self.parsed.and_then(|record| record.get(column));
        match parsed.filter(|cell| !cell.starts_with(char::is_whitespace)) {
            Some(cell) if cell.contains('"') => cell.trim_end(),
            _ => self.cells.get(column).copied().unwrap_or_default(),
        }
    }
}

/// What lies between two rows, apart from comments.
#[derive(Clone, Copy, Default)]
pub struct Gap<'a> {
    /// The rows of empty cells, and where the first of them is.
    pub rows: usize,
    pub first: Option<Place<'a>>,
    pub empty_lines: usize,
}

/// The text up to the end of a row. Lines are counted only when a message needs one.
#[derive(Clone, Copy)]
pub struct Place<'a>(&'a str);

impl Dialect {
    pub fn splits_at_blanks(self) -> bool {
        self.separator == b' '
    }

    /// Calls `visit` on each row until it returns false, and gives the gap below the last.
    pub fn visit_rows<'text>(
        self,
        text: &'text str,
        mut visit: impl FnMut(Row<'text, '_>) -> Result<bool>,
    ) -> Result<Gap<'text>> {
        let mut reader = ReaderBuilder::new()
            .delimiter(self.separator)
            .has_headers(false)
            .flexible(true)
            .comment(self.has_comments.then_some(b'#'))
            .from_reader(text.as_bytes());
        let (mut record, mut gap, mut start) = (StringRecord::new(), Gap::default(), 0);
        while reader.read_record(&mut record)? {
            let mut cells: Vec<_> = if self.splits_at_blanks() {
                let words = record.iter().flat_map(|cell| cell.split('\t')).map(clean);
                words.filter(|word| !word.is_empty()).collect()
            } else {
                record.iter().map(clean).collect()
            };
            let written_cells = cells.len();
            while cells.pop_if(|cell| cell.is_empty()).is_some() {}
            let end = reader.position().byte() as usize;
            gap.empty_lines += self.empty_lines(text, std::mem::replace(&mut start, end));
            let place = Place(&text[..end]);
            if !cells.is_empty() {
                let gap_above = std::mem::take(&mut gap);
                let parsed = Some(&record).filter(|_| !self.splits_at_blanks());
                if !visit(Row { cells: &cells, written_cells, place, gap_above, parsed })? {
                    return Ok(gap);
                }
            } else if written_cells > 0 && (record.len() > 1 || record[0].is_empty()) {
                // Separators with nothing between them, or `""`: not merely a line of blanks.
                gap.rows += 1;
                gap.first.get_or_insert(place);
            }
        }
        gap.empty_lines += self.empty_lines(text, start);
        Ok(gap)
    }

    /// How many follow the row that ends at `start`. The CSV parser passes over them.
    fn empty_lines(self, text: &str, start: usize) -> usize {
        let (before, mut rest) = text.split_at(start);
        if before.ends_with('\r') {
            rest = rest.trim_start_matches('\r');
            rest = rest.strip_prefix('\n').unwrap_or(rest);
        }
        let mut count = 0;
        while rest.starts_with(['\r', '\n']) || self.has_comments && rest.starts_with('#') {
            let line = rest.split_inclusive('\n').next().unwrap_or(rest);
            count += usize::from(line.trim_ascii().is_empty());
            rest = &rest[line.len()..];
        }
        count
    }

    /// The cells that a comment would have as a row. Its quotes need not be closed.
    pub fn split_comment(self, line: &str) -> Vec<&str> {
        let mut is_quoted = false;
        let cells = line.split(|c| {
            is_quoted ^= c == '"';
            !is_quoted && (c == char::from(self.separator) || c == '\t' && self.splits_at_blanks())
        });
        cells.map(clean).filter(|cell| !cell.is_empty() || !self.splits_at_blanks()).collect()
    }
}

/// Drops padding, the quotes that padding hid from the CSV parser, the byte-order marks of joined
/// files and DOS's end-of-file mark.
pub fn clean(cell: &str) -> &str {
    cell.trim_matches(|c: char| c.is_whitespace() || matches!(c, '"' | '\u{feff}' | '\u{1a}'))
}

/// A cell as a message shows it. One stray quote can make a cell of the rest of the file.
pub fn quote(cell: &str) -> String {
    match cell.char_indices().nth(40) {
        Some((end, _)) => format!("{:?}...", &cell[..end]),
        None => format!("{cell:?}"),
    }
}

impl<'a> Place<'a> {
    /// It ends before the row's line end.
    pub fn text(self) -> &'a str {
        self.0.trim_end_matches(['\r', '\n'])
    }

    /// Whether the row's last cell that is not empty ends in a quote.
    pub fn ends_with_quote(self) -> bool {
        self.0.trim_end_matches(|c: char| c.is_whitespace() || ",;|".contains(c)).ends_with('"')
    }
}

impl std::fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "line {}", self.text().matches('\n').count() + 1)
    }
}
