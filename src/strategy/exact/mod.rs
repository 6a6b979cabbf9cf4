//! The `exact` strategy: every pair in f64. It settles whatever the others leave.

use crate::compute::Run;
use crate::index::Structure;
use crate::model::{Clouds, Limits, Result, Space, Strategy};
use crate::strategy::finish::contract::Finish;
use crate::strategy::method::Method;
use crate::strategy::shard_search::{Pending, ShardSearch};

pub(crate) struct Exact;

impl Method for Exact {
    fn strategy(&self) -> Strategy {
        Strategy::Exact
    }

    fn structure(&self, _limits: &Limits, _space: Space) -> Option<Structure> {
        Some(Structure::None)
    }

    fn suits(&self, _limits: &Limits, _space: Space, _clouds: &Clouds) -> bool {
        true
    }

    fn answer(
        &self,
        run: &mut Run<'_>,
        on: &ShardSearch<'_>,
        pending: Pending,
        finish: &mut dyn Finish,
    ) -> Result<Pending> {
        run.report.exact_queries += pending.count() as u64;
        finish.all_pairs(run, on, &pending.into_rows())?;
        Ok(Pending::Listed(Vec::new()))
    }
}
