//! What a strategy has to do.

use super::finish::contract::Finish;
#[cfg(test)]
use super::screen::scanner::Scanner;
use super::shard_search::{Pending, ShardSearch};
use crate::compute::{Accelerator, Run};
use crate::index::Structure;
use crate::model::{Clouds, Limits, Result, Space, Strategy};

/// So few queries cost less on the exact route than another pass over packed points does.
pub(crate) const FEW_QUERIES: usize = 8;

/// The code behind a [`Strategy`].
pub(crate) trait Method: Sync {
    fn strategy(&self) -> Strategy;

    /// What it builds on each shard, or `None` if it cannot serve this space on this device.
    fn structure(&self, limits: &Limits, space: Space) -> Option<Structure>;

    /// Whether `auto` should use it, given that it can serve.
    fn suits(&self, limits: &Limits, space: Space, clouds: &Clouds) -> bool;

    /// Whether `auto` should use it for a few queries, whose time is that of reading the points.
    fn is_compact(&self) -> bool {
        false
    }

    /// Is `Unsupported` if its kernels turn out not to work on the device.
    fn admit(&self, _accelerator: &Accelerator, _space: Space) -> Result<()> {
        Ok(())
    }

    /// Writes the answers that it can prove, and returns the other queries.
    fn answer(
        &self,
        run: &mut Run<'_>,
        on: &ShardSearch<'_>,
        pending: Pending,
        finish: &mut dyn Finish,
    ) -> Result<Pending>;

    /// The scan behind it, if it is a screen.
    #[cfg(test)]
    fn scanner(&self) -> Option<&dyn Scanner> {
        None
    }
}
