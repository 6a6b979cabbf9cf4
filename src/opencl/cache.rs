//! Builds each program once.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use super::fork::refuse_after_fork;
use super::source::Source;
use crate::model::{Blame, Error, Result};
use crate::system::lock;

/// The outcome of one source's build. Its lock is held during the build, so only the threads that
/// want that same source wait.
type Slot<P> = Mutex<Option<Result<Arc<P>>>>;

pub(crate) struct ProgramCache<P>(Mutex<HashMap<Source, Arc<Slot<P>>>>);

/// Why a build failed, which decides whether it is tried again.
pub(crate) enum Failure {
    /// The source is at fault, so it would fail again.
    Rejected(Error),
    /// The driver is at fault, as when it lacks memory.
    Passing(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Passing(error)
    }
}

pub(crate) type Built<T> = std::result::Result<T, Failure>;

impl<P> Default for ProgramCache<P> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<P> ProgramCache<P> {
    pub(crate) fn get_or_build(
        &self,
        source: &Source,
        build: impl FnOnce() -> Built<P>,
    ) -> Result<Arc<P>> {
        refuse_after_fork()?;
        let slot = self.slot(source);
        let mut slot = lock(&slot);
        if let Some(outcome) = &*slot {
            return outcome.clone();
        }
        let outcome = match build() {
            Ok(program) => Ok(Arc::new(program)),
            // A hook that does not compile is the caller's to mend.
            Err(Failure::Rejected(error)) if !source.hook.is_empty() => Err(error),
            Err(Failure::Rejected(error)) => Err(error.blaming(Blame::Build)),
            Err(Failure::Passing(error)) => return Err(error),
        };
        slot.insert(outcome).clone()
    }

    pub(crate) fn has(&self, source: &Source) -> bool {
        lock(&self.0).contains_key(source)
    }

    fn slot(&self, source: &Source) -> Arc<Slot<P>> {
        let mut slots = lock(&self.0);
        match slots.get(source) {
            Some(slot) => Arc::clone(slot),
            None => Arc::clone(slots.entry(source.clone()).or_default()),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;
    use std::thread;
    use std::time::Duration;

    use super::*;
    use crate::opencl::tests::{ADD, source};

    #[test]
    fn a_build_in_progress_holds_up_no_other_source() {
        let cache = Arc::new(ProgramCache::default());
        let slow = cache.slot(&source("slow.cl", ADD));
        let _building = lock(&slow);

        let (sender, receiver) = mpsc::channel();
        let asker = thread::spawn(move || {
            sender.send(cache.get_or_build(&source("add.cl", ADD), || Ok(())).is_ok())
        });
        assert_eq!(receiver.recv_timeout(Duration::from_secs(60)), Ok(true));
        asker.join().unwrap().unwrap();
    }
}
