//! Splits text into rows of cells, passing over comments and empty rows.

use anyhow::Result;
use csv::{Reader, ReaderBuilder, StringRecord};

pub struct Rows<'a> {
    text: &'a str,
    separator: u8,
    reader: Reader<&'a [u8]>,
    record: StringRecord,
}

/// The text up to the end of a row. Lines are counted only when a message needs one.
#[derive(Clone, Copy)]
pub struct Place<'a>(&'a str);

impl<'a> Rows<'a> {
    pub fn new(text: &'a str, separator: u8) -> Self {
        let reader = ReaderBuilder::new()
            .delimiter(separator)
            .has_headers(false)
            .flexible(true)
            .comment(Some(b'#'))
            .from_reader(text.as_bytes());
        Self { text, separator, reader, record: StringRecord::new() }
    }

    /// Calls `visit` on each row until it returns false. Empty cells at a row's end are left off.
    pub fn visit(
        mut self,
        mut visit: impl FnMut(&[&str], Place<'a>) -> Result<bool>,
    ) -> Result<()> {
        while self.reader.read_record(&mut self.record)? {
            let mut cells: Vec<_> = if self.separator == b' ' {
                self.record.iter().flat_map(|cell| cell.split('\t')).map(clean).collect()
            } else {
                self.record.iter().map(clean).collect()
            };
            if self.separator == b' ' {
                cells.retain(|cell| !cell.is_empty());
            }
            while cells.pop_if(|cell| cell.is_empty()).is_some() {}
            let place = Place(&self.text[..self.reader.position().byte() as usize]);
            if !cells.is_empty() && !visit(&cells, place)? {
                break;
            }
        }
        Ok(())
    }
}

/// Drops padding, the quotes that padding hid from the CSV parser, the byte-order marks of joined
/// files and DOS's end-of-file mark.
pub fn clean(cell: &str) -> &str {
    cell.trim_matches(|c: char| c.is_whitespace() || matches!(c, '"' | '\u{feff}' | '\u{1a}'))
}

impl Place<'_> {
    /// Whether the row's last cell that is not empty ends in a quote.
    pub fn ends_with_quote(self) -> bool {
        self.0.trim_end_matches(|c: char| c.is_whitespace() || ",;|".contains(c)).ends_with('"')
    }
}

impl std::fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let before = self.0.trim_end_matches(['\r', '\n']);
        write!(f, "line {}", before.matches('\n').count() + 1)
    }
}
