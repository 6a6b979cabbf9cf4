//! The contract in plain threaded Rust: the `host` device, and the f64 work of devices without fp64.

use std::ops::Range;

use crate::progress::Progress;
use crate::ranking::{Best, Entry};
use crate::{Metric, Points, Result, parallel};

/// Points that are measured side by side, so that their chains of `fma` overlap and vectorise.
const TOGETHER: usize = 16;

/// Products between two looks at the progress callback.
const PRODUCTS_PER_LOOK: usize = 1 << 26;

/// Up to [`TOGETHER`] points, widened and held column by column.
pub(crate) struct Block {
    columns: Vec<[f64; TOGETHER]>,
    row: Vec<f64>,
    indices: Vec<usize>,
}

impl Block {
    pub fn new(dimensions: usize) -> Self {
        let columns = vec![[0.0; TOGETHER]; dimensions];
        Self { columns, row: vec![0.0; dimensions], indices: Vec::new() }
    }

    /// Takes the next rows, and says whether there were any.
    pub fn load(&mut self, points: Points<'_>, rows: &mut impl Iterator<Item = usize>) -> bool {
        self.indices.clear();
        self.indices.extend(rows.take(TOGETHER));
        for (place, &index) in self.indices.iter().enumerate() {
            points.widen_row(index, &mut self.row);
            for (column, &value) in self.columns.iter_mut().zip(&self.row) {
                column[place] = value;
            }
        }
        !self.indices.is_empty()
    }

    pub fn measure(&self, query: &[f64], metric: Metric) -> impl Iterator<Item = Entry> {
        let mut distances = squared_distances(&self.columns, query);
        if metric.takes_root() {
            distances = distances.map(f64::sqrt);
        }
        self.indices.iter().zip(distances).map(|(&index, distance)| Entry::new(distance, index))
    }
}

fn squared_distances(columns: &[[f64; TOGETHER]], query: &[f64]) -> [f64; TOGETHER] {
    #[inline(always)]
    fn sum(columns: &[[f64; TOGETHER]], query: &[f64]) -> [f64; TOGETHER] {
        let mut sums = [0.0; TOGETHER];
        for (column, own) in columns.iter().zip(query) {
            for place in 0..TOGETHER {
                let step = column[place] - own;
                sums[place] = step.mul_add(step, sums[place]);
            }
        }
        sums
    }

    // Baseline x86-64 has no fma instruction, and would call the C library for each product.
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("fma") {
        #[target_feature(enable = "fma")]
        fn sum_with_fma(columns: &[[f64; TOGETHER]], query: &[f64]) -> [f64; TOGETHER] {
            sum(columns, query)
        }
        // SAFETY: the processor has just been found to have the feature.
        return unsafe { sum_with_fma(columns, query) };
    }
    sum(columns, query)
}

/// Compares the listed queries with every point, and hands each row and its k best to `deliver`.
pub(crate) fn search(
    points: Points<'_>,
    queries: Points<'_>,
    rows: &[usize],
    (k, metric): (usize, Metric),
    progress: &Progress<'_>,
    mut deliver: impl FnMut(usize, Vec<Entry>),
) -> Result<()> {
    let dimensions = points.columns();
    // The widened queries of a batch stay in the cache, and its candidates stay few.
    let batch = ((1 << 16) / dimensions).min((1 << 20) / k).max(1);
    for rows in rows.chunks(batch) {
        let mut widened = vec![0.0; rows.len() * dimensions];
        for (&row, to) in rows.iter().zip(widened.chunks_exact_mut(dimensions)) {
            queries.widen_row(row, to);
        }

        let shares = parallel::split(points.rows(), widened.len(), 1 << 20);
        let found = parallel::map(shares, |share| {
            search_share(points, share, &widened, (k, metric), progress)
        });
        let mut found = found.into_iter().collect::<Result<Vec<_>>>()?;
        for (place, &row) in rows.iter().enumerate() {
            let mut best = Best::new(k);
            for share in &mut found {
                std::mem::take(&mut share[place]).into_iter().for_each(|entry| best.offer(entry));
            }
            deliver(row, best.into_sorted());
        }
    }
    Ok(())
}

fn search_share(
    points: Points<'_>,
    share: Range<usize>,
    queries: &[f64],
    (k, metric): (usize, Metric),
    progress: &Progress<'_>,
) -> Result<Vec<Vec<Entry>>> {
    let dimensions = points.columns();
    let mut bests = vec![Best::new(k); queries.len() / dimensions];
    let mut block = Block::new(dimensions);
    for stretch in parallel::ranges(share.len(), (PRODUCTS_PER_LOOK / queries.len()).max(TOGETHER))
    {
        let mut rows = share.start + stretch.start..share.start + stretch.end;
        while block.load(points, &mut rows) {
            for (query, best) in queries.chunks_exact(dimensions).zip(&mut bests) {
                block.measure(query, metric).for_each(|entry| best.offer(entry));
            }
        }
        progress.advance(bests.len(), stretch.len())?;
    }
    Ok(bests.into_iter().map(Best::into_sorted).collect())
}
