//! The `pruned` strategy: each query walks a tree of boxes, and skips those that are too far.

mod launch;
mod lists;
mod walk;
mod within;

use self::walk::Walk;
use self::within::consume_by_parties;

use crate::compute::Run;
use crate::index::Structure;
use crate::model::{Limits, Pending, Result, Space, Strategy};
use crate::plan::{Load, PartyPlan, TreePlan, WalkPlan};
use crate::strategy::consume::Consuming;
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
        if load.is_within {
            PartyPlan::seconds(limits, load)
        } else {
            WalkPlan::seconds(limits, load)
        }
    }

    fn can_take(&self, _load: &Load) -> bool {
        true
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

    fn consume(
        &self,
        run: &mut Run<'_>,
        consuming: &mut Consuming<'_>,
        pending: Pending,
    ) -> Result<Pending> {
        let (Some(tree), Pending::All(_)) = (&consuming.on.shard.tree, pending) else {
            unreachable!("no query steps down to a tree")
        };
        consume_by_parties(run, consuming, tree).map(Pending::Listed)
    }
}
