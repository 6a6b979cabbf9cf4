//! Counts the points of an answer that are as near as the true ones.

use anyhow::{Context, Result};
use clknn::formats::room_for;
use clknn::ndarray::{ArrayView2, Axis};
use clknn::{Engine, Metric, NO_MATCH, PointSource};

use crate::common::inputs::PointFile;

/// The values that are copied from the points at once.
const CHUNK_VALUES: usize = 16 << 20;

/// Each query's found points become a cloud of a batch, and are searched. So their distances come
/// from the same arithmetic as the true k-th, and a tie is an exact equality.
pub fn hits(
    engine: &Engine,
    metric: Metric,
    points: &PointFile,
    queries: &PointFile,
    found: ArrayView2<usize>,
) -> Result<usize> {
    let index = engine.index_shared(points.matrix.clone()).metric(metric).build();
    let index = index.with_context(|| points.name.clone())?;
    let (listed, k) = (found.ncols(), found.ncols().min(points.rows()));
    let truth = index.search(queries.matrix.points(), k).with_context(|| queries.name.clone())?;
    let distances = truth.distances();

    let chunk_rows = (CHUNK_VALUES / (listed * index.columns())).max(1);
    let mut hits = 0;
    for (first, found) in (0..).step_by(chunk_rows).zip(found.axis_chunks_iter(Axis(0), chunk_rows))
    {
        let clouds = found.nrows();
        // Any point can hold the place of a missing one, since it is not counted.
        let mut rows = room_for(found.shape())?;
        rows.extend(found.iter().map(|&row| if row == NO_MATCH { 0 } else { row }));
        let gathered = points.matrix.select(Axis(0), &rows)?;
        let batch = engine.index(gathered.points()).batch(clouds).metric(metric).build()?;
        let own_queries = queries.matrix.points().slice_rows(first..first + clouds);
        let measured = batch.query(own_queries).batch(clouds).nearest(listed)?;
        let (ranks, own_distances) = (measured.indices(), measured.distances());
        for query in 0..clouds {
            let last = distances[[first + query, k - 1]];
            let near = (0..listed).filter(|&at| own_distances[[query, at]] <= last);
            rows.clear();
            rows.extend(
                near.map(|at| found[[query, ranks[[query, at]]]]).filter(|&row| row != NO_MATCH),
            );
            rows.sort_unstable();
            rows.dedup();
            hits += rows.len();
        }
    }
    Ok(hits)
}
