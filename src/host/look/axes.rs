//! The principal axes of a sample, and how many of its pairs a prefix of them leaves within a radius.

use ndarray::{Array2, ArrayView2, Axis, concatenate, s};

use crate::model::{Harvest, Scatter, Search};
use crate::plan::PrefixPlan;
use crate::system::parallel;

/// The rows whose distances to all others are kept, and the most of those distances.
const PROBES: usize = 128;
const KEPT_PAIRS: usize = 8192;

/// Each brings the axes nearer to the principal ones. A third would rule out few more pairs.
const STEPS: usize = 2;

/// The share of the rows that `reach` holds, as a frame does.
const FITTED_SHARE: f64 = 0.97;

pub(crate) struct Axes {
    /// A row for each, from the one with the most variance. No row is lengthened by any number of them.
    values: Array2<f32>,
    /// That of the frame in which the sample came, and how far most rows reach in it along an axis.
    scale: f64,
    pub reach: f32,
    /// For each width, the least squares of the pairs in order. There were so many pairs in all.
    squares: [Vec<f32>; PrefixPlan::WIDTHS.len()],
    pairs: usize,
}

impl Axes {
    pub fn sampled_rows(points: usize) -> Vec<u32> {
        let scatter = Scatter::new(points);
        (0..points.min(PrefixPlan::SAMPLED)).map(|at| scatter.row(at) as u32).collect()
    }

    /// `values` are those rows, in a frame of this scale.
    pub fn new(values: &[f32], columns: usize, scale: f64) -> Self {
        let limit = PrefixPlan::LIMIT;
        let clamped =
            |(row, column): (usize, usize)| values[row * columns + column].clamp(-limit, limit);
        let sample = Array2::from_shape_fn((values.len() / columns, columns), clamped);
        let (count, widest) = (sample.nrows(), PrefixPlan::WIDTHS[PrefixPlan::WIDTHS.len() - 1]);
        let centred = &sample - sample.sum_axis(Axis(0)) / count as f32;
        let mut values =
            centred.select(Axis(0), &Vec::from_iter((0..widest).map(|nth| nth % count)));
        for _ in 0..STEPS {
            let of_share = |rows: ArrayView2<'_, f32>| values.dot(&rows.t()).dot(&rows);
            let parts = parallel::map(shares(&centred), of_share);
            values =
                orthonormal(parts.into_iter().reduce(|sum, part| sum + part).unwrap_or(values));
        }

        let parts = parallel::map(shares(&sample), |rows| rows.dot(&values.t()));
        let views = Vec::from_iter(parts.iter().map(|part: &Array2<f32>| part.view()));
        let turned = concatenate(Axis(0), &views).expect("the parts have the same columns");
        let probes = PROBES.min(count);
        let squares = parallel::map(PrefixPlan::WIDTHS.to_vec(), |width| {
            let rows = turned.slice(s![.., ..width]);
            let norms = Vec::from_iter(rows.outer_iter().map(|row| row.dot(&row)));
            let mut squares = Vec::with_capacity(probes * count);
            for (one, products) in
                rows.slice(s![..probes, ..]).dot(&rows.t()).outer_iter().enumerate()
            {
                let others = products.iter().zip(&norms).skip(one + 1);
                squares.extend(others.map(|(product, other)| norms[one] + other - 2.0 * product));
            }
            if squares.len() > KEPT_PAIRS {
                squares.select_nth_unstable_by(KEPT_PAIRS, f32::total_cmp);
                squares.truncate(KEPT_PAIRS);
            }
            squares.sort_unstable_by(f32::total_cmp);
            squares
        });
        let mut reaches = Vec::from_iter(
            turned
                .outer_iter()
                .map(|row| row.iter().fold(0_f32, |most, value| most.max(value.abs()))),
        );
        reaches.sort_unstable_by(f32::total_cmp);
        Self {
            values,
            scale,
            reach: reaches[(count as f64 * FITTED_SHARE) as usize].max(1.0),
            squares: squares.try_into().expect("there is one for each width"),
            pairs: probes * count - probes * (probes + 1) / 2,
        }
    }

    /// For each column of a row, its part in each of so many axes, and then zeros up to so many `columns`.
    pub fn weights(&self, width: usize, columns: usize) -> Array2<f32> {
        let mut weights = Array2::zeros((self.values.ncols(), columns));
        weights.slice_mut(s![.., ..width]).assign(&self.values.slice(s![..width, ..]).t());
        weights
    }

    /// The prefixes that leave few pairs of a radius search.
    pub fn plans(&self, search: &Search<'_>) -> impl Iterator<Item = PrefixPlan> {
        let length = search.space.placed_length(search.radius) * self.scale;
        let takes_later = search.takes_later;
        // The queries may lie nearer to the points than those lie to each other. A mere guess at that is worth less than the sample.
        let matches =
            search.harvest.filter(|own| own.is_telling()).map_or(0, Harvest::usual_matches);
        let matched_share = matches as f64 / search.point_clouds.total_rows() as f64;
        let plan = move |(width, squares): (usize, &Vec<f32>)| {
            let left = squares.partition_point(|&square| f64::from(square) <= length * length);
            (left < squares.len()).then(|| PrefixPlan {
                width,
                share: ((left as f64 + 0.5) / self.pairs as f64).max(matched_share),
                takes_later,
            })
        };
        PrefixPlan::WIDTHS.into_iter().zip(&self.squares).filter_map(plan)
    }
}

fn shares(rows: &Array2<f32>) -> Vec<ArrayView2<'_, f32>> {
    rows.axis_chunks_iter(Axis(0), rows.nrows().div_ceil(8)).collect()
}

/// Makes the rows orthogonal in turn, and a little shorter than 1. One that the earlier ones span becomes zero.
fn orthonormal(rows: Array2<f32>) -> Array2<f32> {
    let mut rows = rows.mapv(f64::from).as_standard_layout().into_owned();
    for nth in 0..rows.nrows() {
        let (earlier, mut later) = rows.view_mut().split_at(Axis(0), nth);
        let mut own = later.row_mut(0);
        let before = own.dot(&own);
        for axis in earlier.rows() {
            let along = axis.dot(&own);
            own.scaled_add(-along, &axis);
        }
        let left = own.dot(&own);
        own *= if left > 1e-12 * before { left.sqrt().recip() } else { 0.0 };
    }
    // No eigenvalue of their products exceeds the greatest sum of a row's magnitudes, however those have been rounded.
    let greatest = rows
        .dot(&rows.t())
        .mapv(f64::abs)
        .sum_axis(Axis(1))
        .fold(1_f64, |most, &sum| most.max(sum));
    let factor = (1.0 - 2_f64.powi(-18)) / greatest.sqrt();
    rows.mapv(|value| (value * factor) as f32)
}
