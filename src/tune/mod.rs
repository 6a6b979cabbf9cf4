//! Measures each strategy on a device, for `clknn tune`. It is not part of the public API.

mod trial;

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use crate::api::Engine;
use crate::device::{Device, tuning_file};
use crate::model::{Error, Result, Strategy, Tuning};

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

/// Measures on one device.
#[derive(Debug)]
pub struct Tuner {
    engine: Engine,
    tuning: Tuning,
}

impl Tuner {
    /// Opens the device afresh, as if it had never been tuned.
    pub fn new(device: &Device, memory_limit: Option<u64>) -> Result<Self> {
        let engine = Engine::open(vec![device.clone().untuned()], memory_limit)?;
        if engine.accelerators().next().is_none() {
            return Err(Error::invalid(
                "only an OpenCL device can be tuned, and `host` is not one",
            ));
        }
        Ok(Self { engine, tuning: Tuning::default() })
    }

    /// Those that work on the device.
    pub fn strategies(&self) -> Vec<Strategy> {
        self.engine.strategies()
    }

    /// Takes about so long, and less on a device for which the largest search is easy.
    pub fn measure(&mut self, strategy: Strategy, time: Duration) -> Result<Rate> {
        let trial = trial::largest_within(&self.engine, strategy, time)?;
        if let Some(factor) = trial.factor {
            self.tuning.set(strategy, factor);
        }
        let trial::Trial { shape, time, products_per_second, factor } = trial;
        Ok(Rate { strategy, shape, time, products_per_second, factor })
    }

    /// The file for this device and driver, if this user has a folder for caches.
    pub fn path(&self) -> Option<PathBuf> {
        tuning_file::path_for(&self.engine.devices()[0])
    }

    /// Writes what has been measured to that file, for the engines that are opened from now on.
    pub fn store(&self, path: &std::path::Path) -> io::Result<()> {
        tuning_file::store(&self.engine.devices()[0], &self.tuning, path)
    }
}
