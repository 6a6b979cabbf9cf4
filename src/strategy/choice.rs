//! The list of strategies, and the choice among them.

use super::direct::Direct;
use super::exact::Exact;
use super::fused::Fused;
use super::hopper::Hopper;
use super::method::{Estimating, Method};
use super::pairwise::Pairwise;
use super::pruned::Pruned;
use super::screen::method::Screen;
use super::tensor::Tensor;
use super::tiled::Tiled;
use super::vector::Vector;
use super::vnni::Vnni;
use crate::compute::Accelerator;
use crate::index::Structure;
use crate::model::{Arithmetic, Limits, Result, Space, Strategy};
use crate::plan::{Budget, Experiences, Load, Rates, least_screen_seconds, packing_seconds};

/// The strategies whose estimates are quickest to make come first. Of screens with one arithmetic,
/// the faster comes first, and the others are passed over unless the device has been tuned.
pub(crate) const METHODS: &[&dyn Method] = &[
    &Exact,
    &Fused,
    &Pairwise,
    &Pruned,
    &Screen(Hopper::INT8),
    &Screen(Tensor::INT8),
    &Screen(Vnni),
    &Screen(Tiled::INT8),
    &Screen(Hopper::F16),
    &Screen(Tensor::F16),
    &Screen(Tiled::F32),
    &Screen(Vector),
    &Screen(Direct),
];

/// The queries on which int8 is tried, before it is trusted with at least ten times as many.
pub(crate) const TRIAL_QUERIES: usize = 192;

/// A strategy that can serve, and what it builds.
#[derive(Clone, Copy)]
pub(crate) struct Choice {
    pub method: &'static dyn Method,
    pub structure: Structure,
}

impl Choice {
    /// Is `Unsupported` if the strategy has been retired, or its kernels turn out not to work.
    pub fn admit(self, accelerator: &Accelerator, space: Space) -> Result<()> {
        accelerator.record.check_in_service(self.method.strategy())?;
        self.method.admit(accelerator, space)
    }

    /// Its estimate, by what `clknn tune` has measured. A screen applies that to its scan itself.
    fn seconds(self, estimating: &Estimating<'_>, to_beat: f64) -> f64 {
        let measured = estimating.limits.tuning.measured(self.method.strategy());
        let Some(factor) = measured.filter(|_| self.arithmetic().is_none()) else {
            return self.method.seconds(estimating, to_beat);
        };
        // A launch and its wait take as long however fast the work is.
        let rates = Rates::of(estimating.limits);
        let seconds = self.method.seconds(estimating, f64::INFINITY);
        let fixed = seconds.min(rates.wait + rates.launch);
        fixed + (seconds - fixed) / factor
    }

    /// How it scores pairs, if it screens a packed copy.
    pub fn arithmetic(self) -> Option<Arithmetic> {
        let Structure::Packed(packing) = self.structure else { return None };
        Some(packing.bound.arithmetic)
    }

    /// Whether it needs a trial before it takes so many queries, on points that it has not met.
    pub fn needs_trial(self, queries: usize, clouds: usize) -> bool {
        self.arithmetic() == Some(Arithmetic::IntegerDots)
            && queries >= 10 * TRIAL_QUERIES
            && clouds == 1
    }

    /// Its scan and its packing, if it is a screen.
    #[cfg(any(test, feature = "cli"))]
    pub fn screen(
        self,
    ) -> Option<(&'static dyn super::screen::scanner::Scanner, crate::model::Packing)> {
        let Structure::Packed(packing) = self.structure else { return None };
        Some((self.method.scanner()?, packing))
    }
}

/// The strategies that can serve this space on this device.
pub(crate) fn serving(limits: &Limits, space: Space) -> impl Iterator<Item = Choice> {
    METHODS.iter().filter_map(move |&method| {
        Some(Choice { method, structure: method.structure(limits, space)? })
    })
}

