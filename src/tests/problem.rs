//! A search with its right answer, for tests that make something fail.

use ndarray::Array2;

use crate::api::{Engine, Neighbours};
use crate::device::{Device, Selector};
use crate::model::{DeviceKind, ErrorKind, Result, Strategy};

pub(super) const K: usize = 3;

pub(super) struct Problem {
    pub points: Array2<f32>,
    pub queries: Array2<f32>,
    pub expected: Neighbours,
}

impl Problem {
    pub fn new(rows: usize, queries: usize) -> Self {
        Self::with(scattered(rows, 1), scattered(queries, 2))
    }

    /// It has too many points for `fused`, and too many pairs for `exact`.
    pub fn for_a_screen() -> Self {
        Self::new(40_000, 40)
    }

    pub fn with(points: Array2<f32>, queries: Array2<f32>) -> Self {
        let host = Engine::new("host".parse().unwrap()).unwrap();
        let index = host.index(&points).strategy(Strategy::Exact).build().unwrap();
        let expected = index.search(&queries, K).unwrap();
        Self { points, queries, expected }
    }

    pub fn solve(&self, engine: &Engine) -> Result<Neighbours> {
        engine.index(&self.points).build()?.search(&self.queries, K)
    }

    /// Returns whether there was an answer.
    #[track_caller]
    pub fn judge(&self, outcome: Result<Neighbours>, allowed: &[ErrorKind], context: &str) -> bool {
        match outcome {
            Ok(found) => {
                assert_eq!(found.indices(), self.expected.indices(), "{context}");
                assert_eq!(found.distances(), self.expected.distances(), "{context}");
                true
            }
            Err(error) => {
                assert!(allowed.contains(&error.kind()), "{context}: {error:?}");
                false
            }
        }
    }
}

pub(super) fn scattered(rows: usize, seed: u64) -> Array2<f32> {
    let mut state = seed;
    Array2::from_shape_simple_fn((rows, 16), || {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 40) as f32
    })
}

/// The OpenCL device under test.
pub(crate) fn device() -> Device {
    let device = Selector::from_env().unwrap().resolve().unwrap().remove(0);
    assert_ne!(device.kind(), DeviceKind::Host, "this test needs an OpenCL device");
    device
}
