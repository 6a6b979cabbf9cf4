//! Framed rows in f32, and the sums that a look takes over them.

const LANES: usize = 8;

#[derive(Clone, Copy)]
pub(super) struct Sample<'a> {
    pub values: &'a [f32],
    pub columns: usize,
}

impl<'a> Sample<'a> {
    pub fn row(self, nth: u32) -> &'a [f32] {
        &self.values[nth as usize * self.columns..][..self.columns]
    }

    /// The sum of these rows, each with its weight.
    pub fn weighted(self, rows: impl Iterator<Item = (u32, f32)>) -> Vec<f32> {
        let mut sums = vec![0.0; self.columns];
        for (nth, weight) in rows {
            sums.iter_mut().zip(self.row(nth)).for_each(|(sum, value)| *sum += weight * value);
        }
        sums
    }

    pub fn mean(self, rows: &[u32]) -> Vec<f32> {
        self.weighted(rows.iter().map(|&nth| (nth, (rows.len() as f32).recip())))
    }
}

pub(super) fn square(one: &[f32], other: &[f32]) -> f32 {
    let ((ones, rest), (others, other_rest)) =
        (one.as_chunks::<LANES>(), other.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (one, other) in ones.iter().zip(others) {
        sums = std::array::from_fn(|lane| sums[lane] + (one[lane] - other[lane]).powi(2));
    }
    let rest = rest.iter().zip(other_rest).map(|(one, other)| (one - other).powi(2));
    sums.iter().sum::<f32>() + rest.sum::<f32>()
}

/// Is 0 if there are no values.
pub(super) fn quantile(mut values: Vec<f32>, share: f32) -> f32 {
    let rank = (share * values.len() as f32) as usize;
    if values.is_empty() { 0.0 } else { *values.select_nth_unstable_by(rank, f32::total_cmp).1 }
}

pub(super) fn median(values: Vec<f32>) -> f32 {
    quantile(values, 0.5)
}
