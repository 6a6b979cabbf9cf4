//! The file of `--radii`.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use clknn::Metric;
use clknn::formats::{self, Part};

use crate::common::inputs::PointFile;

pub fn read(path: &Path, part: Part, queries: &PointFile, metric: Metric) -> Result<Vec<f64>> {
    let (radii, name) = (formats::read_numbers(path, part)?, path.display());
    let (count, rows) = (radii.len(), queries.rows());
    ensure!(count == rows, "{name}: the file holds {count} radii, but there are {rows} queries");
    let is_wrong = |radius: &f64| radius.is_nan() || *radius < 0.0 && metric != Metric::Dot;
    if let Some(row) = radii.iter().position(is_wrong) {
        bail!("{name}: the radius of query {row} is {}; it must be 0 or more", radii[row]);
    }
    Ok(radii)
}
