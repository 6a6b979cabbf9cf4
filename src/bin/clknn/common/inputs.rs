//! A file of points and a file of queries that are known to go together.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, anyhow, bail, ensure};
use clknn::PointSource;
use clknn::formats::{self, Columns, Matrix, Saved, Table};
use clknn::ndarray::Axis;

const HOW_TO_SKIP: &str =
    "with --skip-invalid, search, graph and radius let such rows match nothing";

/// How the files of points and of queries are read.
#[derive(Clone, Copy)]
pub struct Reading<'a> {
    pub columns: Option<&'a Columns>,
    pub skips_invalid: bool,
}

impl Reading<'_> {
    fn read(self, path: &Path) -> Result<Table> {
        let table = formats::read(path, self.columns)?;
        match table.first_hole.as_ref().filter(|_| !self.skips_invalid) {
            Some(hole) => bail!("{}: {hole}; {HOW_TO_SKIP}", path.display()),
            None => Ok(table),
        }
    }
}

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
        let reading = Reading { columns, skips_invalid: false };
        let points = PointFile::read(points_path, reading)?;
        let name = points_path.display();
        ensure!(points.clouds.is_none(), "{name}: the array is 3-D, and this command needs 2-D");
        points.check_k(k, false)?;
        let queries = points.read_queries(queries_path, reading)?;
        Ok(Self { points: points.matrix, queries: queries.matrix })
    }
}

#[derive(Clone)]
pub struct PointFile<'a> {
    path: &'a Path,
    /// The rows of all clouds.
    pub matrix: Arc<Matrix>,
    /// The number of clouds, if the file is a batch.
    pub clouds: Option<usize>,
    names: Vec<String>,
    pub saved: Option<Saved>,
}

impl<'a> PointFile<'a> {
    /// Reads the points to search among.
    pub fn read(path: &'a Path, reading: Reading) -> Result<Self> {
        let Table { matrix, names, clouds, saved, .. } = reading.read(path)?;
        let (name, n, d) = (path.display(), matrix.points().rows(), matrix.points().columns());
        log::info!("{name}: {n} points of {d} dimensions");
        ensure!(n > 0, "{name}: the file holds no points");
        Ok(Self { path, matrix: matrix.into(), clouds, names, saved })
    }

    /// Reads queries for these points.
    pub fn read_queries(&self, path: &'a Path, reading: Reading) -> Result<Self> {
        if path == self.path {
            return Ok(self.clone());
        }
        let (points_name, name) = (self.path.display(), path.display());
        let Table { matrix, names, clouds, .. } = in_order_of(&self.names, reading.read(path)?);
        let (view, d) = (matrix.points(), self.matrix.points().columns());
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
            ensure!(
                view.columns() == d,
                "{points_name} has {d} columns, but {name} has {}",
                view.columns()
            );
            // A search would find it too, but only after it had printed the earlier chunks.
            if !reading.skips_invalid {
                view.check_finite().map_err(|error| anyhow!("{name}: {error}; {HOW_TO_SKIP}"))?;
            }
        }
        Ok(Self { path, matrix: matrix.into(), clouds, names, saved: None })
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
        let (name, n) = (self.path.display(), self.cloud_size());
        let each = if self.clouds.is_some() { "each cloud of " } else { "" };
        ensure!(k <= n, "k is {k}, but {each}{name} holds only {n} points; see --pad");
        ensure!(
            k < n || !skips_self,
            "k is {k}, but {each}{name} holds only {n} points, and each leaves itself out; \
             see --include-self and --pad"
        );
        Ok(())
    }

    /// Swapped degrees are often within range, so the header is all that can give them away.
    pub fn check_latitude_is_first(&self) -> Result<()> {
        if let [first, second] = &*self.names {
            let starts = |name: &str, prefix| name.to_lowercase().starts_with(prefix);
            ensure!(
                !starts(first, "lon") && !starts(second, "lat"),
                "{}: haversine needs the latitude first; give --columns {second},{first}",
                self.path.display()
            );
        }
        Ok(())
    }
}

/// Lines up the queries' columns with the points' where the headers differ only in their order.
fn in_order_of(names: &[String], queries: Table) -> Table {
    let sorted = |names: &[String]| {
        let mut pairs: Vec<_> = names.iter().map(|name| name.to_lowercase()).zip(0..).collect();
        pairs.sort();
        pairs.into_iter().unzip::<String, usize, Vec<_>, Vec<_>>()
    };
    let ((wanted, wanted_at), (present, present_at)) = (sorted(names), sorted(&queries.names));
    if wanted != present || wanted_at == present_at {
        return queries;
    }
    let mut order = vec![0; names.len()];
    for (to, from) in wanted_at.into_iter().zip(present_at) {
        order[to] = from;
    }
    log::info!("taking the queries' columns in the order {names:?}");
    Table { matrix: queries.matrix.select(Axis(1), &order), names: names.to_vec(), ..queries }
}
