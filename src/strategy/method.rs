//! Which strategies may serve an index, and in what order.

use super::{Bound, SCREENS, Screen, Strategy};
use crate::clouds::Clouds;
use crate::device::Limits;
use crate::plan::{TreePlan, Work};
use crate::space::Space;

/// In smaller clouds, tiles would hold little but padding.
const LEAST_SCREENED_CLOUD: usize = 32;

/// A strategy, made specific to an index.
#[derive(Clone, Copy)]
pub(crate) enum Method {
    Exact,
    Screen(&'static dyn Screen, Bound),
    Pruned,
}

impl Method {
    /// The methods that may come first for this choice, best first.
    pub fn choices(wanted: Strategy, limits: &Limits, space: Space, clouds: &Clouds) -> Vec<Self> {
        let (is_auto, cloud_size) =
            (wanted == Strategy::Auto, clouds.total_rows() / clouds.count());
        let prunes = TreePlan::supports(space)
            && (wanted == Strategy::Pruned || is_auto && TreePlan::pays(limits, space, cloud_size));
        let pads_too_much = is_auto && clouds.count() > 1 && cloud_size < LEAST_SCREENED_CLOUD;
        let screens = screens(wanted, limits, space).filter(|_| !pads_too_much);
        (prunes.then_some(Self::Pruned).into_iter())
            .chain(screens.map(|(screen, bound)| Self::Screen(screen, bound)))
            .chain((is_auto || wanted == Strategy::Exact).then_some(Self::Exact))
            .collect()
    }

    pub fn strategy(self) -> Strategy {
        match self {
            Self::Exact => Strategy::Exact,
            Self::Screen(screen, _) => screen.strategy(),
            Self::Pruned => Strategy::Pruned,
        }
    }

    /// The buffers that it adds to a shard of so many rows, which are parts of so many clouds.
    pub fn buffer_sizes(
        self,
        limits: &Limits,
        space: Space,
        (rows, clouds): (usize, usize),
    ) -> Vec<usize> {
        match self {
            Self::Exact => Vec::new(),
            Self::Screen(screen, _) => {
                screen.layout(limits, space.dimensions()).buffer_sizes(rows, clouds).to_vec()
            }
            Self::Pruned => TreePlan::new(limits, space.columns, rows).buffer_sizes().to_vec(),
        }
    }
}

fn screens(
    wanted: Strategy,
    limits: &Limits,
    space: Space,
) -> impl Iterator<Item = (&'static dyn Screen, Bound)> {
    SCREENS.iter().filter_map(move |&screen| {
        let arithmetic = screen.arithmetic(space.norm())?;
        let is_wanted = match wanted {
            Strategy::Auto => screen.suits(limits, space.dimensions()),
            named => screen.strategy() == named,
        };
        (is_wanted && screen.runs_on(limits) && space.dimensions() <= arithmetic.max_dimensions())
            .then_some((screen, Bound { arithmetic, space }))
    })
}

/// The screens to step down to from `first`, each with a tighter bound than the one before.
pub(crate) fn fallbacks(
    first: Method,
    limits: &Limits,
    space: Space,
) -> impl Iterator<Item = (&'static dyn Screen, Bound)> {
    let mut tightest = match first {
        Method::Screen(_, bound) => Some(bound.arithmetic),
        Method::Pruned => None,
        Method::Exact => Some(super::Arithmetic::Differences),
    };
    screens(Strategy::Auto, limits, space).filter(move |(_, bound)| {
        let is_tighter = Some(bound.arithmetic) > tightest;
        tightest = tightest.max(Some(bound.arithmetic));
        is_tighter
    })
}

/// A screen that reads fewer bytes than the usual one, where reading is what takes the time.
pub(crate) fn shortcut(
    limits: &Limits,
    space: Space,
    work: &Work,
) -> Option<(&'static dyn Screen, Bound)> {
    let pays = work.queries <= 64
        && work.k <= 32
        && space.dimensions() >= 128
        && work.points * space.dimensions() >= 1 << 26;
    let screen = SCREENS.iter().find(|screen| pays && screen.is_compact())?;
    screens(screen.strategy(), limits, space).next()
}
