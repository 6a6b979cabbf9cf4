//! The `pruned` strategy: each query walks a tree of boxes, and skips those that are too far.

mod launch;
mod lists;
mod walk;

use self::walk::Walk;

use crate::compute::Run;
use crate::index::Structure;
use crate::model::{Clouds, Limits, Result, Space, Strategy};
use crate::plan::TreePlan;
use crate::strategy::finish::contract::Finish;
use crate::strategy::method::Method;
use crate::strategy::shard_search::{Pending, ShardSearch};

pub(crate) struct Pruned;

impl Method for Pruned {
    fn strategy(&self) -> Strategy {
        Strategy::Pruned
    }

    fn structure(&self, _limits: &Limits, space: Space) -> Option<Structure> {
        TreePlan::supports(space).then_some(Structure::Tree)
    }

    fn suits(&self, limits: &Limits, space: Space, clouds: &Clouds) -> bool {
        TreePlan::pays(limits, space, clouds.mean_size())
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
