//! Finds the cells of awkward points, and rewrites rows as seen from the centre of their cell.
//!
//! In one frame, a screen cannot tell apart the points of clusters that lie far from each other, nor
//! any points from a query that is far away. Seen from its cell's centre, a squared distance is a
//! constant and a dot product, which a screen bounds well. `docs/bounds.md` has the derivation.

use ndarray::{Array1, Array2, ArrayView1, Axis};

use super::answer::search_all_pairs;
use super::task::Task;
use crate::model::{Clouds, Points, Result, Results, Scatter, Search, Space, Watcher};

const SAMPLED_QUERIES: usize = 9;

/// How closely a survey looks.
#[derive(Clone, Copy)]
pub(crate) struct Effort {
    points: usize,
    most_cells: usize,
}

impl Effort {
    pub const GLANCE: Self = Self { points: 512, most_cells: 32 };
    pub const CLOSE_LOOK: Self = Self { points: 2048, most_cells: 160 };

    pub fn seconds(self, columns: usize) -> f64 {
        1e-9 * (self.points * self.most_cells * columns) as f64
    }

    /// The rows to give to [`Survey::new`], among so many.
    pub fn sampled_points(self, count: usize) -> Vec<u32> {
        scattered(count, self.points)
    }
}

fn scattered(rows: usize, most: usize) -> Vec<u32> {
    let scatter = Scatter::new(rows);
    (0..rows.min(most)).map(|position| scatter.row(position) as u32).collect()
}

/// Clusters get cells of their own if they lie this many times their radius apart.
const LEAST_SEPARATION: f64 = 8.0;

/// A query is far if its nearest sampled point is within this share of the median distance, times
/// the root of the dimensions. Normal data has about 1.5.
const LEAST_CONTRAST: f64 = 0.05;

/// What a sample shows of an index's points.
pub(crate) struct Survey {
    /// One row for each cell.
    pub centres: Array2<f64>,
    /// Each cell's sampled points.
    samples: Vec<Array2<f64>>,
    /// Whether it met tight clusters, but ran out of cells for them.
    pub needs_more_cells: bool,
}

/// How the rows of one cell are rewritten.
#[derive(Clone, Copy)]
pub(crate) struct Cell {
    /// No point of the cell is farther from its centre.
    pub radius: f64,
    /// These two give a point's last column the size of its others. Any values would be right.
    usual_height: f64,
    height_scale: f64,
}

fn squared_distance(one: ArrayView1<'_, f64>, other: ArrayView1<'_, f64>) -> f64 {
    one.iter().zip(other).map(|(a, b)| (a - b) * (a - b)).sum()
}

impl Survey {
    /// The rows to give to [`finds_far`](Self::finds_far), among so many.
    pub fn sampled_queries(count: usize) -> Vec<u32> {
        scattered(count, SAMPLED_QUERIES)
    }

    /// Picks the farthest point again and again, and stops where that distance has dropped most.
    pub fn new(sample: Points<'_>, effort: Effort) -> Self {
        let sample = sample.widened();
        let mut nearest = vec![(f64::INFINITY, 0); sample.nrows()];
        let (mut farthest, mut last_square) = (0, 0.0);
        let (mut cells, mut largest_drop) = (vec![0; sample.nrows()], LEAST_SEPARATION.powi(2));
        for cell in 0..effort.most_cells {
            for (own, row) in nearest.iter_mut().zip(sample.rows()) {
                let square = squared_distance(row, sample.row(farthest));
                *own = if square < own.0 { (square, cell) } else { *own };
            }
            let by_square = |&a: &usize, &b: &usize| nearest[a].0.total_cmp(&nearest[b].0);
            farthest = (0..nearest.len()).max_by(by_square).unwrap_or(0);
            let square = nearest[farthest].0;
            // A few outliers do one frame no harm.
            let size_of = |cell| nearest.iter().filter(|own| own.1 == cell).count();
            if last_square > largest_drop * square
                && (0..=cell).all(|cell| size_of(cell) * 10 < nearest.len() * 9)
            {
                (cells, largest_drop) =
                    (nearest.iter().map(|own| own.1).collect(), last_square / square);
            }
            last_square = square;
        }
        let samples = Vec::from_iter((0..=cells.iter().copied().max().unwrap_or(0)).map(|cell| {
            sample.select(
                Axis(0),
                &Vec::from_iter((0..cells.len()).filter(|&row| cells[row] == cell)),
            )
        }));
        let mut centres = Array2::zeros((samples.len(), sample.ncols()));
        for (mut centre, own) in centres.rows_mut().into_iter().zip(&samples) {
            centre.assign(&(own / own.nrows() as f64).sum_axis(Axis(0)));
        }
        let is_tight =
            |own: &&(f64, usize)| own.0 > 0.0 && own.0 < last_square / LEAST_SEPARATION.powi(4);
        let needs_more_cells =
            samples.len() == 1 && 10 * nearest.iter().filter(is_tight).count() > nearest.len();
        Self { centres, samples, needs_more_cells }
    }

    pub fn finds_clusters(&self) -> bool {
        self.samples.len() > 1
    }

