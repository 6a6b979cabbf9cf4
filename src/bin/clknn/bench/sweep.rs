//! Seeded random shapes, which show what no table of chosen ones can.

use std::sync::LazyLock;

use clknn::Metric;
use rand::rngs::Xoshiro256PlusPlus as Generator;
use rand::{RngExt, SeedableRng};

use super::workload::{Element, Queries, Workload};

const MOST_ROWS: usize = 1_000_000;
const MOST_CLOUDS: usize = 1024;
const MOST_DIMENSIONS: usize = 8192;
const MOST_K: usize = 1024;
/// The share of batches, and of each metric and element type but the usual one.
const UNUSUAL_SHARE: f64 = 0.15;

pub static SWEEP: LazyLock<Vec<Workload>> = LazyLock::new(|| sweep("sweep", 0, 100, 1e13));
/// The planner is fitted to the first sweep, and never to this one.
pub static HELD_OUT_SWEEP: LazyLock<Vec<Workload>> =
    LazyLock::new(|| sweep("held-out-sweep", 1, 100, 1e13));
pub static CPU_SWEEP: LazyLock<Vec<Workload>> = LazyLock::new(|| sweep("cpu-sweep", 0, 50, 1e11));

/// `most_work` limits the pairs times the dimensions.
fn sweep(name: &str, seed: u64, shapes: usize, most_work: f64) -> Vec<Workload> {
    let mut random = Generator::seed_from_u64(seed);
    let drawn = std::iter::repeat_with(|| draw(&mut random));
    let named = |(number, drawn)| Workload { name: format!("{name}-{number}").leak(), ..drawn };
    drawn.filter(|each| is_within(each, most_work)).take(shapes).enumerate().map(named).collect()
}

fn draw(random: &mut Generator) -> Workload {
    let (n, m) = (log_uniform(random, 1, MOST_ROWS), log_uniform(random, 1, MOST_ROWS));
    let (d, k) = (log_uniform(random, 2, MOST_DIMENSIONS), log_uniform(random, 1, MOST_K.min(n)));
    let plain = Workload {
        metric: mostly_first(random, [Metric::Euclidean, Metric::Cosine, Metric::Dot]),
        element: mostly_first(random, [Element::F32, Element::F16, Element::U8]),
        ..Workload::new("", n, m, d, k)
    };
    if !random.random_bool(UNUSUAL_SHARE) {
        return plain;
    }
    let clouds = log_uniform(random, 2, MOST_CLOUDS);
    Workload { n: n * clouds, queries: Queries::Own { clouds: Some(clouds) }, ..plain }
}

fn is_within(workload: &Workload, most_work: f64) -> bool {
    let cloud_size = workload.n / workload.clouds().unwrap_or(1);
    let work = cloud_size as f64 * workload.m() as f64 * workload.d as f64;
    workload.n <= MOST_ROWS && work <= most_work
}

/// Both ends are included.
fn log_uniform(random: &mut Generator, least: usize, most: usize) -> usize {
    let exponent = random.random_range((least as f64).ln()..((most + 1) as f64).ln());
    (exponent.exp() as usize).clamp(least, most)
}

fn mostly_first<T: Copy>(random: &mut Generator, choices: [T; 3]) -> T {
    let unusual = (random.random::<f64>() / UNUSUAL_SHARE) as usize;
    *choices.get(unusual + 1).unwrap_or(&choices[0])
}
