//! A collection's present state, and the turns in which threads change it.

use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::thread::{self, ThreadId};

use super::change::Change;
use super::commits::{Commits, Shown, show};
use super::state::State;
use super::stored::Journal;
use crate::model::{Error, ErrorKind, Result};
use crate::system::{BriefLock, lock};

/// What becomes of a collection's changes.
pub(super) enum Changes {
    InMemory,
    Refused,
    Logged(Box<Commits>),
}

pub(super) struct Current {
    /// It is locked only to take the state or to replace it.
    state: Shown,
    changes: Changes,
    /// It is locked while a change and its merge are worked out. No search takes it.
    turn: Mutex<()>,
    /// The threads that have the turn or wait for it, each with its process.
    changers: BriefLock<Vec<(u32, ThreadId)>>,
    last_step: BriefLock<Option<Step>>,
}

/// The last change with the state before it. Once nothing else holds that state, making the change to
/// it gives a copy of the latest one, at the cost of the change and not of a mark for every row.
struct Step {
    before: Arc<State>,
    change: Arc<Change>,
    after: Weak<State>,
}

/// No other thread changes the state while this lives. Its own may, from a handler or a callback.
pub(super) struct Turn<'a> {
    current: &'a Current,
    /// `None` if an outer call of this thread's has the lock.
    held: Option<MutexGuard<'a, ()>>,
}

impl Current {
    pub fn new(state: Arc<State>, changes: Changes) -> Self {
        let (turn, changers, last_step) = Default::default();
        Self { state: BriefLock::new(state), changes, turn, changers, last_step }
    }

    pub fn state(&self) -> Arc<State> {
        self.state.with(|state| state.clone())
    }

    /// Unlike taking the state, this never leaves the caller to free one.
    pub fn len(&self) -> usize {
        self.state.with(|state| state.len())
    }

    pub fn turn(&self) -> Result<Turn<'_>> {
        if matches!(self.changes, Changes::Refused) {
            return Err(Error::invalid("the collection was opened read-only"));
        }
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

    /// Lets the changes that are under way end, and gives `last` the journal, if this process has one.
    /// Later changes are then errors.
    pub fn close(&self, last: impl FnOnce(Journal) -> Result<()>) -> Result<()> {
        let Changes::Logged(commits) = &self.changes else { return Ok(()) };
        if commits.is_inherited() {
            return Ok(());
        }
        let turn = self.turn()?;
        // Whether those changes succeed is for their own callers to hear.
        let _ = turn.latest().and_then(|latest| turn.confirm(&latest));
        commits.close().map_or(Ok(()), last)
    }
}

impl Turn<'_> {
    /// The state that the next change builds on.
    pub fn latest(&self) -> Result<Arc<State>> {
        match &self.current.changes {
            Changes::Logged(commits) => commits.latest(),
            _ => Ok(self.current.state()),
        }
    }

    /// Waits until searches see this state. False if they never will.
    pub fn confirm(&self, latest: &Arc<State>) -> Result<bool> {
        let Changes::Logged(commits) = &self.current.changes else { return Ok(true) };
        let ticket = commits.queue(latest, None, latest.clone())?;
        Ok(ticket.is_some_and(|ticket| commits.wait(&ticket, &self.current.state).unwrap_or(false)))
    }

    pub fn copy_of(&self, latest: &Arc<State>) -> State {
        let step = self.current.last_step.with(Option::take);
        let caught_up =
            step.filter(|step| step.after.as_ptr() == Arc::as_ptr(latest)).and_then(|step| {
                let mut state = Arc::into_inner(step.before)?;
                step.change.apply(&mut state).ok().map(|()| state)
            });
        caught_up.unwrap_or_else(|| State::clone(latest))
    }

    /// Makes `after` the state, and returns once it is kept. False if `before` has not stayed the
    /// latest, so that the change must be worked out again.
    pub fn commit(
        self,
        before: Arc<State>,
        change: Change,
        after: State,
        is_merged: bool,
    ) -> Result<bool> {
        let (current, change, after) = (self.current, Arc::new(change), Arc::new(after));
        let (weak, mut queued) = (Arc::downgrade(&after), None);
        if let Changes::Logged(commits) = &current.changes {
            let Some(ticket) = commits.queue(&before, Some(change.clone()), after)? else {
                return Ok(false);
            };
            queued = Some((commits, ticket));
        } else if Arc::ptr_eq(&before, &current.state()) {
            show(&current.state, after);
        } else {
            return Ok(false);
        }
        // The state before a merge would keep the old segments.
        let step = (!is_merged).then_some(Step { before, change, after: weak });
        drop(current.last_step.with(|last| std::mem::replace(last, step)));
        drop(self);
        queued.map_or(Ok(true), |(commits, ticket)| commits.wait(&ticket, &current.state))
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
