//! Delimited text as people save it.

mod doubts;
mod integers;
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

use super::columns::Columns;
use super::format::{Format, TakeInteger};
use super::matrix::Bytes;
use super::part::Part;
use super::table::Table;
use super::writer::{Content, Encoding};
pub use lines::decode;
pub use number::check_integer_is_kept;
pub use outline::{Kind, Outline};
pub use points::{every_column, read_points};
pub use rows::quote;
pub use words::WordVectors;

pub struct Text {
    /// For writing. A reader finds the separator in the file.
    pub separator: u8,
}

impl Format for Text {
    fn read_points(&self, file: Bytes, columns: Option<&Columns>) -> Result<Table> {
        self.read_part(file, Part { columns, ..Part::default() })
    }

    fn read_part(&self, file: Bytes, part: Part) -> Result<Table> {
        part.check_names_no_array()?;
        let text = decode(&file)?;
        // Word vectors are published as `.txt`. With `--columns`, the words are column 0.
        if self.separator == b' ' && part.columns.is_none() && words::are_in(&text) {
            return words::read(&text, part);
        }
        read_points(&text, part.columns, |outline, _| every_column(outline))
    }

    fn read_integers(&self, file: &[u8], _shape: &[usize], take: TakeInteger) -> Result<()> {
        integers::read(&decode(file)?, take)
    }

    fn encoding(&self, _content: Content) -> Result<Encoding> {
        Ok(Encoding::Text { separator: self.separator })
    }
}
