//! The `pruned` strategy: each query walks a tree of boxes, and skips those that are too far.

mod walk;

use self::walk::Walk;

use crate::compute::Run;
use crate::index::Structure;
use crate::model::{Limits, Result, Space, Strategy};
use crate::plan::{Rates, TreePlan};
use crate::strategy::finish::contract::Finish;
use crate::strategy::method::{Estimating, Method};
use crate::strategy::shard_search::{Pending, ShardSearch};

pub(crate) struct Pruned;

impl Method for Pruned {
    fn strategy(&self) -> Strategy {
        Strategy::Pruned
    }

    fn structure(&self, _limits: &Limits, space: Space) -> Option<Structure> {
        TreePlan::supports(space).then_some(Structure::Tree)
    }

    fn seconds(&self, Estimating { limits, load, .. }: &Estimating<'_>, _to_beat: f64) -> f64 {
        let rates = Rates::of(limits);
        let pairs = TreePlan::usual_pairs(load.space.columns, load.k).min(load.cloud_points as f64);
        let products =
            (load.queries as f64).max(rates.items) * pairs * load.space.columns as f64 * 64.0;
        rates.wait + 20.0 * rates.launch + products / rates.f32_products
    }

    fn can_follow(&self) -> bool {
        false
    }

    fn answer(
        &self,
        run: &mut Run<'_>,
        on: &ShardSearch<'_>,
        pending: Pending,
        finish: &mut dyn Finish,
    ) -> Result<Pending> {
        let (Some(tree), Pending::All(_)) = (&on.shard.tree, pending) else {
            unreachable!("no query steps down to a tree")
        };
        Walk::new(run, on, tree, finish.walk_output()).all(run, finish).map(Pending::Listed)
    }
}
