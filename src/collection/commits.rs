//! Takes the changes of many threads to the log. Those that arrive during one sync share the next.
//!
//! A change is worked out from the latest state, which may not be on the disk yet. Searches see a
//! state only once it is.

use std::mem::{replace, take};
use std::process;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};

use super::change::Change;
use super::state::State;
use super::stored::Journal;
use crate::model::{Error, ErrorKind, Result};
use crate::system::{BriefLock, lock};

/// The state that searches see.
pub(super) type Shown = BriefLock<Arc<State>>;

pub(super) struct Commits {
    /// A forked child may find the queue locked, and must leave the files to its parent.
    process: u32,
    queue: Mutex<Queue>,
    /// Wakes the threads that wait for their ticket or for the journal.
    progress: Condvar,
}

struct Queue {
    /// `None` while a thread writes, and once it is closed.
    journal: Option<Journal>,
    is_closed: bool,
    /// The changes of the next record, and their ticket.
    waiting: Vec<Arc<Change>>,
    ticket: Ticket,
    /// The state after them.
    latest: Arc<State>,
}

/// It gets true once its changes are on the disk, and false if those that they built on have failed.
pub(super) type Ticket = Arc<OnceLock<Result<bool>>>;

/// The old state is freed after the lock that searches take.
pub(super) fn show(shown: &Shown, new: Arc<State>) {
    drop(shown.with(|state| replace(state, new)));
}

impl Commits {
    pub fn new(journal: Journal, latest: Arc<State>) -> Self {
        let (is_closed, waiting, ticket) = Default::default();
        let queue = Queue { journal: Some(journal), is_closed, waiting, ticket, latest };
        Self { process: process::id(), queue: queue.into(), progress: Condvar::new() }
    }

    pub fn is_inherited(&self) -> bool {
        self.process != process::id()
    }

    fn open_queue(&self) -> Result<MutexGuard<'_, Queue>> {
        if self.is_inherited() {
            let message = "the collection was opened for writing before this process was forked, so \
                this one can search it, but not change it";
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        Some(lock(&self.queue))
            .filter(|queue| !queue.is_closed)
            .ok_or_else(|| Error::invalid("the collection is closed"))
    }

    pub fn latest(&self) -> Result<Arc<State>> {
        Ok(self.open_queue()?.latest.clone())
    }

    /// Queues a change with the state that it makes, if `before` is still the latest. With no change,
    /// the ticket tells whether `before` has reached the disk.
    pub fn queue(
        &self,
        before: &Arc<State>,
        change: Option<Arc<Change>>,
        after: Arc<State>,
    ) -> Result<Option<Ticket>> {
        let mut queue = self.open_queue()?;
        if !Arc::ptr_eq(before, &queue.latest) {
            return Ok(None);
        }
        queue.waiting.extend(change);
        queue.latest = after;
        Ok(Some(queue.ticket.clone()))
    }

    /// The first thread to find the journal free writes for all that wait.
    pub fn wait(&self, ticket: &Ticket, shown: &Shown) -> Result<bool> {
        let is_waiting = |queue: &mut Queue| ticket.get().is_none() && queue.journal.is_none();
        let mut queue = self.wait_while(is_waiting);
        if let Some(outcome) = ticket.get() {
            return outcome.clone();
        }
        let mut journal = queue.journal.take().expect("the wait ended for it");
        let (changes, state) = (take(&mut queue.waiting), queue.latest.clone());
        queue.ticket = Ticket::default();
        drop(queue);

        let outcome = journal.append(&changes).map(|()| true);
        drop(changes);
        if outcome.is_ok() {
            show(shown, state.clone());
        } else {
            let (on_disk, mut queue) = (shown.with(|state| state.clone()), lock(&self.queue));
            queue.latest = on_disk;
            queue.waiting.clear();
            take(&mut queue.ticket).get_or_init(|| Ok(false));
        }
        ticket.get_or_init(|| outcome.clone());

        let mut folded = Ok(());
        if outcome.is_ok() && journal.is_due_to_fold() {
            self.wake(|_| {});
            folded = journal.fold(&state);
        }
        self.wake(|queue| queue.journal = Some(journal));
        // The changes stand all the same, since a fold only saves room and time.
        if let Err(error) = folded {
            log::warn!("the collection's log is left unfolded for now: {error}");
        }
        outcome
    }

    /// Gives the journal, the first time. No ticket may be waiting, and no change may be queued meanwhile.
    pub fn close(&self) -> Option<Journal> {
        let mut queue = self.wait_while(|queue| queue.journal.is_none() && !queue.is_closed);
        queue.is_closed = true;
        queue.journal.take()
    }

    fn wait_while(&self, is_waiting: impl FnMut(&mut Queue) -> bool) -> MutexGuard<'_, Queue> {
        self.progress
            .wait_while(lock(&self.queue), is_waiting)
            .unwrap_or_else(PoisonError::into_inner)
    }

    fn wake(&self, first: impl FnOnce(&mut Queue)) {
        first(&mut lock(&self.queue));
        self.progress.notify_all();
    }
}