    /// Whether most of these queries see the points at much the same distance.
    pub fn finds_far(&self, queries: Points<'_>) -> bool {
        let least_contrast = LEAST_CONTRAST / (queries.columns() as f64).sqrt();
        let is_far = |query: &ArrayView1<'_, f64>| {
            let points = self.samples[0].rows().into_iter().take(64);
            let mut squares = Vec::from_iter(points.map(|point| squared_distance(point, *query)));
            squares.sort_unstable_by(f64::total_cmp);
            squares[0] > squares[squares.len() / 2] * (1.0 - 2.0 * least_contrast)
        };
        2 * queries.widened().rows().into_iter().filter(is_far).count() > queries.rows()
    }

    /// The nearest centres of each row, up to `most` of them, with their Euclidean distances.
    pub fn nearest_centres(&self, rows: Points<'_>, most: usize) -> Result<Results> {
        let (count, k) = (rows.rows(), most.min(self.samples.len()));
        let (clouds, unwatched) =
            ([self.samples.len(), count].map(Clouds::single), Watcher::new(0, 0, None));
        let search = Search::plain(Space::euclidean(rows.columns()), k, &clouds, &unwatched);
        let task = Task { points: (&self.centres).into(), offset: 0, queries: rows, search };
        let mut results = Results::new(count, k)?;
        search_all_pairs(task, &Vec::from_iter(0..count as u32), &mut results.rows())?;
        Ok(results)
    }

    /// `farthest` is the distance from the centre to the farthest of all the cell's points.
    pub fn cell(&self, nth: usize, farthest: f64) -> Cell {
        let (sample, radius) = (&self.samples[nth], farthest * (1.0 + 2_f64.powi(-20)) + 1e-100);
        let height = |row| squared_distance(row, self.centres.row(nth)) / (2.0 * radius * radius);
        let heights = Array1::from_iter(sample.rows().into_iter().map(height));
        let usual_height = heights.mean().unwrap_or(0.0).min(0.5);
        let spread_of_others = (2.0 * usual_height / sample.ncols() as f64).sqrt();
        let height_scale = (spread_of_others / (heights.std(0.0) + 1e-9)).clamp(1e-2, 1e2);
        Cell { radius, usual_height, height_scale }
    }
}

impl Cell {
    /// Rewrites a point in place. The row has one more column than the centre.
    pub fn rewrite_point(&self, centre: &[f64], row: &mut [f64]) {
        let height = self.recentre(centre, row) / 2.0;
        row[centre.len()] = (height - self.usual_height) * self.height_scale;
    }

    /// The same for a query.
    pub fn rewrite_query(&self, centre: &[f64], row: &mut [f64]) {
        self.recentre(centre, row);
        row[centre.len()] = -self.height_scale.recip();
    }

    /// Gives the squared length.
    fn recentre(&self, centre: &[f64], row: &mut [f64]) -> f64 {
        let (scale, mut square) = (self.radius.recip(), 0.0);
        for (value, middle) in row.iter_mut().zip(centre) {
            *value = (*value - middle) * scale;
            square += *value * *value;
        }
        square
    }

    /// For a query this far from the centre: a point that ranks after another by the rewritten rows,
    /// with points rounded to f32, has a squared distance that is at most this much smaller.
    pub fn disorder(&self, from_centre: f64) -> f64 {
        2_f64.powi(-20) * self.radius * (from_centre + self.radius)
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::Xoshiro256PlusPlus;
    use rand::{RngExt, SeedableRng};

    use super::*;

    /// Each score is within half of the disorder, in squared distance, of its exact value.
    #[test]
    fn every_pair_keeps_the_bound() {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
        for (columns, size, offset, away) in
            [(13, 1.0, 0.0, 1e4), (64, 1e-6, 1.0, 1.0), (300, 1e30, 1e33, 0.0)]
        {
            let mut rows = |count, shift: f64| {
                let value = || offset + size * (random.random::<f64>() + shift);
                Array2::from_shape_simple_fn((count, columns), value)
            };
            let (points, queries) = (rows(200, 0.0), rows(20, away));
            let survey = Survey::new((&points).into(), Effort::GLANCE);
            let centre = survey.centres.row(0);
            let farthest =
                points.rows().into_iter().map(|row| squared_distance(row, centre).sqrt());
            let cell = survey.cell(0, farthest.fold(0.0, f64::max));
            let rewritten = |row: ArrayView1<'_, f64>, rewrite: fn(&Cell, &[f64], &mut [f64])| {
                let mut values = [row.to_vec(), vec![0.0]].concat();
                rewrite(&cell, centre.as_slice().unwrap(), &mut values);
                Array1::from(values)
            };
            for query in queries.rows() {
                let (own, from_centre) =
                    (rewritten(query, Cell::rewrite_query), squared_distance(query, centre));
                for point in points.rows() {
                    let stored =
                        rewritten(point, Cell::rewrite_point).mapv(|value| f64::from(value as f32));
                    let square = from_centre
                        + 2.0 * cell.radius.powi(2) * (cell.usual_height - own.dot(&stored));
                    let error = (square - squared_distance(point, query)).abs();
                    assert!(error <= cell.disorder(from_centre.sqrt()) / 2.0, "{columns} columns");
                }
            }
        }
    }
}
