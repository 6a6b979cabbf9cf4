//! Measures each strategy on a device, for `clknn tune`. It is not part of the public API.

mod trial;

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use trial::Rate;

use crate::api::Engine;
use crate::device::{Device, tuning_file};
use crate::model::{Error, Result, Strategy, Tuning};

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
        let rate = trial::largest_within(&self.engine, strategy, time)?;
        if let Some(factor) = rate.factor {
            self.tuning.set(strategy, factor);
        }
        Ok(rate)
    }

    /// The file for this device and driver, if this user has a folder for caches.
    pub fn path(&self) -> Option<PathBuf> {
        tuning_file::path_for(&self.engine.devices()[0])
    }

    /// Writes what has been measured to that file, for the engines that are opened from now on.
    pub fn store(&self, path: &Path) -> io::Result<()> {
        tuning_file::store(&self.engine.devices()[0], &self.tuning, path)
    }
}
