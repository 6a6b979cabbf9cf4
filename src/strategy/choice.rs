//! The list of strategies, and which of them serve an index in what order.

use super::direct::Direct;
use super::exact::Exact;
use super::hopper::Hopper;
use super::method::Method;
use super::pruned::Pruned;
use super::screen::method::Screen;
use super::tensor::Tensor;
use super::tiled::Tiled;
use super::vector::Vector;
use super::vnni::Vnni;
use crate::compute::Accelerator;
use crate::index::Structure;
use crate::model::{Clouds, Limits, Packing, Result, Space, Strategy};
use crate::plan::Shape;

/// Fastest first. `exact` stays last, since it settles every query.
pub(crate) const METHODS: &[&dyn Method] = &[
    &Pruned,
    &Screen(Hopper::INT8),
    &Screen(Hopper::F16),
    &Screen(Tensor),
    &Screen(Vnni),
    &Screen(Tiled),
    &Screen(Vector),
    &Screen(Direct),
    &Exact,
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

    /// Its scan and its packing, if it is a screen.
    #[cfg(test)]
    pub fn screen(self) -> Option<(&'static dyn super::screen::scanner::Scanner, Packing)> {
        let Structure::Packed(packing) = self.structure else { return None };
        Some((self.method.scanner()?, packing))
    }
}

pub(crate) fn method_of(strategy: Strategy) -> &'static dyn Method {
    let listed = METHODS.iter().find(|method| method.strategy() == strategy);
    *listed.expect("every strategy but `auto` is listed")
}

/// The strategies that may come first for this wish, best first.
pub(crate) fn choices(
    wanted: Strategy,
    limits: &Limits,
    space: Space,
    clouds: &Clouds,
) -> Vec<Choice> {
    let choice = |&method: &&'static dyn Method| {
        let structure = method.structure(limits, space)?;
        let is_wanted = match wanted {
            Strategy::Auto => method.suits(limits, space, clouds),
            named => method.strategy() == named,
        };
        is_wanted.then_some(Choice { method, structure })
    };
    METHODS.iter().filter_map(choice).collect()
}

/// The screens to step down to from `first`, each with a tighter bound than the one before.
pub(crate) fn fallbacks(first: Structure, limits: &Limits, space: Space) -> Vec<Choice> {
    let arithmetic = |structure| match structure {
        Structure::Packed(Packing { bound, .. }) => Some(bound.arithmetic),
        Structure::None | Structure::Tree => None,
    };
    let mut tightest = arithmetic(first);
    let mut screens = choices(Strategy::Auto, limits, space, &Clouds::single(1));
    screens.retain(|choice| {
        let is_tighter = arithmetic(choice.structure) > tightest;
        tightest = tightest.max(arithmetic(choice.structure));
        is_tighter
    });
    screens
}

/// A screen that reads fewer bytes than the usual one, where reading is what takes the time.
pub(crate) fn compact_choice(limits: &Limits, space: Space, shape: &Shape) -> Option<Choice> {
    let pays = shape.queries <= 64
        && shape.k <= 32
        && space.dimensions() >= 128
        && shape.points * space.dimensions() >= 1 << 26;
    let &method = METHODS.iter().find(|method| pays && method.is_compact())?;
    Some(Choice { method, structure: method.structure(limits, space)? })
}
