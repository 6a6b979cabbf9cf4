//! Brute force in plain threaded Rust.

use std::ops::Range;

use super::block::Block;
use crate::model::{Best, Entry, Points, Result, ResultRows, Search, TOGETHER, parallel};

/// Products between two looks at the progress callback.
const PRODUCTS_PER_LOOK: usize = 1 << 26;

/// A comparison of queries with every point of their clouds.
pub(crate) struct AllPairs<'a> {
    pub points: Points<'a>,
    /// The index of the first of `points`. Results count from there.
    pub offset: usize,
    pub queries: Points<'a>,
    pub search: Search<'a>,
}

impl AllPairs<'_> {
    /// Writes the results of each of the ascending `rows`, and counts the pairs.
    pub fn run(&self, rows: &[u32], results: &mut ResultRows<'_>) -> Result<u64> {
        let columns = self.points.columns();
        let cloud_of = |row: &u32| self.search.cloud_of(*row as usize);
        // The queries that are searched together stay in the cache, and their candidates stay few.
        let together = ((1 << 16) / columns).min((1 << 20) / self.search.k).max(1);
        let clouds = rows.chunk_by(|a, b| cloud_of(a) == cloud_of(b));
        let mut pairs = 0;
        for rows in clouds.flat_map(|cloud| cloud.chunks(together)) {
            let mut widened = vec![0.0; rows.len() * columns];
            for (&row, to) in rows.iter().zip(widened.chunks_exact_mut(columns)) {
                self.queries.widen_row(row as usize, to);
            }
            let cloud = self.search.point_clouds.rows(cloud_of(&rows[0]));
            let [start, end] = [cloud.start, cloud.end]
                .map(|index| index.saturating_sub(self.offset).min(self.points.rows()));
            pairs += rows.len() as u64 * (end - start) as u64;
            self.search.progress.advance(rows.len(), self.points.rows() - (end - start))?;

            let shares = parallel::split(end - start, widened.len(), 1 << 20);
            let found = parallel::map(shares, |share| {
                self.search_share(start + share.start..start + share.end, rows, &widened)
            });
            let mut found = found.into_iter().collect::<Result<Vec<_>>>()?;
            for (nth, &row) in rows.iter().enumerate() {
                let mut best = Best::new(self.search.k, self.search.radius);
                for share in &mut found {
                    let entries = std::mem::take(&mut share[nth]);
                    entries.into_iter().for_each(|entry| best.offer(entry));
                }
                results.set(row as usize, best.into_sorted());
            }
        }
        Ok(pairs)
    }

    fn search_share(
        &self,
        share: Range<usize>,
        rows: &[u32],
        widened: &[f64],
    ) -> Result<Vec<Vec<Entry>>> {
        let (columns, search) = (self.points.columns(), &self.search);
        let mut bests = vec![Best::new(self.search.k, search.radius); rows.len()];
        let mut block = Block::new(columns);
        let stretch_length = (PRODUCTS_PER_LOOK / widened.len()).max(TOGETHER);
        for stretch in parallel::ranges(share.len(), stretch_length) {
            let mut points = share.start + stretch.start..share.start + stretch.end;
            while block.load(self.points, &mut points) {
                for ((&row, query), best) in
                    rows.iter().zip(widened.chunks(columns)).zip(&mut bests)
                {
                    for entry in block.measure(query, search.space.metric) {
                        if best.wants(entry)
                            && search.admits(row as usize, self.offset + entry.index)
                        {
                            best.offer(entry);
                        }
                    }
                }
            }
            self.search.progress.advance(rows.len(), stretch.len())?;
        }
        Ok(bests.into_iter().map(Best::into_sorted).collect())
    }
}
