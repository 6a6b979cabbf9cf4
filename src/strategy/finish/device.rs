//! Finishing on the device.

use super::all_pairs::compare_all;
use super::candidates::finish_candidates;
use super::contract::{Finish, ResultSlots};
use crate::compute::Run;
use crate::host::{Originals, Outcome};
use crate::model::{Result, ResultRows};
use crate::strategy::classes::Class;
use crate::strategy::scratch::Screened;
use crate::strategy::shard_search::ShardSearch;

pub(crate) struct OnDevice<'a>(pub ResultSlots<'a>);

impl Finish for OnDevice<'_> {
    fn candidates(
        &mut self,
        run: &mut Run<'_>,
        on: &ShardSearch<'_>,
        screened: Screened<'_>,
    ) -> Result<Outcome> {
        finish_candidates(run, on, screened, self.0)
    }

    fn all_pairs(&mut self, run: &mut Run<'_>, on: &ShardSearch<'_>, rows: &[u32]) -> Result<()> {
        Class::all(on, rows).iter().try_for_each(|class| compare_all(run, on, class, self.0))
    }

    fn on_host(&mut self) -> Option<(Originals<'_>, ResultRows<'_>)> {
        None
    }

    fn results(&self) -> Option<ResultSlots<'_>> {
        Some(self.0)
    }

    fn originals(&self) -> Option<Originals<'_>> {
        None
    }
}
