//! The file of `--truth`.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};
use clknn::Metric;
use clknn::formats::{Matrix, TruthWriter};
use clknn::ndarray::ArrayView2;

use crate::common::inputs::PointFile;
use crate::common::options::WrongUsage;
use crate::common::staging::{Output, Staging};

pub struct TruthFile {
    writer: TruthWriter,
    output: Output,
    /// The points and the queries, once they are read.
    inputs: Option<[Arc<Matrix>; 2]>,
}

impl TruthFile {
    pub fn create(staging: &mut Staging, path: &Path, metric: Metric, k: usize) -> Result<Self> {
        let writer = TruthWriter::new(path, metric, k)
            .map_err(|error| WrongUsage(format!("{}: {error}", path.display())))?;
        Ok(Self { writer, output: staging.create(path)?, inputs: None })
    }

    pub fn begin(&mut self, points: &PointFile, queries: &PointFile) -> Result<()> {
        ensure!(queries.clouds.is_none(), "--truth needs 2-D arrays, not batches");
        ensure!(points.saved.is_none(), "--truth numbers points by row, and a collection has ids");
        ensure!(
            points.holes.is_empty() && queries.holes.is_empty(),
            "--truth cannot mark the rows of bytes that lack a value"
        );
        self.output.write(|_| self.writer.reserve(&points.matrix, queries.rows()))?;
        self.inputs = Some([points.matrix.clone(), queries.matrix.clone()]);
        Ok(())
    }

    pub fn append(&mut self, indices: ArrayView2<usize>, distances: ArrayView2<f64>) {
        self.writer.append(indices, distances);
    }

    pub fn into_output(mut self) -> Result<Output> {
        let [points, queries] = self.inputs.as_ref().expect("a search begins before it ends");
        self.output.write(|file| self.writer.write(file, [points, queries]))?;
        Ok(self.output)
    }
}
