//! A file of points and a file of queries that are known to go together.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use clknn::formats::{Columns, Header, Matrix, Part, Saved, Table};
use clknn::{Metric, PointSource};

use super::names::check_latitude_is_first;
use super::options::WrongUsage;
use super::reading::{HOW_TO_SKIP, Reading, name_of};

pub struct Inputs {
    pub points: Arc<Matrix>,
    pub queries: Arc<Matrix>,
}

impl Inputs {
    /// Reads two files that are not batches.
    pub fn read(
        points_path: &Path,
        queries_path: &Path,
        columns: Option<&Columns>,
        k: usize,
    ) -> Result<Self> {
        let reading = Reading { part: Part { columns, ..Part::default() }, ..Reading::default() };
        let [points, queries] = read_files(&[points_path.to_owned()], Some(queries_path), reading)?;
        let name = points_path.display();
        ensure!(points.clouds.is_none(), "{name}: the array is 3-D, and this command needs 2-D");
        points.check_k(k, false)?;
        Ok(Self { points: points.matrix, queries: queries.matrix })
    }
}

/// Reads the points and their queries, which are the points again if there is no file of them.
pub fn read_files(
    paths: &[PathBuf],
    queries_path: Option<&Path>,
    reading: Reading,
) -> Result<[PointFile; 2]> {
    ensure!(
        queries_path.is_some() || reading.query_columns.is_none(),
        WrongUsage("--query-columns needs a file of queries".into())
    );
    let points = PointFile::new(name_of(paths), reading.points(paths)?);
    let (name, n, d) = (&points.name, points.rows(), points.matrix.points().columns());
    log::info!("{name}: {n} points of {d} dimensions");
    ensure!(n > 0, "{name}: the file holds no points");
    let is_other = |path: &&Path| {
        paths != [*path] || reading.part.rows.is_some() || reading.query_columns.is_some()
    };
    let queries = match queries_path.filter(is_other) {
        Some(path) => points.read_queries(path, reading)?,
        None => points.clone(),
    };
    // One file may have a header and the other none, so only now is it clear which lines are meant.
    if reading.part.header == Header::Yes && !points.has_header && !queries.has_header {
        let part = Part { header: Header::Always, ..reading.part };
        return read_files(paths, queries_path, Reading { part, ..reading });
    }
    match &points.doubt {
        Some(doubt) if queries.doubt.is_some() => bail!("{name}: {doubt}"),
        _ => Ok([points, queries]),
    }
}

#[derive(Clone)]
pub struct PointFile {
    /// What messages call it.
    pub name: String,
    /// The rows of all clouds.
    pub matrix: Arc<Matrix>,
    /// The number of clouds, if the file is a batch.
    pub clouds: Option<usize>,
    /// Which rows of bytes lack a value, or nothing if none does.
    pub holes: Arc<Vec<bool>>,
    pub saved: Option<Saved>,
    names: Vec<String>,
    has_header: bool,
    doubt: Option<String>,
}

impl PointFile {
    fn new(name: String, table: Table) -> Self {
        let Table { matrix, clouds, holes, saved, names, has_header, doubt, .. } = table;
        let (matrix, holes) = (matrix.into(), holes.into());
        Self { name, matrix, clouds, holes, saved, names, has_header, doubt }
    }

    fn read_queries(&self, path: &Path, reading: Reading) -> Result<Self> {
        let queries = Self::new(path.display().to_string(), reading.queries(path, &self.names)?);
        let (points_name, name, clouds) = (&self.name, &queries.name, queries.clouds);
        let (view, d) = (queries.matrix.points(), self.matrix.points().columns());
        log::info!("{name}: {} queries", view.rows());
        if self.clouds.is_some() && clouds != self.clouds {
            let [ours, theirs] = [self.clouds, clouds].map(|clouds| match clouds {
                Some(count) => format!("a batch of {count}"),
                None => "not a batch".to_owned(),
            });
            bail!(
                "{points_name} is {ours}, but {name} is {theirs}; each cloud of points needs its \
                 own cloud of queries"
            );
        }
        if view.rows() == 0 {
            log::warn!("{name}: the file holds no queries");
        } else {
            let (own, mut files) = (view.columns(), [self, &queries].into_iter());
            let doubt = files.find_map(|file| {
                let doubt = file.doubt.as_ref().filter(|_| d.min(own) == 1)?;
                Some(format!("; in {}, {doubt}", file.name))
            });
            let doubt = doubt.unwrap_or_default();
            ensure!(own == d, "{points_name} has {d} columns, but {name} has {own}{doubt}");
            // A search would find it too, but only after it had printed the earlier chunks.
            if !reading.part.keeps_holes {
                view.check_finite().map_err(|error| anyhow!("{name}: {error}; {HOW_TO_SKIP}"))?;
            }
        }
        Ok(queries)
    }

    pub fn has_named_columns(&self) -> bool {
        !self.names.is_empty() && self.saved.is_none()
    }

    pub fn rows(&self) -> usize {
        self.matrix.points().rows()
    }

    pub fn cloud_size(&self) -> usize {
        self.rows() / self.clouds.unwrap_or(1).max(1)
    }

    /// The array's shape without its last axis.
    pub fn shape(&self) -> Vec<usize> {
        self.clouds.into_iter().chain([self.cloud_size()]).collect()
    }

    pub fn check_k(&self, k: usize, skips_self: bool) -> Result<()> {
        let (name, n) = (&self.name, self.cloud_size());
        let each = if self.clouds.is_some() { "each cloud of " } else { "" };
        ensure!(k <= n, "k is {k}, but {each}{name} holds only {n} points; see --pad");
        ensure!(
            k < n || !skips_self,
            "k is {k}, but {each}{name} holds only {n} points, and each leaves itself out; \
             see --include-self and --pad"
        );
        Ok(())
    }

    pub fn check_suits(&self, metric: Metric) -> Result<()> {
        match metric {
            Metric::Haversine => check_latitude_is_first(&self.names).context(self.name.clone()),
            _ => Ok(()),
        }
    }
}
