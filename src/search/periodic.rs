//! A search in a periodic box, made of plain ones. A query near a wall is searched again from its
//! images beyond the opposite walls, and the host measures what they find the shorter way round.
//! `docs/bounds.md` shows that no match is missed.

use ndarray::ArrayView2;

use super::corpus::Corpus;
use super::follow::follow_route;
use super::found::{Delivery, Found};
use crate::index::{HostRows, Rows};
use crate::model::{
    Column, Entry, NO_MATCH, Periodic, Points, QueryIndices, Report, Result, Results, Search, Sums,
    TOGETHER,
};
use crate::system::parallel;

/// The most images, and the most of their results, that are held at once.
const IMAGES_AT_ONCE: usize = 1 << 16;
const ENTRIES_AT_ONCE: usize = 1 << 22;

const GROWTH: usize = 8;

/// A query that is near more walls than this has too many images, and is measured with every point.
const MOST_NEAR_WALLS: usize = 10;

/// An image's search costs about as much as measuring this many points.
const POINTS_PER_IMAGE: usize = 32;

const SLACK_PER_LENGTH: f64 = 1.0 / (1_u64 << 48) as f64;

fn shorter_way(point: f64, query: f64, length: f64) -> f64 {
    let step = (point - query).abs();
    if length > 0.0 { step.min(length - step) } else { step }
}

/// Beyond the farther wall, which is where the points that wrap lie.
fn image_of(value: f64, length: f64) -> f64 {
    if value < length / 2.0 { value + length } else { value - length }
}

/// Queries, each moved by the length of the box in some columns.
#[derive(Default)]
struct Images {
    /// The row of each one's query. They ascend.
    rows: Vec<u32>,
    values: Vec<f64>,
}

struct Wrapping<'a> {
    queries: Points<'a>,
    search: Search<'a>,
    periodic: Periodic<'a>,
    /// How far rounding can put a pair's length from an image apart from its periodic length.
    slack: f64,
    query: Vec<f64>,
    point: Vec<f64>,
    /// The differences of some pairs, side by side, and as many zeros.
    steps: [Vec<Column>; 2],
    entries: Vec<Entry>,
    scored: u64,
}

/// Turns the results of a search that knew nothing of the box into those in the box.
pub(super) fn wrap_around(
    corpus: &Corpus,
    queries: Points<'_>,
    (search, periodic): (Search<'_>, Periodic<'_>),
    results: &mut Results,
    report: &mut Report,
) -> Result<()> {
    let columns = queries.columns();
    let mut wrapping = Wrapping {
        queries,
        search,
        periodic,
        slack: periodic.lengths.iter().sum::<f64>() * SLACK_PER_LENGTH + 1e-150,
        query: vec![0.0; columns],
        point: vec![0.0; columns],
        steps: [(); 2].map(|()| vec![Column::default(); columns]),
        entries: Vec::new(),
        scored: 0,
    };
    let mut images = Images::default();
    for row in 0..queries.rows() {
        wrapping.add_images(row, results, &mut images)?;
        if images.rows.len() < IMAGES_AT_ONCE && row + 1 < queries.rows() {
            continue;
        }
        let mut k = search.k + 2;
        while !images.rows.is_empty() {
            images = wrapping.search_images(corpus, &images, k, results, report)?;
            k = k.saturating_mul(GROWTH);
        }
    }
    report.rescored += wrapping.scored;
    Ok(())
}

