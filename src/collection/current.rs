//! A collection's present state, and the turns in which threads change it.

use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::{self, ThreadId};

use super::change::Change;
use super::state::State;
use crate::model::{Error, ErrorKind, Result};
use crate::system::{BriefLock, lock};

pub(super) struct Current {
    /// It is locked only to take the state, or to apply a change that has been worked out.
    state: BriefLock<Arc<State>>,
    /// It is locked for the whole of a change and its merge. No search takes it.
    turn: Mutex<()>,
    /// The threads that have the turn or wait for it, each with its process.
    changers: BriefLock<Vec<(u32, ThreadId)>>,
}

/// No other thread changes the state while this lives. Its own may, from a handler or a callback.
pub(super) struct Turn<'a> {
    current: &'a Current,
    /// `None` if an outer call of this thread's has the lock.
    held: Option<MutexGuard<'a, ()>>,
}

impl Current {
    pub fn new(state: State) -> Self {
        let (turn, changers) = Default::default();
        Self { state: BriefLock::new(state.into()), turn, changers }
    }

    pub fn state(&self) -> Arc<State> {
        self.state.with(|state| state.clone())
    }

    /// Unlike taking the state, this never leaves the caller to free one.
    pub fn len(&self) -> usize {
        self.state.with(|state| state.len())
    }

    pub fn turn(&self) -> Result<Turn<'_>> {
        let own = (std::process::id(), thread::current().id());
        let is_outermost = self.changers.with(|changers| {
            if changers.iter().any(|&(process, _)| process != own.0) {
                let message = "the process was forked during a change of this collection, so it \
                    can search and save the collection, but not change it";
                return Err(Error::new(ErrorKind::Unsupported, message));
            }
            let is_outermost = !changers.contains(&own);
            changers.extend(is_outermost.then_some(own));
            Ok(is_outermost)
        })?;
        Ok(Turn { current: self, held: is_outermost.then(|| lock(&self.turn)) })
    }
}

impl Turn<'_> {
    /// A state that nothing else holds is changed in place.
    pub fn apply(&self, change: Change) -> Result<()> {
        self.current.state.with(|state| change.apply(Arc::make_mut(state)))
    }

    pub fn replace(&self, new: State) {
        // The old segments are freed after the lock that searches take.
        drop(self.current.state.with(|state| std::mem::replace(state, new.into())));
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        if self.held.take().is_some() {
            let own = thread::current().id();
            self.current.changers.with(|changers| changers.retain(|&(_, each)| each != own));
        }
    }
}
