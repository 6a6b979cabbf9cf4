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
use super::tensor_fused::TensorFused;
use super::tiled::Tiled;
use super::vector::Vector;
use super::vnni::Vnni;
use crate::compute::Accelerator;
use crate::index::Structure;
use crate::model::{Arithmetic, Limits, Packing, Result, Space, Strategy};
#[cfg(feature = "cli")]
use crate::plan::Budget;
use crate::plan::ledger::{Need, Offer, cheapest};
use crate::plan::{Load, Rates, TRIAL_QUERIES, least_screen_seconds, packing_seconds};

/// The strategies whose estimates are quickest to make come first. Of screens with one arithmetic,
/// the faster comes first, and the others are passed over unless the device has been tuned.
pub(crate) const METHODS: &[&dyn Method] = &[
    &Exact,
    &Fused,
    &Pairwise,
    &Pruned,
    &TensorFused,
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

    pub fn packing(self) -> Option<Packing> {
        let Structure::Packed(packing) = self.structure else { return None };
        Some(packing)
    }

    /// How it scores pairs, if it screens a packed copy.
    pub fn arithmetic(self) -> Option<Arithmetic> {
        Some(self.packing()?.bound.arithmetic)
    }

    /// The same for any strategy that rounds rows in a frame.
    pub fn framed_arithmetic(self) -> Option<Arithmetic> {
        let is_fused = self.method.strategy() == Strategy::TensorFused;
        self.arithmetic().or(is_fused.then_some(Arithmetic::TruncatedDots))
    }

    /// Whether it depends on the data so much that it should first be tried on a few of the queries.
    pub fn needs_trial(self, load: &Load) -> bool {
        self.arithmetic() == Some(Arithmetic::IntegerDots) && load.clouds == 1
    }

    /// Its scan and its packing, if it is a screen.
    #[cfg(any(test, feature = "cli"))]
    pub fn screen(self) -> Option<(&'static dyn super::screen::scanner::Scanner, Packing)> {
        self.method.scanner().zip(self.packing())
    }
}

/// The strategies that can serve this space on this device.
pub(crate) fn serving(limits: &Limits, space: Space) -> impl Iterator<Item = Choice> {
    METHODS.iter().filter_map(move |&method| {
        Some(Choice { method, structure: method.structure(limits, space)? })
    })
}

/// One of them, by its name.
pub(crate) fn named(limits: &Limits, space: Space, strategy: Strategy) -> Option<Choice> {
    let &method = METHODS.iter().find(|method| method.strategy() == strategy)?;
    Some(Choice { method, structure: method.structure(limits, space)? })
}

/// An offer from each strategy that is open and could win. `need` says what one would have to build.
pub(crate) fn offers<'a>(
    estimating: &Estimating<'_>,
    is_open: impl Fn(Choice) -> bool,
    need: impl Fn(Choice) -> Option<Need<'a>>,
) -> Vec<Offer<'a, Strategy>> {
    let (mut offers, mut to_beat, mut last_arithmetic) = (Vec::new(), f64::INFINITY, None);
    let is_open = |&each: &Choice| {
        each.method.can_take(&estimating.load)
            && (estimating.budget.may_read || each.method.runs_unsteered())
            && is_open(each)
    };
    for choice in serving(estimating.limits, estimating.load.space).filter(is_open) {
        if last_arithmetic.is_some() && choice.arithmetic() == last_arithmetic {
            continue;
        }
        let (way, seconds) = (choice.method.strategy(), choice.seconds(estimating, to_beat));
        if seconds.is_finite() && estimating.limits.tuning.is_empty() {
            last_arithmetic = choice.arithmetic();
        }
        let offer = Offer { way, seconds, needs: [need(choice), None] };
        to_beat = to_beat.min(offer.price());
        offers.push(offer);
    }
    offers
}

/// The offers of those that have not `failed`, for points on which nothing is built. An index that
/// `is_kept` has its trial only once, so that is not counted.
pub(crate) fn offers_afresh(
    estimating: &Estimating<'_>,
    is_kept: bool,
    failed: &[Strategy],
) -> Vec<Offer<'static, Strategy>> {
    let (rates, load) = (&Rates::of(estimating.limits), &estimating.load);
    let has_trial = !is_kept && load.queries >= 10 * TRIAL_QUERIES;
    let building = |choice: Choice| match choice.structure {
        Structure::None => 0.0,
        Structure::Packed(_) if has_trial && choice.needs_trial(load) => {
            packing_seconds(rates, load) + least_screen_seconds(rates)
        }
        Structure::Packed(_) => packing_seconds(rates, load),
        // A search can add a packed copy later, but no tree.
        Structure::Tree => packing_seconds(rates, load) / 2.0,
    };
    let checking = |choice: Choice| match estimating.budget.owes_check
        && !is_kept
        && !choice.method.checks_rows()
    {
        true => {
            rates.launch + (load.points() + load.queries as f64) * load.row_bytes() / rates.bytes
        }
        false => 0.0,
    };
    let need =
        |choice| Need::once(building(choice) + checking(choice)).filter(|need| need.owed() > 0.0);
    offers(estimating, |choice| !failed.contains(&choice.method.strategy()), need)
}

/// The strategy to build an index for. The load is that of its one search, or for an index that
/// `is_kept` a guess.
pub(crate) fn to_build_for(
    estimating: &Estimating<'_>,
    is_kept: bool,
    failed: &[Strategy],
) -> Option<Choice> {
    let Estimating { limits, budget, load, .. } = estimating;
    let best = cheapest(&offers_afresh(estimating, is_kept, failed))?;
    let best = named(limits, load.space, best.way)?;
    // A small batch's first search knows better than a guess does whether packing pays.
    let is_small = load.points() * load.row_bytes() <= budget.work_bytes as f64;
    let can_wait = is_kept && load.clouds > 1 && is_small && best.arithmetic().is_some();
    Some(if can_wait { Choice { method: &Exact, structure: Structure::None } } else { best })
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
    let choice = named(limits, load.space, strategy)?;
    let Some((scanner, packing)) = choice.screen() else {
        let estimating = Estimating::ordinary(limits, budget, load);
        return Some(Guess::Search { seconds: choice.seconds(&estimating, f64::INFINITY) });
    };
    let scan = super::screen::scanner::Scan::plain(packing.bound).of(load.queries);
    Some(Guess::Scan {
        products_per_second: scanner.kernel(limits, &scan).shape.products_per_second,
    })
}
