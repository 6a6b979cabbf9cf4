//! Seeded points. The values do not depend on the number of threads.

use anyhow::{Context, Result};
use clknn::f16;
use clknn::formats::{Matrix, Store};
use clknn::ndarray::Array2;
use rand::rngs::Xoshiro256PlusPlus as Generator;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rayon::prelude::*;

const CLUSTERS: usize = 1000;
const CLUSTER_SPREAD: f32 = 0.25;
const COPIED_ROWS: usize = 100;
const OUTLIER_SCALE: f32 = 1e9;

/// Rows that one generator fills.
const BLOCK_ROWS: usize = 256;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Data {
    /// Standard normal values
    Normal,
    /// Uniform in the unit cube
    Uniform,
    /// Points and queries around 1000 normal centres, with a spread of 0.25
    Clustered,
    /// The clustered points, ordered by cluster
    Sorted,
    /// Half of the points are copies of 100 rows, and a tenth are zero
    Duplicates,
    /// Normal, with ten points and two queries scaled by 1e9
    Outliers,
    /// Every point is the same, and the queries are normal
    Equal,
}

/// A type that drawn values are stored as.
pub trait Value: bytemuck::Zeroable + Send {
    fn from_f32(drawn: f32) -> Self;
}

impl Value for f32 {
    fn from_f32(drawn: f32) -> Self {
        drawn
    }
}

impl Value for f16 {
    fn from_f32(drawn: f32) -> Self {
        f16::from_f32(drawn)
    }
}

impl Value for u8 {
    /// Four standard deviations to each side fill the range.
    fn from_f32(drawn: f32) -> Self {
        (128.0 + 32.0 * drawn) as u8
    }
}

/// Each has its own random numbers.
#[derive(Clone, Copy)]
pub enum Stream {
    Points,
    Queries,
    Shared,
}

impl Data {
    pub fn name(self) -> &'static str {
        match self {
            Self::Normal => "normal",
            Self::Uniform => "uniform",
            Self::Clustered => "clustered",
            Self::Sorted => "sorted",
            Self::Duplicates => "duplicates",
            Self::Outliers => "outliers",
            Self::Equal => "equal",
        }
    }

    pub fn points<T: Value>(self, n: usize, d: usize) -> Result<Array2<T>> {
        match self {
            Self::Normal => normal(Stream::Points, n, d),
            Self::Uniform => uniform(Stream::Points, n, d),
            Self::Clustered => clustered(Stream::Points, n, d, any_cluster),
            Self::Sorted => clustered(Stream::Points, n, d, |_, row| row * CLUSTERS / n),
            Self::Duplicates => duplicates(n, d),
            Self::Outliers => with_outliers(Stream::Points, n, d, 10),
            Self::Equal => generate(Stream::Points, n, d, |_, _, values| values.fill(1.0)),
        }
    }

    pub fn queries<T: Value>(self, m: usize, d: usize) -> Result<Array2<T>> {
        match self {
            Self::Normal | Self::Duplicates | Self::Equal => normal(Stream::Queries, m, d),
            Self::Uniform => uniform(Stream::Queries, m, d),
            Self::Clustered | Self::Sorted => clustered(Stream::Queries, m, d, any_cluster),
            Self::Outliers => with_outliers(Stream::Queries, m, d, 2),
        }
    }

    /// Codes with a bit for each value, set if it is in the upper half of this kind's range.
    pub fn to_bits(self, values: &Array2<f32>) -> Matrix {
        let middle = if self == Self::Uniform { 0.5 } else { 0.0 };
        let byte = |(row, column): (usize, usize)| {
            (0..8).map(|bit| u8::from(values[[row, column * 8 + bit]] > middle) << bit).sum()
        };
        Matrix::U8(Store::Owned(Array2::from_shape_fn((values.nrows(), values.ncols() / 8), byte)))
    }
}

pub fn mask(rows: usize, share: f64) -> Vec<bool> {
    let mut random = row_generator(Stream::Points);
    (0..rows).map(|_| random.random_bool(share)).collect()
}

pub fn labels(stream: Stream, rows: usize, count: u32) -> Vec<u32> {
    let mut random = row_generator(stream);
    (0..rows).map(|_| random.random_range(0..count)).collect()
}

/// Its seed is none of those that the coordinates have.
fn row_generator(stream: Stream) -> Generator {
    Generator::seed_from_u64(!(stream as u64))
}

fn uniform<T: Value>(stream: Stream, rows: usize, d: usize) -> Result<Array2<T>> {
    generate(stream, rows, d, |random, _, values| values.fill_with(|| random.random()))
}

fn normal<T: Value>(stream: Stream, rows: usize, d: usize) -> Result<Array2<T>> {
    generate(stream, rows, d, |random, _, values| {
        values.fill_with(|| random.sample(StandardNormal))
    })
}

fn any_cluster(random: &mut Generator, _row: usize) -> usize {
    random.random_range(0..CLUSTERS)
}

