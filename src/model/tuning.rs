//! What `clknn tune` has measured on a device. It changes the speed, never an answer.

use std::ops::RangeInclusive;

use super::strategy::Strategy;

/// How many times as fast as the planner's guess each strategy was.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Tuning([Option<f32>; Strategy::ALL.len()]);

impl Tuning {
    /// No guess is so far out, and launches that were sized by such a factor could outlast a watchdog.
    pub const PLAUSIBLE: RangeInclusive<f64> = 1.0 / 1024.0..=32.0;

    pub fn set(&mut self, strategy: Strategy, factor: f64) {
        let (least, most) = Self::PLAUSIBLE.into_inner();
        self.0[strategy as usize] = Some(factor.max(least).min(most) as f32);
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(Option::is_none)
    }

    pub fn measured(&self, strategy: Strategy) -> Option<f64> {
        self.0[strategy as usize].map(f64::from)
    }

    /// It is 1 for a strategy that was not measured.
    pub fn factor(&self, strategy: Strategy) -> f64 {
        self.measured(strategy).unwrap_or(1.0)
    }
}
