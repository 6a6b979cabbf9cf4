//! Delimited text as people save it.

mod doubts;
mod heading;
mod labels;
mod lines;
mod number;
mod outline;
mod points;
mod rows;
mod sample;
#[cfg(test)]
mod tests;
mod words;

use anyhow::Result;

use super::format::Format;
use super::label::TakeLabel;
use super::matrix::Bytes;
use super::part::Part;
use super::table::Table;
use super::writer::{Content, Encoding};
pub use lines::decode;
pub use number::check_integer_is_kept;
pub use outline::Outline;
pub use points::{every_column, read_points};
pub use rows::quote;
pub use sample::Kind;
pub use words::WordVectors;

pub struct Text {
    /// For writing. A reader finds the separator in the file.
    pub separator: u8,
}

impl Format for Text {
    fn read(&self, file: Bytes, part: Part) -> Result<Table> {
        let text = decode(&file)?;
        // Word vectors are published as `.txt`. With `--columns`, the words are column 0.
        let is_unsaid = part.wanted_columns()?.is_none() && part.separator.is_none();
        if self.separator == b' ' && is_unsaid && words::are_in(&text) {
            return words::read(&text, part);
        }
        read_points(&text, part, &|outline| every_column(outline, part))
    }

    fn read_labels(&self, file: Bytes, part: Part, _: &[usize], take: TakeLabel) -> Result<()> {
        match part.wanted_columns()? {
            Some(wanted) => labels::read_column(&decode(&file)?, &wanted, part, take),
            None => labels::read_lines(&decode(&file)?, take),
        }
    }

    fn encoding(&self, _content: Content) -> Result<Encoding> {
        Ok(Encoding::Text { separator: self.separator })
    }
}
