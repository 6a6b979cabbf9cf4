//! What a search did.

use std::time::Duration;

use super::route::Route;
use super::strategy::Strategy;

/// Where and how a search ran, and what it cost.
#[derive(Clone, Debug)]
pub struct Report {
    device: String,
    pub(crate) route: Route,
    pub(crate) strategy: Strategy,
    kernel_times: Vec<(&'static str, Duration)>,
    pub(crate) rescored: u64,
    pub(crate) stepped_down: u64,
    pub(crate) exact_queries: u64,
    pub(crate) scratch_bytes: u64,
}

const DEVICE_SEPARATOR: &str = " + ";

impl Report {
    pub(crate) fn new(device: String, strategy: Strategy) -> Self {
        Self {
            device,
            route: Route::Whole,
            strategy,
            kernel_times: Vec::new(),
            rescored: 0,
            stepped_down: 0,
            exact_queries: 0,
            scratch_bytes: 0,
        }
    }

    /// The device's name. Several that shared the search are joined by ` + `.
    pub fn device(&self) -> &str {
        &self.device
    }

    /// Which rows the search met: `whole` for the index as it is, `view` for a copy of those that a
    /// filter allows, `kept` for such a copy that the index keeps, `listed` for rows that are measured
    /// where they lie, `cells` for those that a bound leaves, or `prefix` for all of them along a few axes.
    /// The names are for people and may change.
    pub fn route(&self) -> &str {
        self.route.name()
    }

    /// The strategy that the queries met first, on the first device. Never [`Strategy::Auto`].
    pub fn strategy(&self) -> Strategy {
        self.strategy
    }

    /// Device time for each stage, from OpenCL events. The labels are for people and may change.
    pub fn kernel_times(&self) -> &[(&'static str, Duration)] {
        &self.kernel_times
    }

    /// How many pairs were scored in f64.
    pub fn rescored(&self) -> u64 {
        self.rescored
    }

    /// How many queries the first strategy could not settle. A query counts once for each shard.
    pub fn stepped_down(&self) -> u64 {
        self.stepped_down
    }

    /// How many queries were compared in f64 with every point. A query counts once for each shard.
    pub fn exact_queries(&self) -> u64 {
        self.exact_queries
    }

    /// The most device scratch that the search held at once.
    pub fn scratch_bytes(&self) -> u64 {
        self.scratch_bytes
    }

    /// Adds the figures of a search that ran after this one.
    pub fn merge(&mut self, other: &Report) {
        for name in other.device.split(DEVICE_SEPARATOR) {
            if !self.device.split(DEVICE_SEPARATOR).any(|known| known == name) {
                self.device = [&self.device, name].join(DEVICE_SEPARATOR);
            }
        }
        self.add_times(other);
        self.rescored += other.rescored;
        self.stepped_down += other.stepped_down;
        self.exact_queries += other.exact_queries;
        if other.route.is_of_a_screen() {
            self.route = other.route;
        }
        self.scratch_bytes = self.scratch_bytes.max(other.scratch_bytes);
    }

    /// Adds the figures of work that ran at the same time as this.
    pub(crate) fn merge_concurrent(&mut self, other: &Report) {
        let scratch_bytes = self.scratch_bytes + other.scratch_bytes;
        self.merge(other);
        self.scratch_bytes = scratch_bytes;
    }

    /// A report that only collects the times of work that comes before a search.
    pub(crate) fn for_times() -> Self {
        Self::new(String::new(), Strategy::Exact)
    }

    pub(crate) fn add_times(&mut self, other: &Report) {
        other.kernel_times.iter().for_each(|&(stage, time)| self.add_time(stage, time));
    }

    pub(crate) fn add_time(&mut self, stage: &'static str, time: Duration) {
        match self.kernel_times.iter_mut().find(|(known, _)| *known == stage) {
            Some((_, total)) => *total += time,
            None => self.kernel_times.push((stage, time)),
        }
    }
}
