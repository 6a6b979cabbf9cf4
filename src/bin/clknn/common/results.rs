//! A result file: a format, chosen by the name, over a staged output.

use std::io::{Seek, Write};
use std::path::Path;

use anyhow::{Context, Result};
use clknn::formats::{self, Content, MatrixWriter};
use clknn::ndarray::ArrayView2;

use super::options::WrongUsage;
use super::staging::{Output, Staging};

pub struct ResultFile {
    writer: MatrixWriter,
    output: Output,
}

impl ResultFile {
    pub fn create(staging: &mut Staging, path: &Path, content: Content) -> Result<Self> {
        let writer = formats::writer(path, content)
            .map_err(|error| WrongUsage(format!("{}: {error}", path.display())))?;
        Ok(Self { writer, output: staging.create(path)? })
    }

    /// Starts a matrix with a row for each query.
    pub fn begin(&mut self, points: usize, queries: usize, k: usize) -> Result<()> {
        self.check_room(points)?;
        self.write_header(&[queries, k])
    }

    /// Makes sure that the format can hold the index of any of so many points.
    pub fn check_room(&mut self, points: usize) -> Result<()> {
        self.output.write(|_| self.writer.check_room(points))
    }

    pub fn write_header(&mut self, shape: &[usize]) -> Result<()> {
        self.output.write(|file| Ok(file.write_all(&self.writer.header(shape)?)?))
    }

    /// Writes the header of a list that grows, over any earlier one.
    pub fn set_shape(&mut self, shape: &[usize]) -> Result<()> {
        self.output.write(|file| {
            let header = self.writer.header(shape)?;
            if !header.is_empty() {
                file.rewind().context("the header is written last, so this must be a file")?;
            }
            Ok(file.write_all(&header)?)
        })
    }

    pub fn append_integers(&mut self, rows: ArrayView2<usize>) -> Result<()> {
        self.output.write(|file| self.writer.append_integers(file, rows))
    }

    pub fn append_distances(&mut self, rows: ArrayView2<f64>) -> Result<()> {
        self.output.write(|file| self.writer.append_distances(file, rows))
    }

    pub fn into_output(self) -> Output {
        self.output
    }
}
