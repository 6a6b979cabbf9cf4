//! The options of a search, as plain data that both the oracle and the runner read.

use std::ops::Range;

use clknn::ndarray::ArrayView2;
use clknn::{Hook, Metric};

/// A pre hook's body in Rust: `value`, `row`, `column` and `is_query`.
pub type PreModel<'a> = &'a dyn Fn(f64, usize, usize, bool) -> f64;
/// A post hook's body in Rust: `distance`, `query` and `point`.
pub type PostModel<'a> = &'a dyn Fn(f64, usize, usize) -> f64;

#[derive(Clone, Copy, Debug, Default)]
pub enum Clouds<'a> {
    #[default]
    One,
    Equal(usize),
    Ragged {
        points: &'a [usize],
        queries: &'a [usize],
    },
}

#[derive(Clone, Copy)]
pub struct Labels<'a> {
    pub points: &'a [u32],
    pub queries: &'a [u32],
    pub are_same: bool,
}

#[derive(Clone, Default)]
pub struct Terms<'a> {
    pub metric: Metric,
    pub clouds: Clouds<'a>,
    pub skips_self: bool,
    pub rows: Option<Range<usize>>,
    pub radius: Option<f64>,
    pub radii: Option<&'a [f64]>,
    pub box_lengths: Option<&'a [f64]>,
    pub skips_invalid: bool,
    pub pads: bool,
    pub mask: Option<&'a [bool]>,
    pub labels: Option<Labels<'a>>,
    /// It may have more rows than there are queries.
    pub candidates: Option<ArrayView2<'a, usize>>,
    pub pre_hook: Option<(&'a Hook, PreModel<'a>)>,
    pub post_hook: Option<(&'a Hook, PostModel<'a>)>,
}

impl Terms<'_> {
    /// The rows of the cloud that a query searches, among `n` points and `m` queries.
    pub fn cloud_of(&self, query: usize, (n, m): (usize, usize)) -> Range<usize> {
        match self.clouds {
            Clouds::One => 0..n,
            Clouds::Equal(count) => {
                let (cloud, size) = (query / (m / count), n / count);
                cloud * size..(cloud + 1) * size
            }
            Clouds::Ragged { points, queries } => {
                let next = queries.iter().position(|&start| start > query).unwrap();
                points[next - 1]..points[next]
            }
        }
    }

    pub fn admits(&self, query: usize, point: usize) -> bool {
        let fits =
            |labels: Labels<'_>| (labels.points[point] == labels.queries[query]) == labels.are_same;
        !(self.skips_self && query == point)
            && self.mask.is_none_or(|mask| mask[point])
            && self.labels.is_none_or(fits)
    }
}
