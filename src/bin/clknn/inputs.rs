//! A file of points and a file of queries that are known to go together.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use clknn::PointSource;

use crate::formats::{self, Columns, Matrix, Table};

pub struct Inputs {
    pub points: Arc<Matrix>,
    pub queries: Arc<Matrix>,
}

impl Inputs {
    pub fn read(
        points_path: &Path,
        queries_path: &Path,
        columns: Option<&Columns>,
        k: usize,
    ) -> Result<Self> {
        let (points_name, queries_name) = (points_path.display(), queries_path.display());
        let Table { matrix, names } = formats::read(points_path, columns)?;
        let points = Arc::new(matrix);
        let (n, d) = (points.points().rows(), points.points().columns());
        log::info!("{points_name}: {n} points of {d} dimensions");
        ensure!(n > 0, "{points_name}: the file holds no points");
        ensure!(k <= n, "k is {k}, but {points_name} holds only {n} points");

        let queries = if queries_path == points_path {
            Arc::clone(&points)
        } else {
            Arc::new(in_order_of(&names, formats::read(queries_path, columns)?))
        };
        let view = queries.points();
        log::info!("{queries_name}: {} queries", view.rows());
        if view.rows() == 0 {
            log::warn!("{queries_name}: the file holds no queries");
        } else {
            ensure!(
                view.columns() == d,
                "{points_name} has {d} columns, but {queries_name} has {}",
                view.columns()
            );
            // A search would find it too, but late, and would count rows from its chunk's start.
            view.check_finite().with_context(|| queries_name.to_string())?;
        }
        Ok(Self { points, queries })
    }
}

/// Lines up the queries' columns with the points' where the headers differ only in their order.
fn in_order_of(names: &[String], queries: Table) -> Matrix {
    let sorted = |names: &[String]| {
        let mut pairs: Vec<_> = names.iter().map(|name| name.to_lowercase()).zip(0..).collect();
        pairs.sort();
        pairs.into_iter().unzip::<String, usize, Vec<_>, Vec<_>>()
    };
    let ((wanted, wanted_at), (present, present_at)) = (sorted(names), sorted(&queries.names));
    if wanted != present || wanted_at == present_at {
        return queries.matrix;
    }
    let mut order = vec![0; names.len()];
    for (to, from) in wanted_at.into_iter().zip(present_at) {
        order[to] = from;
    }
    log::info!("taking the queries' columns in the order {names:?}");
    queries.matrix.select(&order)
}
