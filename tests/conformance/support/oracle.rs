//! The contract as plain loops. It shares no code with the library.

use std::fmt::Debug;

use clknn::ndarray::ArrayView2;
use clknn::{Matches, Metric, NO_MATCH, Neighbours};

use super::distance::{distance, on_sphere};
use super::terms::{Clouds, Terms};

type Row = Vec<(usize, f64)>;

/// For each query, the index and the distance of up to `k` neighbours, best first.
#[derive(Clone)]
pub struct Answer {
    rows: Vec<Row>,
    k: usize,
}

/// The f64 rows that distances are taken between.
fn prepare<T: Copy + Into<f64>>(
    rows: ArrayView2<'_, T>,
    terms: &Terms<'_>,
    are_queries: bool,
) -> Vec<Vec<f64>> {
    let prepare_row = |row: usize| {
        let value = |column: usize| {
            let value = rows[[row, column]].into();
            terms.pre_hook.map_or(value, |(_, model)| model(value, row, column, are_queries))
        };
        let values: Vec<f64> = (0..rows.ncols()).map(value).collect();
        if terms.metric == Metric::Haversine { on_sphere(&values).to_vec() } else { values }
    };
    (0..rows.nrows()).map(prepare_row).collect()
}

fn periodic_distance(metric: Metric, point: &[f64], query: &[f64], lengths: &[f64]) -> f64 {
    let gap = |at: usize| match (point[at] - query[at]).abs() {
        gap if lengths[at] > 0.0 && lengths[at] - gap < gap => lengths[at] - gap,
        gap => gap,
    };
    distance(metric, &Vec::from_iter((0..point.len()).map(gap)), &vec![0.0; point.len()])
}

impl Answer {
    pub fn brute_force<P: Copy + Into<f64>, Q: Copy + Into<f64>>(
        points: ArrayView2<'_, P>,
        queries: ArrayView2<'_, Q>,
        k: usize,
        metric: Metric,
    ) -> Self {
        Self::on_terms(points, queries, k, &Terms { metric, ..Terms::default() })
    }

    pub(super) fn on_terms<P: Copy + Into<f64>, Q: Copy + Into<f64>>(
        points: ArrayView2<'_, P>,
        queries: ArrayView2<'_, Q>,
        k: usize,
        terms: &Terms<'_>,
    ) -> Self {
        let (points, queries) = (prepare(points, terms, false), prepare(queries, terms, true));
        let order = |a: &(usize, f64), b: &(usize, f64)| a.1.total_cmp(&b.1).then(a.0.cmp(&b.0));
        let nearest = |query: usize| {
            let cloud = terms.cloud_of(query, (points.len(), queries.len()));
            let first = if matches!(terms.clouds, Clouds::Equal(_)) { cloud.start } else { 0 };
            let score = |point: usize| {
                let (own, other) = (&points[point], &queries[query]);
                if terms.skips_invalid && !own.iter().chain(other).all(|value| value.is_finite()) {
                    return None;
                }
                let mut distance = match terms.box_lengths {
                    Some(lengths) => periodic_distance(terms.metric, own, other, lengths),
                    None => distance(terms.metric, own, other),
                };
                if let Some((_, model)) = terms.post_hook {
                    distance = model(distance, query, point) + 0.0;
                    if distance.is_nan() || distance == f64::INFINITY {
                        return None;
                    }
                }
                let is_near = terms.radius.is_none_or(|radius| distance <= radius)
                    && terms.radii.is_none_or(|radii| distance <= radii[query]);
                is_near.then_some((point - first, distance))
            };
            let is_listed = |point: usize| {
                terms
                    .candidates
                    .is_none_or(|all| all.row(query).iter().any(|&own| own == point - first))
            };
            let mut all: Row = cloud
                .filter(|&point| terms.admits(query, point) && is_listed(point))
                .filter_map(score)
                .collect();
            if k < all.len() {
                all.select_nth_unstable_by(k, order);
                all.truncate(k);
            }
            all.sort_by(order);
            all.shrink_to_fit();
            all
        };
        Self { rows: terms.rows.clone().unwrap_or(0..queries.len()).map(nearest).collect(), k }
    }

    /// The answer for up to so many of the first queries, and a `k` that is no larger.
    pub fn prefix(&self, queries: usize, k: usize) -> Self {
        let cut = |row: &Row| row.iter().copied().take(k).collect();
        Self { rows: self.rows.iter().take(queries).map(cut).collect(), k }
    }

    /// The answer for these queries, which may repeat.
    pub fn select(&self, queries: &[usize]) -> Self {
        Self { rows: queries.iter().map(|&query| self.row(query)).collect(), k: self.k }
    }

    /// The answer once the points have moved to other rows, in the same order.
    pub fn map_indices(&self, moved: impl Fn(usize) -> usize) -> Self {
        let map = |row: &Row| row.iter().map(|&(index, far)| (moved(index), far)).collect();
        Self { rows: self.rows.iter().map(map).collect(), k: self.k }
    }

    pub fn row(&self, query: usize) -> Row {
        self.rows[query].clone()
    }

    pub fn indices(&self, query: usize) -> Vec<usize> {
        self.rows[query].iter().map(|&(index, _)| index).collect()
    }

    pub fn counts(&self) -> Vec<usize> {
        self.rows.iter().map(Vec::len).collect()
    }

    /// Describes the first difference in an index or in the bits of a distance.
    pub fn compare(&self, found: &Neighbours) -> Result<(), String> {
        let (indices, distances) = (found.indices(), found.distances());
        let shape = (self.rows.len(), self.k);
        if indices.dim() != shape || distances.dim() != shape {
            return Err(format!("the shape is {:?}, not {shape:?}", indices.dim()));
        }
        self.compare_entries(
            indices.indexed_iter().map(|(at, &index)| (at, index, distances[at])),
        )?;
        self.compare_counts(found.counts().to_vec())
    }

    pub fn compare_matches(&self, found: &Matches) -> Result<(), String> {
        self.compare_counts(found.rows().map(|(indices, _)| indices.len()).collect())?;
        self.compare_entries(found.rows().enumerate().flat_map(|(query, (indices, distances))| {
            (0..indices.len()).map(move |rank| ((query, rank), indices[rank], distances[rank]))
        }))
    }

    pub fn compare_counts(&self, found: Vec<usize>) -> Result<(), String> {
        let expected = self.counts();
        match (0..found.len().max(expected.len())).find(|&at| found.get(at) != expected.get(at)) {
            Some(at) => Err(format!(
                "query {at} has {:?} matches, not {:?}",
                found.get(at),
                expected.get(at)
            )),
            None => Ok(()),
        }
    }

    fn compare_entries(
        &self,
        found: impl Iterator<Item = ((usize, usize), usize, f64)>,
    ) -> Result<(), String> {
        let expected = |(query, rank): (usize, usize)| {
            self.rows[query].get(rank).copied().unwrap_or((NO_MATCH, f64::INFINITY))
        };
        let mut wrong = found.filter(|&(at, index, distance)| {
            (index, distance.to_bits()) != (expected(at).0, expected(at).1.to_bits())
        });
        let Some((at, index, distance)) = wrong.next() else { return Ok(()) };
        Err(format!(
            "(query, rank) {at:?} is {:?}, not {:?}, and {} more are wrong",
            (index, distance),
            expected(at),
            wrong.count(),
        ))
    }

    #[track_caller]
    pub fn assert_is(&self, found: &Neighbours, context: impl Debug) {
        if let Err(difference) = self.compare(found) {
            panic!("{context:?}: {difference}\n{:?}", found.report());
        }
    }
}
