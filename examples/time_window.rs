//! Finds where a track comes back to a place, with a post hook that drops pairs near in time.
//!
//! Run it with `cargo run --example time_window`. Hooks need an OpenCL device with fp64.

use std::f64::consts::TAU;

use clknn::ndarray::{Array1, Array2};
use clknn::{Engine, Hook, Selector};

const POSES_PER_LAP: usize = 500;
const POSES: usize = 2 * POSES_PER_LAP;
const SECONDS_PER_POSE: f64 = 0.1;

const DROP_NEAR_IN_TIME: &str = "
    if (fabs(times[query] - times[point]) < window) return INFINITY;
    return distance;";

/// Round a circle, drifting outwards by two metres a lap.
fn position(pose: usize) -> [f64; 2] {
    let laps = pose as f64 / POSES_PER_LAP as f64;
    [(TAU * laps).cos(), (TAU * laps).sin()].map(|value| value * (50.0 + 2.0 * laps))
}

/// Whether each pose's match is so many poses before or after it.
fn are_all_apart(found: &clknn::Neighbours, poses: usize) -> bool {
    found.indices().iter().enumerate().all(|(pose, other)| other.abs_diff(pose) == poses)
}

fn main() -> clknn::Result<()> {
    let track = Array2::from((0..POSES).map(position).collect::<Vec<_>>());
    let times = Array1::from_shape_fn(POSES, |pose| pose as f64 * SECONDS_PER_POSE);
    let index = Engine::new(Selector::from_env()?)?.index(&track).build()?;
    assert!(are_all_apart(&index.graph(1)?, 1));

    // SAFETY: the queries are the points, and there is a time for each.
    let hook = unsafe { Hook::new(DROP_NEAR_IN_TIME) }.with("times", &times).with("window", 10.0);
    let found = index.query_self().post_hook(&hook).nearest(1)?;
    assert!(are_all_apart(&found, POSES_PER_LAP));

    let drift = found.distances().sum() / POSES as f64;
    println!("Each of {POSES} poses finds its place on the other lap, {drift:.2} m away.");
    Ok(())
}
