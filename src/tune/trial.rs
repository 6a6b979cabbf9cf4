//! Times one strategy on searches that grow until they keep the device busy.

use std::time::{Duration, Instant};

use ndarray::Array2;

use crate::api::Engine;
use crate::compute::Accelerator;
use crate::model::{ElementType, ErrorKind, Report, Result, Space, Strategy};
use crate::plan::Load;
use crate::strategy::{Guess, guess};

const MOST_REPEATS: usize = 9;

/// Each size has about four times the work of the one before.
const SIZES: u32 = 7;

/// How fast one strategy was.
#[derive(Clone, Copy, Debug)]
pub struct Rate {
    pub strategy: Strategy,
    /// The points, the queries and the dimensions of the search that was timed.
    pub shape: [usize; 3],
    pub time: Duration,
    /// For a screen, the products that its scan does in a second. For any other strategy, those
    /// that brute force would have to.
    pub products_per_second: f64,
    /// How many times as fast as the planner's guess that is, if the planner has one.
    pub factor: Option<f64>,
}

/// A search of the kind that the strategy is for. The queries fill the blocks of every scan.
fn shape(strategy: Strategy, size: u32) -> [usize; 3] {
    match strategy {
        Strategy::Exact => [1024 << size, 32 << size, 64],
        Strategy::Pairwise => [2048, 32 << (3 * size / 2), 128],
        Strategy::Fused => [1024, 256 << (2 * size), 16],
        Strategy::TensorFused => [1024, 256 << (2 * size), 128],
        Strategy::Pruned => [1024 << (3 * size / 2), 1024 << (3 * size / 2), 3],
        _ => [4096 << size, 96 << size, 512],
    }
}

/// The planner counts a screen's hits apart from its products, so a screen gets as few as can be.
fn k_for(strategy: Strategy) -> usize {
    match strategy {
        Strategy::Exact | Strategy::Pairwise | Strategy::Fused | Strategy::Pruned => 10,
        _ => 1,
    }
}

/// Seeded, and spread evenly from -1 to 1.
fn rows(count: usize, dimensions: usize, mut state: u64) -> Array2<f32> {
    Array2::from_shape_simple_fn((count, dimensions), || {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 40) as f32 / (1 << 23) as f32 - 1.0
    })
}

/// The rate at the largest size that the time and the device's memory allow.
pub(super) fn largest_within(engine: &Engine, strategy: Strategy, time: Duration) -> Result<Rate> {
    let started = Instant::now();
    let mut last = run(engine, strategy, shape(strategy, 0), time / 16)?;
    for size in 1..SIZES {
        // The next takes a build, a search that warms up, and at least one that is timed.
        if started.elapsed() + last.time * 12 > time {
            break;
        }
        last = match run(engine, strategy, shape(strategy, size), time / 16) {
            Err(error) if error.kind() == ErrorKind::OutOfMemory => break,
            trial => trial?,
        };
    }
    Ok(last)
}

fn run(engine: &Engine, strategy: Strategy, shape: [usize; 3], time: Duration) -> Result<Rate> {
    let [points, queries, dimensions] = shape;
    let index = engine.index(&rows(points, dimensions, 1)).strategy(strategy).build()?;
    let uploaded = engine.upload(&rows(queries, dimensions, 2))?;
    let search = || {
        let started = Instant::now();
        let report = index.query(&uploaded).nearest_on_device(k_for(strategy))?.report().clone();
        Result::Ok((started.elapsed(), report))
    };
    search()?;
    let (started, mut calls) = (Instant::now(), vec![search()?]);
    while calls.len() < MOST_REPEATS && started.elapsed() < time {
        calls.push(search()?);
    }
    calls.sort_by_key(|&(time, _)| time);
    let (time, report) = &calls[calls.len() / 2];
    let accelerator = engine.accelerators().next().expect("a tuner has an OpenCL device");
    Ok(judge(accelerator, strategy, shape, *time, report))
}

fn judge(
    accelerator: &Accelerator,
    strategy: Strategy,
    shape: [usize; 3],
    time: Duration,
    report: &Report,
) -> Rate {
    let [points, queries, dimensions] = shape;
    let (space, element) = (Space::euclidean(dimensions), ElementType::F32);
    let load = Load {
        space,
        element,
        clouds: 1,
        cloud_points: points,
        most_points: points,
        queries,
        k: k_for(strategy),
        is_within: false,
        wraps: false,
        is_graph: false,
        is_mutual: false,
    };
    let products = points as f64 * queries as f64 * dimensions as f64;
    let (seconds, factor) = match guess(accelerator.limits(), accelerator.budget(), load, strategy)
    {
        Some(Guess::Scan { products_per_second }) => {
            // A driver may give no times, or ones that overlap.
            let scan = report.kernel_times().iter().find(|(stage, _)| *stage == "distance");
            let scan = scan.map(|&(_, scan)| scan).filter(|scan| (time / 20..time).contains(scan));
            let seconds = scan.unwrap_or(time).as_secs_f64();
            (seconds, products / seconds / products_per_second)
        }
        Some(Guess::Search { seconds }) => (time.as_secs_f64(), seconds / time.as_secs_f64()),
        None => (time.as_secs_f64(), f64::NAN),
    };
    let factor = Some(factor).filter(|factor| factor.is_finite());
    Rate { strategy, shape, time, products_per_second: products / seconds, factor }
}
