//! What every format provides.

use std::path::Path;

use anyhow::{Result, bail};

use super::label::TakeLabel;
use super::matrix::Bytes;
use super::part::Part;
use super::source;
use super::table::Table;
use super::writer::{Content, Encoding};

/// A kind of file. The caller adds the file's name to any error.
pub trait Format: Sync {
    /// The bytes that a path stands for.
    fn load(&self, path: &Path) -> Result<Bytes> {
        Ok(source::load(path)?)
    }

    /// Reads a part, and may leave it to the caller to drop the rows that are not wanted. Whatever
    /// the file holds, this must not panic, nor allocate for a size that it has not checked.
    fn read(&self, file: Bytes, part: Part) -> Result<Table>;

    /// Reads a value for each row of points whose shape, without its last axis, is `shape`.
    fn read_labels(&self, _: Bytes, _: Part, _shape: &[usize], _: TakeLabel) -> Result<()> {
        bail!("masks and labels must be in .npy, .npz, .safetensors, HDF5, Parquet or text files")
    }

    /// The name of the metric that the file says its points are compared by.
    fn metric_name(&self, _file: Bytes) -> Result<Option<String>> {
        Ok(None)
    }

    /// How it holds a part of the results, if it can.
    fn encoding(&self, _content: Content) -> Result<Encoding> {
        bail!("this format is only read; write results as .npy or .csv")
    }
}
