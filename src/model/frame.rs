//! The centre and scale in which points are screened. They affect the speed, never the answer.
//!
//! A device that finishes fits and applies its own, with `frame.cl` and `space.cl`.

use ndarray::{Array2, ArrayViewMut2, Axis};

use super::error::Result;
use super::instructions::vectorised;
use super::metric::definition::Norm;
use super::points::{Points, zeroed};
use super::scatter::Scatter;
use super::space::{Role, Space};
use crate::system::parallel;

/// Where framed values are clamped, so that their squares stay finite in f32. As in `space.cl`.
pub(crate) const FRAME_LIMIT: f32 = (1u64 << 40) as f32;

/// The share of the points that the scale fits into [-1, 1].
const FITTED_SHARE: f64 = 0.97;

/// Within this range, f64's own underflow is far below every bound's floor.
const LARGEST_SCALE: f64 = 1e120;

/// Maps a value to `(value - centre) * scale`.
#[derive(Clone, Debug)]
pub(crate) struct Frame {
    pub scale: f64,
    pub centre: Vec<f64>,
}

impl Frame {
    /// Fits medians and a high quantile of a sample, which a few outliers do not move.
    pub fn fit(points: Points<'_>, space: Space) -> Self {
        let dimensions = space.dimensions();
        let count = ((1 << 21) / dimensions).clamp(1, 511).min(points.rows());
        let scatter = Scatter::new(points.rows());
        let mut sample = vec![0.0; count * dimensions];
        for (position, to) in sample.chunks_exact_mut(dimensions).enumerate() {
            space.place(points, scatter.row(position), Role::Points, to);
        }

        let mut column = Vec::with_capacity(count);
        let median = |at: usize| {
            if space.norm() == Norm::Product {
                return 0.0;
            }
            column.clear();
            column.extend(sample[at..].iter().step_by(dimensions));
            *column.select_nth_unstable_by(count / 2, f64::total_cmp).1
        };
        let centre: Vec<f64> = (0..dimensions).map(median).collect();

        if let Some(whole) = Self::of_whole_numbers(&sample, &centre, space) {
            return whole;
        }

        let reach_of = |row: &[f64]| {
            row.iter()
                .zip(&centre)
                .map(|(value, middle)| (value - middle).abs())
                .fold(0.0, f64::max)
        };
        let mut reaches: Vec<f64> =
            sample.chunks_exact(dimensions).map(reach_of).filter(|&reach| reach > 0.0).collect();
        reaches.sort_unstable_by(f64::total_cmp);
        let reach = reaches.get((reaches.len() as f64 * FITTED_SHARE) as usize).unwrap_or(&1.0);
        Self { scale: reach.recip().clamp(LARGEST_SCALE.recip(), LARGEST_SCALE), centre }
    }

    /// Whole numbers that span at most a byte become whole numbers in int8, with no rounding at all.
    fn of_whole_numbers(sample: &[f64], medians: &[f64], space: Space) -> Option<Self> {
        let is_whole = |&value: &f64| value.abs() < 1e8 && f64::from(value as i32) == value;
        if space.norm() == Norm::Product || !sample.iter().all(is_whole) {
            return None;
        }
        let whole = sample.iter().map(|&value| value as i32);
        let (least, greatest) = (whole.clone().min()?, whole.max()?);
        let half_span = Some((greatest - least + 1) / 2).filter(|half| (1..=128).contains(half))?;
        let multiple = (127 / half_span).max(1);
        let (lowest, highest) = (greatest - 127 / multiple, least + 127 / multiple);
        let centre = medians.iter().map(|middle| middle.max(lowest.into()).min(highest.into()));
        Some(Self { scale: f64::from(multiple) / 127.0, centre: centre.collect() })
    }

    /// About the frame that does what this one does, and then another.
    pub fn followed_by(&self, other: &Self) -> Self {
        let centre =
            self.centre.iter().zip(&other.centre).map(|(own, other)| own + other / self.scale);
        let scale = (self.scale * other.scale).clamp(LARGEST_SCALE.recip(), LARGEST_SCALE);
        Self { scale, centre: centre.map(|value| value.clamp(f64::MIN, f64::MAX)).collect() }
    }

    /// The scale, then the centre, as `space.cl` reads them.
    pub fn to_values(&self) -> Vec<f64> {
        std::iter::once(self.scale).chain(self.centre.iter().copied()).collect()
    }

    /// From placed lengths to packed ones, for a query that was multiplied by `factor`.
    #[inline]
    pub fn packed_scale(&self, space: Space, factor: f64, gain: f32) -> f64 {
        let scale = self.scale * f64::from(gain);
        if space.norm() == Norm::Product { scale * factor * f64::from(gain) } else { scale }
    }

    /// Turns one placed value, with its column's centre, into a framed one.
    #[inline(always)]
    pub fn framing(&self, space: Space, role: Role) -> impl Fn(f64, f64) -> f32 + Copy + use<> {
        let scale =
            if role == Role::Queries && space.norm() == Norm::Product { 1.0 } else { self.scale };
        #[inline(always)]
        move |value, middle| (((value - middle) * scale) as f32).clamp(-FRAME_LIMIT, FRAME_LIMIT)
    }

    /// Turns a placed row into a framed one.
    pub fn framed(&self, placed: &[f64], space: Space, role: Role) -> impl Iterator<Item = f32> {
        let framing = self.framing(space, role);
        placed.iter().zip(&self.centre).map(move |(&value, &middle)| framing(value, middle))
    }

    /// Places and frames rows, for a device whose searches the host finishes.
    pub fn apply(&self, rows: Points<'_>, space: Space, role: Role) -> Result<Array2<f32>> {
        let mut framed = zeroed(rows.rows(), space.dimensions())?;
        let length = parallel::share_length(rows.rows(), space.dimensions(), 1 << 16);
        let shares = parallel::ranges(rows.rows(), length);
        let jobs = shares.zip(framed.axis_chunks_iter_mut(Axis(0), length)).collect();
        parallel::map(jobs, |(share, framed)| self.fill(framed, (rows, role), share, space));
        Ok(framed)
    }

    /// Places and frames the listed rows, on this thread.
    pub fn fill(
        &self,
        mut framed: ArrayViewMut2<'_, f32>,
        (rows, role): (Points<'_>, Role),
        listed: impl Iterator<Item = usize>,
        space: Space,
    ) {
        let mut placed = vec![0.0; space.dimensions()];
        for (row, to) in listed.zip(framed.rows_mut()) {
            space.place(rows, row, role, &mut placed);
            let to = to.into_slice().expect("a new array's rows have no gaps");
            vectorised(
                #[inline(always)]
                |_| {
                    for (to, value) in to.iter_mut().zip(self.framed(&placed, space, role)) {
                        *to = value;
                    }
                },
            );
        }
    }
}
