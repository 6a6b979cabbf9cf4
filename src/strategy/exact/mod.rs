//! The `exact` strategy: every pair in f64. It settles whatever the others leave.

mod within;

pub(super) use within::consume_all_pairs;

use crate::compute::Run;
use crate::index::Structure;
use crate::model::{Finisher, Limits, Pending, Result, Space, Strategy};
use crate::plan::{AllPairsPlan, Load, Rates, exact_seconds};
use crate::strategy::consume::Consuming;
use crate::strategy::finish::contract::Finish;
use crate::strategy::method::{Estimating, Method};
use crate::strategy::shard_search::ShardSearch;

/// What a few cores measure in a second.
const HOST_PRODUCTS: f64 = 4e9;

pub(crate) struct Exact;

impl Method for Exact {
    fn strategy(&self) -> Strategy {
        Strategy::Exact
    }

    fn structure(&self, _limits: &Limits, _space: Space) -> Option<Structure> {
        Some(Structure::None)
    }

    fn seconds(
        &self,
        Estimating { limits, load, budget, .. }: &Estimating<'_>,
        _to_beat: f64,
    ) -> f64 {
        match Finisher::of(limits) {
            Finisher::Device if load.is_within => AllPairsPlan::seconds(limits, load),
            Finisher::Device => exact_seconds(limits, load, budget),
            Finisher::Host => {
                load.pairs() * load.space.columns as f64 / HOST_PRODUCTS + Rates::of(limits).wait
            }
        }
    }

    fn can_take(&self, _load: &Load) -> bool {
        true
    }

    fn can_follow(&self) -> bool {
        true
    }

    fn runs_unsteered(&self) -> bool {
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

    fn consume(
        &self,
        run: &mut Run<'_>,
        consuming: &mut Consuming<'_>,
        pending: Pending,
    ) -> Result<Pending> {
        run.report.exact_queries += pending.count() as u64;
        consume_all_pairs(run, consuming, &pending.into_rows())?;
        Ok(Pending::Listed(Vec::new()))
    }
}