fn clustered<T: Value>(
    stream: Stream,
    rows: usize,
    d: usize,
    cluster_of: impl Fn(&mut Generator, usize) -> usize + Sync,
) -> Result<Array2<T>> {
    let centres = normal::<f32>(Stream::Shared, CLUSTERS, d)?;
    generate(stream, rows, d, |random, row, values| {
        for (value, centre) in values.iter_mut().zip(centres.row(cluster_of(random, row))) {
            *value = centre + CLUSTER_SPREAD * random.sample::<f32, _>(StandardNormal);
        }
    })
}

fn duplicates<T: Value>(n: usize, d: usize) -> Result<Array2<T>> {
    let originals = normal::<f32>(Stream::Shared, COPIED_ROWS, d)?;
    generate(Stream::Points, n, d, |random, _, values| match random.random_range(0..10) {
        0 => values.fill(0.0),
        1..=5 => {
            let original = originals.row(random.random_range(0..COPIED_ROWS));
            values.iter_mut().zip(original).for_each(|(value, copied)| *value = *copied);
        }
        _ => values.fill_with(|| random.sample(StandardNormal)),
    })
}

/// The first outlier is row 0, so that a check of the first queries meets one.
fn with_outliers<T: Value>(
    stream: Stream,
    rows: usize,
    d: usize,
    count: usize,
) -> Result<Array2<T>> {
    generate(stream, rows, d, |random, row, values| {
        let scale = if row % rows.div_ceil(count) == 0 { OUTLIER_SCALE } else { 1.0 };
        values.fill_with(|| scale * random.sample::<f32, _>(StandardNormal))
    })
}

fn generate<T: Value>(
    stream: Stream,
    rows: usize,
    d: usize,
    fill_row: impl Fn(&mut Generator, usize, &mut [f32]) + Sync,
) -> Result<Array2<T>> {
    // Zeroed pages are first touched by the thread that fills them.
    let zeroed = rows.checked_mul(d).and_then(|len| bytemuck::try_zeroed_vec(len).ok());
    let mut values = zeroed.with_context(|| format!("no room for {rows} x {d} values"))?;
    values.par_chunks_mut(BLOCK_ROWS * d).enumerate().for_each(|(block, values)| {
        let mut random = Generator::seed_from_u64((stream as u64) << 48 | block as u64);
        let mut drawn = vec![0.0; d];
        for (row, values) in values.chunks_mut(d).enumerate() {
            fill_row(&mut random, block * BLOCK_ROWS + row, &mut drawn);
            values.iter_mut().zip(&drawn).for_each(|(value, &drawn)| *value = T::from_f32(drawn));
        }
    });
    Ok(Array2::from_shape_vec((rows, d), values)?)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use clknn::ndarray::{Axis, s};

    use super::*;

    #[test]
    fn normal_values_are_standard_and_the_same_on_one_thread() {
        let points = Data::Normal.points::<f32>(5000, 8).unwrap();
        assert!(points.mean().unwrap().abs() < 0.02 && (points.std(0.0) - 1.0).abs() < 0.02);
        let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        assert_eq!(points, one_thread.install(|| Data::Normal.points::<f32>(5000, 8).unwrap()));
        assert_ne!(points, Data::Normal.queries::<f32>(5000, 8).unwrap());
    }

    #[test]
    fn half_of_the_bits_are_set() {
        for data in [Data::Normal, Data::Uniform] {
            let bits = data.to_bits(&data.points::<f32>(1000, 16).unwrap());
            let Matrix::U8(Store::Owned(codes)) = bits else { panic!("codes are bytes") };
            assert_eq!(codes.dim(), (1000, 2));
            assert!(
                (7700..8300).contains(&codes.iter().map(|byte| byte.count_ones()).sum::<u32>())
            );
        }
    }

    #[test]
    fn a_mask_allows_its_share() {
        let allowed = mask(100_000, 0.01).into_iter().filter(|&allowed| allowed).count();
        assert!((900..1100).contains(&allowed), "{allowed}");
    }

    #[test]
    fn sorted_points_keep_a_cluster_together() {
        let spread = |data: Data| {
            let points = data.points::<f32>(50 * CLUSTERS, 8).unwrap();
            points.slice(s![..50, ..]).std_axis(Axis(0), 0.0).mean().unwrap()
        };
        assert!(spread(Data::Sorted) < 0.3 && spread(Data::Clustered) > 0.8);
    }

    #[test]
    fn duplicates_and_outliers_come_in_the_stated_numbers() {
        let points = Data::Duplicates.points::<f32>(10_000, 4).unwrap();
        let distinct: HashSet<_> = points.outer_iter().map(|row| row.mapv(f32::to_bits)).collect();
        assert!((3900..4300).contains(&distinct.len()), "{}", distinct.len());

        let huge = |array: Array2<f32>| array.outer_iter().filter(|r| r.dot(r) > 1e12).count();
        assert_eq!(huge(Data::Outliers.points::<f32>(1000, 4).unwrap()), 10);
        assert_eq!(huge(Data::Outliers.queries::<f32>(1000, 4).unwrap()), 2);
    }
}
