//! Halves a sample again and again. The means of the small parts that are left are the centres of the cells, and
//! come in an order in which neighbours are usually near.

use super::sample::{Sample, median, square};
use crate::system::parallel;

/// The rows from which a part's long axis is found.
const GUIDES: usize = 24;

/// A cut leaves at least one row in so many on each side, so that outliers cannot make the halving deep.
const MOST_LOPSIDED: usize = 32;

/// A small part holds several clusters if its radius is so many times the distance of its neighbours.
const MIXED: f32 = 32.0;

const VALUES_PER_THREAD: usize = 1 << 14;

/// Sorting a row takes as long as summing so many values.
const SORTING_IN_VALUES: usize = 64;

pub(super) struct Leaf {
    pub rows: Vec<u32>,
    pub centre: Vec<f32>,
    /// The root of the mean square of its rows from the centre.
    pub radius: f32,
}

impl Leaf {
    fn new(sample: Sample<'_>, rows: &[u32]) -> Self {
        let centre = sample.mean(rows);
        let squares = rows.iter().map(|&nth| square(sample.row(nth), &centre));
        let radius = (squares.sum::<f32>() / rows.len() as f32).sqrt();
        Self { rows: rows.to_vec(), centre, radius }
    }

    fn is_mixed(&self, sample: Sample<'_>) -> bool {
        let to_nearest = |&one: &u32| {
            let others = self.rows.iter().filter(|&&other| other != one);
            others.map(|&other| square(sample.row(one), sample.row(other))).fold(f32::MAX, f32::min)
        };
        self.radius > MIXED * median(self.rows.iter().take(3).map(to_nearest).collect()).sqrt()
    }
}

/// At most `allowed` leaves, which have at most `most_rows` each if that is enough.
pub(super) fn leaves(
    sample: Sample<'_>,
    rows: &mut [u32],
    most_rows: usize,
    allowed: usize,
) -> Vec<Leaf> {
    let count = rows.len();
    if count <= most_rows || allowed == 1 {
        let leaf = Leaf::new(sample, rows);
        if allowed == 1 || !leaf.is_mixed(sample) {
            return vec![leaf];
        }
    }
    let Some(cut) = order_and_cut(sample, rows) else { return vec![Leaf::new(sample, rows)] };
    let for_first = (allowed * cut / count).clamp(1, allowed - 1);
    let (first, second) = rows.split_at_mut(cut);
    let threads =
        if count * (sample.columns + SORTING_IN_VALUES) >= 2 * VALUES_PER_THREAD { 2 } else { 1 };
    let halves = vec![(first, for_first), (second, allowed - for_first)];
    let halves = parallel::map_on(threads, halves, |(rows, allowed)| {
        leaves(sample, rows, most_rows, allowed)
    });
    halves.into_iter().flatten().collect()
}

/// Orders rows along their long axis, and gives the cut that leaves the least variance there, unless all are level.
fn order_and_cut(sample: Sample<'_>, rows: &mut [u32]) -> Option<usize> {
    let count = rows.len();
    let guides = Vec::from_iter(rows.iter().copied().step_by(count.div_ceil(GUIDES)));
    let [one, other] = poles(sample, &guides);
    let along = |&nth: &u32| (square(sample.row(nth), &one) - square(sample.row(nth), &other), nth);
    let mut places = Vec::from_iter(rows.iter().map(along));
    places.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    rows.iter_mut().zip(&places).for_each(|(row, &(_, nth))| *row = nth);

    let mean = places.iter().map(|&(place, _)| f64::from(place)).sum::<f64>() / count as f64;
    let (mut below, mut best) = (0.0, (0.0, None));
    for (cut, pair) in (1..).zip(places.windows(2)) {
        below += f64::from(pair[0].0) - mean;
        let explained = below * below / (cut * (count - cut)) as f64;
        let is_open = pair[0].0 < pair[1].0 && cut.min(count - cut) >= count / MOST_LOPSIDED;
        if is_open && explained > best.0 {
            best = (explained, Some(cut));
        }
    }
    best.1
}

/// The means of the rows that are nearer to one of two far rows, and of the others.
fn poles(sample: Sample<'_>, rows: &[u32]) -> [Vec<f32>; 2] {
    let squares_to = |from: u32| {
        Vec::from_iter(rows.iter().map(|&nth| square(sample.row(nth), sample.row(from))))
    };
    let farthest = |squares: &[f32]| {
        let pairs = squares.iter().zip(rows);
        pairs.max_by(|a, b| a.0.total_cmp(b.0)).map_or(rows[0], |(_, &nth)| nth)
    };
    let to_one = squares_to(farthest(&squares_to(rows[0])));
    let to_other = squares_to(farthest(&to_one));
    let sides = || rows.iter().zip(to_one.iter().zip(&to_other)).map(|(&nth, (a, b))| (nth, a < b));
    [true, false].map(|side| {
        sample.mean(&Vec::from_iter(sides().filter(|own| own.1 == side).map(|(nth, _)| nth)))
    })
}
