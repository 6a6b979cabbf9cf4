//! What searches have shown of the points, which corrects the estimates for normal data.

use super::rates::Rates;
use crate::model::Arithmetic;

/// How a strategy has fared on an index so far.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Experience {
    pub queries: u64,
    /// Those that the first attempt did not settle.
    pub missed: u64,
    /// The candidates of the first attempts, and how many were planned for.
    pub candidates: u64,
    pub expected: u64,
}

/// That of the screens of each arithmetic, and of the two strategies that keep keys.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Experiences {
    pub int8: Experience,
    pub f16: Experience,
    pub f32: Experience,
    pub differences: Experience,
    pub fused: Experience,
    pub tensor_fused: Experience,
}

impl Experiences {
    pub fn of(&mut self, arithmetic: Arithmetic) -> &mut Experience {
        match arithmetic {
            Arithmetic::IntegerDots | Arithmetic::SharedBits => &mut self.int8,
            Arithmetic::TruncatedDots => &mut self.f16,
            Arithmetic::RoundedDots => &mut self.f32,
            Arithmetic::Differences => &mut self.differences,
        }
    }
}

/// The queries on which a strategy is tried, before it is trusted with at least ten times as many.
pub(crate) const TRIAL_QUERIES: usize = 192;

/// Ordinary data stays within this multiple of the planned candidates, and this share of misses.
const USUAL_CROWDING: f64 = 4.0;
const USUAL_MISSES: f64 = 1.0 / 16.0;

/// Queries that count as having gone to plan, so that a few odd ones do not decide.
const PRIOR_QUERIES: f64 = 32.0;

impl Experience {
    pub fn of_misses(queries: usize, missed: usize) -> Self {
        Self { queries: queries as u64, missed: missed as u64, ..Self::default() }
    }

    pub fn add(&mut self, other: Self) {
        self.queries += other.queries;
        self.missed += other.missed;
        self.candidates += other.candidates;
        self.expected += other.expected;
    }

    /// Whether the data has turned out harder than the estimates expect.
    pub fn is_awkward(&self) -> bool {
        self.crowding() > USUAL_CROWDING || self.missed_share() > USUAL_MISSES
    }

    pub fn is_untried(&self) -> bool {
        self.queries < TRIAL_QUERIES as u64
    }

    /// How many times the planned number of candidates a query has.
    pub fn crowding(&self) -> f64 {
        let trust = self.queries as f64 / (self.queries as f64 + PRIOR_QUERIES);
        1.0 + trust * (self.candidates as f64 / self.expected.max(1) as f64 - 1.0)
    }

    pub(super) fn missed_share(&self) -> f64 {
        self.missed as f64 / (self.queries as f64 + PRIOR_QUERIES)
    }

    /// The time to compare with other strategies', for one that takes so many `seconds` and leaves its missed queries to
    /// them. Those seconds allow for some that are `foreseen`. It saves the others' work only for the share that it
    /// settles, and a single query that is left costs a wait and some launches.
    pub fn with_misses(&self, rates: &Rates, queries: usize, [seconds, foreseen]: [f64; 2]) -> f64 {
        let left = (self.missed_share() * queries as f64 - foreseen).max(0.0);
        let settled_share = 1.0 - left / queries.max(1) as f64;
        seconds / settled_share + left.min(1.0) * (rates.wait + 4.0 * rates.launch)
    }
}
