//! The `pruned` strategy: each query walks a tree of boxes, and skips those that are too far.

mod launch;
mod lists;
mod walk;

use self::walk::Walk;

use crate::compute::Run;
use crate::index::Structure;
use crate::model::{Limits, Pending, Result, Space, Strategy};
use crate::plan::{TreePlan, WalkPlan};
use crate::strategy::finish::contract::Finish;
use crate::strategy::method::{Estimating, Method};
use crate::strategy::shard_search::ShardSearch;

pub(crate) struct Pruned;

impl Method for Pruned {
    fn strategy(&self) -> Strategy {
        Strategy::Pruned
    }

    fn structure(&self, _limits: &Limits, space: Space) -> Option<Structure> {
        TreePlan::supports(space).then_some(Structure::Tree)
    }

    fn seconds(&self, Estimating { limits, load, .. }: &Estimating<'_>, _to_beat: f64) -> f64 {
        WalkPlan::seconds(limits, load)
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
        Walk::new(run, on, tree).all(run, finish).map(Pending::Listed)
    }
}
