//! A case's radius search, with each consumer of its pairs.

use clknn::{Index, NO_MATCH, Query, Strategy};

use super::Case;
use crate::support::Answer;
use crate::support::data::Sample;
use crate::support::terms::Clouds;

/// Each query's matches, nearest first, with rows that count through all the clouds.
type Rows = Vec<Vec<(usize, f64)>>;

impl<P: Sample, Q: Sample> Case<'_, P, Q> {
    pub(super) fn all_within(
        &self,
        index: &Index,
        strategy: Strategy,
        radius: f64,
        answer: &Answer,
    ) -> Result<(), String> {
        let found = self.ask_all(index, |query| query.within(radius))?;
        answer.compare_matches(&found)?;
        self.check_report(found.report(), strategy, found.rows().len() as u64, 0)?;
        answer.compare_counts(self.ask_all(index, |query| query.count(radius))?.into_vec())?;

        let rows = self.rows_of(answer);
        self.bins(index, radius, &rows)?;
        if self.is_graph {
            self.pairs(index, radius, &rows)?;
        }
        if self.is_graph && self.terms.rows.is_none() {
            let usual = rows.iter().map(Vec::len).sum::<usize>() / rows.len();
            for min_points in [1, usual + 2] {
                let found = self.ask_all(index, |query| query.clusters(radius, min_points))?;
                let what = format!("clusters of {min_points}");
                compare(&what, found.labels(), &self.clusters(&rows, min_points))?;
            }
        }
        Ok(())
    }

    fn ask_all<T>(
        &self,
        index: &Index,
        search: impl FnOnce(Query<'_>) -> clknn::Result<T>,
    ) -> Result<T, String> {
        let route = self.saving();
        let search = |query: Query<'_>| search(route.into_iter().fold(query, Query::route));
        self.ask(index, self.queries.nrows(), search).map_err(|error| error.to_string())
    }

    /// A query that is not asked for has none.
    fn rows_of(&self, answer: &Answer) -> Rows {
        let (terms, sizes) = (&self.terms, (self.points.nrows(), self.queries.nrows()));
        let mut rows = vec![Vec::new(); sizes.1];
        for (at, query) in terms.rows.clone().unwrap_or(0..sizes.1).enumerate() {
            let is_equal = matches!(terms.clouds, Clouds::Equal(_));
            let first = if is_equal { terms.cloud_of(query, sizes).start } else { 0 };
            rows[query].extend(answer.row(at).iter().map(|&(index, far)| (first + index, far)));
        }
        rows
    }

    /// The radii are distances that occur, so that pairs lie on the edges of the bins.
    fn bins(&self, index: &Index, radius: f64, rows: &Rows) -> Result<(), String> {
        let all = Vec::from_iter(rows.iter().flatten().map(|&(_, distance)| distance));
        let some = all.iter().step_by(all.len() / 5 + 1);
        let mut radii = Vec::from_iter(some.flat_map(|&edge| [edge, edge.next_down()]));
        radii.retain(|&edge| edge >= radius.min(0.0));
        radii.push(radius);
        radii.sort_by(f64::total_cmp);
        let within = |edge: &f64| all.iter().filter(|&distance| distance <= edge).count();
        let found = self.ask_all(index, |query| query.pair_counts(&radii))?;
        compare("bins", found.counts(), &Vec::from_iter(radii.iter().map(within)))
    }

    fn is_shown(&self, row: usize) -> bool {
        self.terms.mask.is_none_or(|mask| mask[row])
            && self.points.row(row).iter().all(|&value| value.into().is_finite())
    }

    fn pairs(&self, index: &Index, radius: f64, rows: &Rows) -> Result<(), String> {
        let mut expected = Vec::new();
        for (own, row) in rows.iter().enumerate().filter(|&(own, _)| self.is_shown(own)) {
            let later = row.iter().filter(|&&(other, _)| own < other);
            expected.extend(later.map(|&(other, distance)| ([own, other], distance.to_bits())));
        }
        expected.sort_unstable();
        let (indices, bits): (Vec<_>, Vec<_>) = expected.into_iter().unzip();
        let plain = self.ask_all(index, |query| query.pairs(radius))?;
        let measured = self.ask_all(index, |query| query.pairs_with_distances(radius))?;
        for found in [&plain, &measured] {
            compare("pairs", found.indices().as_slice().unwrap(), indices.as_flattened())?;
        }
        let found = Vec::from_iter(measured.distances().iter().map(|far| far.to_bits()));
        compare("bits of the pairs' distances", &found, &bits)
    }

    /// Labels spread along the pairs of cores until none changes.
    fn clusters(&self, rows: &Rows, min_points: usize) -> Vec<usize> {
        let others =
            |own: usize| rows[own].iter().map(|&(row, _)| row).filter(move |&row| row != own);
        let is_core = |own: usize| self.is_shown(own) && others(own).count() + 1 >= min_points;
        let cores = Vec::from_iter((0..rows.len()).map(is_core));
        let mut labels =
            Vec::from_iter((0..rows.len()).map(|own| if cores[own] { own } else { NO_MATCH }));
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for own in (0..rows.len()).filter(|&own| cores[own]) {
                for other in others(own).filter(|&other| cores[other] && own < other) {
                    has_changed |= labels[own] != labels[other];
                    labels[own] = labels[own].min(labels[other]);
                    labels[other] = labels[own];
                }
            }
        }
        for own in (0..rows.len()).filter(|&own| !cores[own] && self.is_shown(own)) {
            labels[own] =
                others(own).find(|&other| cores[other]).map_or(NO_MATCH, |core| labels[core]);
        }
        labels
    }
}

fn compare<T: PartialEq + std::fmt::Debug>(
    what: &str,
    found: &[T],
    expected: &[T],
) -> Result<(), String> {
    match (0..found.len().max(expected.len())).find(|&at| found.get(at) != expected.get(at)) {
        Some(at) => {
            Err(format!("the {what} have {:?} at {at}, not {:?}", found.get(at), expected.get(at)))
        }
        None => Ok(()),
    }
}
