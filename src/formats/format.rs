//! What every format provides.

use anyhow::{Result, bail};

use super::columns::Columns;
use super::matrix::Bytes;
use super::part::Part;
use super::table::Table;
use super::writer::{Content, Encoding};

/// Takes the values of a mask or of labels, one at a time, and may refuse one.
pub type TakeInteger<'a> = &'a mut dyn FnMut(i128) -> Result<()>;

/// A kind of file. The caller adds the file's name to any error.
pub trait Format: Sync {
    /// Reads the chosen columns, or the usual ones. Whatever the file holds, this must not panic,
    /// nor allocate for a size that it has not checked against the file.
    fn read_points(&self, file: Bytes, columns: Option<&Columns>) -> Result<Table>;

    /// Reads a part. It may leave it to the caller to drop the rows that are not wanted.
    fn read_part(&self, file: Bytes, part: Part) -> Result<Table> {
        part.check_names_no_array()?;
        self.read_points(file, part.columns)
    }

    /// Reads numbers that need not be a matrix.
    fn read_list(&self, file: Bytes) -> Result<Table> {
        self.read_points(file, None)
    }

    /// Reads a value for each row of points whose shape, without its last axis, is `shape`.
    fn read_integers(&self, _file: &[u8], _shape: &[usize], _take: TakeInteger) -> Result<()> {
        bail!("masks and labels must be in .npy, .csv, .tsv or .txt files")
    }

    /// How it holds a part of the results, if it can.
    fn encoding(&self, _content: Content) -> Result<Encoding> {
        bail!("this format is for point clouds; write results as .npy or .csv")
    }
}

/// A format that is only read, by one reader for a whole file and for a part.
pub trait ReadOnly: Sync {
    fn read(&self, file: Bytes, part: Part) -> Result<Table>;
}

impl<T: ReadOnly> Format for T {
    fn read_points(&self, file: Bytes, columns: Option<&Columns>) -> Result<Table> {
        self.read(file, Part { columns, ..Part::default() })
    }

    fn read_part(&self, file: Bytes, part: Part) -> Result<Table> {
        self.read(file, part)
    }

    fn encoding(&self, _content: Content) -> Result<Encoding> {
        bail!("this format is only read; write results as .npy or .csv")
    }
}
