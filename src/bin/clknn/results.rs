//! A result file: a format, chosen by the name, over a staged output.

use std::path::Path;

use anyhow::Result;
use clknn::Neighbours;

use crate::formats::{Content, Format, MatrixWriter};
use crate::options::WrongUsage;
use crate::staging::{Output, Staging};

pub struct ResultFile {
    writer: MatrixWriter,
    output: Output,
}

impl ResultFile {
    pub fn create(staging: &mut Staging, path: &Path, content: Content) -> Result<Self> {
        let writer = Format::of(path)
            .and_then(|format| MatrixWriter::new(format, content))
            .map_err(|error| WrongUsage(format!("{}: {error}", path.display())))?;
        Ok(Self { writer, output: staging.create(path)? })
    }

    pub fn begin(&mut self, points: usize, queries: usize, k: usize) -> Result<()> {
        self.output.write(|file| self.writer.begin(file, points, queries, k))
    }

    pub fn append(&mut self, found: &Neighbours) -> Result<()> {
        self.output.write(|file| self.writer.append(file, found))
    }

    pub fn into_output(self) -> Output {
        self.output
    }
}