/// The strategy that would be done first. `surcharge` gives the seconds that one needs before it can
/// start, or `None` to rule it out.
pub(crate) fn fastest(
    estimating: &Estimating<'_>,
    mut surcharge: impl FnMut(Choice) -> Option<f64>,
) -> Option<Choice> {
    let (mut best, mut to_beat, mut last_arithmetic) = (None, f64::INFINITY, None);
    for choice in serving(estimating.limits, estimating.load.space) {
        let is_outclassed = last_arithmetic.is_some() && choice.arithmetic() == last_arithmetic;
        let Some(before) = surcharge(choice).filter(|_| !is_outclassed) else { continue };
        let seconds = before + choice.seconds(estimating, to_beat - before);
        if seconds.is_finite() && estimating.limits.tuning.is_empty() {
            last_arithmetic = choice.arithmetic();
        }
        if seconds < to_beat {
            (best, to_beat) = (Some(choice), seconds);
        }
    }
    best
}

/// The strategy that would be done first with its building, among those that have not `failed`. The
/// time of a trial counts only for an index that `has_one_search`.
pub(crate) fn fastest_with_building(
    limits: &Limits,
    budget: Budget,
    (load, has_one_search): (Load, bool),
    failed: &[Strategy],
) -> Option<Choice> {
    let rates = &Rates::of(limits);
    let estimating = Estimating { limits, budget, load, experiences: Experiences::default() };
    fastest(&estimating, |choice| match choice.structure {
        _ if failed.contains(&choice.method.strategy()) => None,
        Structure::None => Some(0.0),
        Structure::Packed(_) if has_one_search && choice.needs_trial(load.queries, load.clouds) => {
            Some(packing_seconds(rates, &load) + least_screen_seconds(rates))
        }
        Structure::Packed(_) => Some(packing_seconds(rates, &load)),
        // A search can add a packed copy later, but no tree.
        Structure::Tree => Some(packing_seconds(rates, &load) / 2.0),
    })
}

/// The strategy to build an index for, whose searches are only expected to be like this.
pub(crate) fn to_build_for(
    limits: &Limits,
    budget: Budget,
    load: Load,
    failed: &[Strategy],
) -> Option<Choice> {
    let best = fastest_with_building(limits, budget, (load, false), failed)?;
    // A small batch is usually searched once, and that search knows better whether packing pays.
    let is_small = load.points() * load.row_bytes() <= budget.work_bytes as f64;
    let can_wait = load.clouds > 1 && is_small && matches!(best.structure, Structure::Packed(_));
    Some(if can_wait { Choice { method: &Exact, structure: Structure::None } } else { best })
}

/// How long a search would take, with the building of its index unless that `is_built`.
pub(crate) fn least_seconds(limits: &Limits, budget: Budget, load: Load, is_built: bool) -> f64 {
    let estimating = Estimating { limits, budget, load, experiences: Experiences::default() };
    let rates = Rates::of(limits);
    let before = |choice: Choice| match choice.structure {
        _ if is_built => 0.0,
        Structure::None => 2.0 * rates.wait,
        Structure::Packed(_) | Structure::Tree => 2.0 * rates.wait + packing_seconds(&rates, &load),
    };
    fastest(&estimating, |choice| Some(before(choice)))
        .map_or(f64::INFINITY, |choice| before(choice) + choice.seconds(&estimating, f64::INFINITY))
}

/// What the planner expects of a strategy, for `clknn tune` to compare with.
#[cfg(feature = "cli")]
pub(crate) enum Guess {
    Scan { products_per_second: f64 },
    Search { seconds: f64 },
}

#[cfg(feature = "cli")]
pub(crate) fn guess(
    limits: &Limits,
    budget: Budget,
    load: Load,
    strategy: Strategy,
) -> Option<Guess> {
    let choice = serving(limits, load.space).find(|choice| choice.method.strategy() == strategy)?;
    let Some((scanner, packing)) = choice.screen() else {
        let estimating = Estimating { limits, budget, load, experiences: Experiences::default() };
        return Some(Guess::Search { seconds: choice.seconds(&estimating, f64::INFINITY) });
    };
    let scan =
        super::screen::scanner::Scan { bound: packing.bound, queries: load.queries, labels: None };
    Some(Guess::Scan {
        products_per_second: scanner.kernel(limits, &scan).shape.products_per_second,
    })
}