impl Wrapping<'_> {
    /// No point past this length from an image can be among a query's matches.
    fn reach(&self, row: usize, results: &Results) -> f64 {
        let last = results.distances[[row, self.search.k - 1]];
        let length = self.search.space.placed_length(last.min(self.search.radius_of(row)));
        length * (1.0 + 2_f64.powi(-26)) + self.slack
    }

    fn add_images(&mut self, row: usize, results: &mut Results, images: &mut Images) -> Result<()> {
        let (reach, lengths) = (self.reach(row, results), self.periodic.lengths);
        self.queries.widen_row(row, &mut self.query);
        let is_near = |&axis: &usize| {
            let (value, length) = (self.query[axis], lengths[axis]);
            length > 0.0 && value.min(length - value) <= reach
        };
        let near = Vec::from_iter((0..lengths.len()).filter(is_near));
        if near.is_empty() {
            return Ok(());
        }
        let (search, found) = (self.search, results.row(row).map(|(index, _)| index));
        let found = Vec::from_iter(found.filter(|&index| index != NO_MATCH));
        results.set_row(row, std::iter::empty());
        let cloud = search.point_clouds.rows(search.cloud_of(row));
        if near.len() > MOST_NEAR_WALLS || POINTS_PER_IMAGE << near.len() > cloud.len() {
            let all = Vec::from_iter(cloud.filter(|&point| search.admits(row, point)));
            self.offer(row, &all, results);
            return search.progress.advance(0, 0);
        }
        self.offer(row, &found, results);
        for moved in 1..1_usize << near.len() {
            let start = images.values.len();
            images.rows.push(row as u32);
            images.values.extend_from_slice(&self.query);
            for (_, &axis) in near.iter().enumerate().filter(|(nth, _)| moved >> nth & 1 == 1) {
                images.values[start + axis] = image_of(self.query[axis], lengths[axis]);
            }
        }
        Ok(())
    }

    /// Offers the `k` nearest of each image, and returns the images that may have more to give.
    fn search_images(
        &mut self,
        corpus: &Corpus,
        images: &Images,
        k: usize,
        results: &mut Results,
        report: &mut Report,
    ) -> Result<Images> {
        let (columns, most_k) = (self.query.len(), self.search.point_clouds.largest());
        let (k, space, mut unfinished) = (k.min(most_k), self.search.space, Images::default());
        for piece in parallel::ranges(images.rows.len(), ENTRIES_AT_ONCE / k) {
            let rows = &images.rows[piece.clone()];
            let values = &images.values[piece.start * columns..piece.end * columns];
            let reaches = rows.iter().map(|&row| self.reach(row as usize, results));
            let radius = self.distance_at(reaches.fold(0.0, f64::max));
            let listed = self.search.indices_of(rows);
            let search =
                Search { k, radius, indices: QueryIndices::Listed(&listed), ..self.search };
            let moved =
                ArrayView2::from_shape((rows.len(), columns), values).expect("they are rows");
            let moved = Rows::Host(HostRows::Borrowed(moved.into()));
            let Found { held, report: own } =
                follow_route(corpus, moved, search, Delivery::WithQueries)?;
            report.merge(&own);

            let (found, mut points) = (held.into_host()?, Vec::new());
            for (nth, (&row, values)) in rows.iter().zip(values.chunks_exact(columns)).enumerate() {
                let reach = self.reach(row as usize, results);
                let is_near = |&(index, distance): &(usize, f64)| {
                    index != NO_MATCH && space.placed_length(distance) <= reach
                };
                points.clear();
                points.extend(found.row(nth).take_while(is_near).map(|(index, _)| index));
                self.offer(row as usize, &points, results);
                let last = space.placed_length(found.distances[[nth, k - 1]]);
                if points.len() == k && k < most_k && last <= self.reach(row as usize, results) {
                    unfinished.rows.push(row);
                    unfinished.values.extend_from_slice(values);
                }
            }
        }
        Ok(unfinished)
    }

    /// Measures these points the shorter way round, and merges them into a query's row.
    fn offer(&mut self, row: usize, points: &[usize], results: &mut Results) {
        if points.is_empty() {
            return;
        }
        self.queries.widen_row(row, &mut self.query);
        self.entries.clear();
        let known = results.row(row).filter(|&(index, _)| index != NO_MATCH);
        self.entries.extend(known.map(|(index, distance)| Entry::new(distance, index)));
        for group in points.chunks(TOGETHER) {
            for (lane, &point) in group.iter().enumerate() {
                self.periodic.points.widen_row(point, &mut self.point);
                for (axis, &length) in self.periodic.lengths.iter().enumerate() {
                    self.steps[0][axis][lane] =
                        shorter_way(self.point[axis], self.query[axis], length);
                }
            }
            let measured = group.iter().zip(self.measure(self.query.len()));
            let near = measured.filter(|&(_, distance)| distance <= self.search.radius);
            self.entries.extend(near.map(|(&point, distance)| Entry::new(distance, point)));
        }
        self.scored += points.len() as u64;
        self.entries.sort_unstable();
        self.entries.dedup();
        results.set_row(row, self.entries.iter().map(|entry| (entry.index(), entry.distance())));
    }

    /// The distances that the first columns of `steps` make.
    fn measure(&self, columns: usize) -> Column {
        let (formula, mut sums) =
            (&self.search.space.metric.definition().formula, [Sums::default()]);
        (formula.add_alongside)(&mut sums[0], &self.steps[0][..columns], &self.steps[1][..columns]);
        (formula.conclude)(&mut sums);
        sums[0][0]
    }

    fn distance_at(&mut self, length: f64) -> f64 {
        self.steps[0][0][0] = length;
        self.measure(1)[0]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A wrapped difference is within a quarter of the slack of that from the image, and at least
    /// as long as the way to the wall, less as much.
    #[test]
    fn every_pair_keeps_the_slack() {
        for length in [1e-200, 0.1, 0.7, 1.0, 3.0, 1e9 / 7.0, 1e150_f64] {
            let edges = [0.0, length * 1e-17, length / 2.0, length.next_down(), length];
            let values =
                Vec::from_iter((1..300).map(|nth| length * (f64::from(nth) / 300.0)).chain(edges));
            for (&point, &query) in
                values.iter().flat_map(|point| values.iter().map(move |query| (point, query)))
            {
                let (step, error) =
                    (shorter_way(point, query, length), length * SLACK_PER_LENGTH / 4.0);
                if step != (point - query).abs() {
                    assert!((step - (point - image_of(query, length)).abs()).abs() <= error);
                    assert!(step >= query.min(length - query) - error);
                }
            }
        }
    }
}
