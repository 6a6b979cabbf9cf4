//! What an engine has learned about the kernels on one device.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::sync::Mutex;

use crate::model::{Blame, Error, ErrorKind, Metric, Result, Space, Strategy};
use crate::opencl::{Source, refuse_after_fork};
use crate::system::{Memo, lock};

pub(crate) struct Record {
    device: String,
    /// Whether each scan that has been tried can be used, on rows of so many columns.
    verdicts: Mutex<HashMap<Source, HashMap<usize, Result<()>>>>,
    /// The strategies that have been caught with a wrong bound.
    retired: Mutex<HashMap<Strategy, Error>>,
    warnings: Mutex<HashSet<String>>,
    built_for: Mutex<HashSet<(Strategy, Metric, usize)>>,
    plans: Memo,
}

impl Record {
    pub(super) fn new(device: String) -> Self {
        let (verdicts, retired, warnings, built_for, plans) = Default::default();
        Self { device, verdicts, retired, warnings, built_for, plans }
    }

    /// The plan that was made for the same `needs` before, or a new one. Planning takes longer than a small search's
    /// kernels, and a loop asks for the same again and again.
    pub fn plan<N: Hash + Eq + Send + 'static, P: Clone + Send + 'static>(
        &self,
        needs: N,
        make: impl FnOnce() -> Result<P>,
    ) -> Result<P> {
        refuse_after_fork()?;
        self.plans.answer(needs, make)
    }

    /// Whether a scan can be used. `examine` finds out, the first time.
    pub fn verdict(
        &self,
        strategy: Strategy,
        source: &Source,
        columns: usize,
        examine: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        refuse_after_fork()?;
        if let Some(verdict) = lock(&self.verdicts).get(source).and_then(|own| own.get(&columns)) {
            return verdict.clone();
        }
        let verdict = match examine() {
            // That says nothing about the kernel.
            Err(error) if matches!(error.kind(), ErrorKind::OutOfMemory | ErrorKind::Cancelled) => {
                return Err(error);
            }
            verdict => verdict.map_err(|error| self.complain(strategy, &error)),
        };
        lock(&self.verdicts).entry(source.clone()).or_default().insert(columns, verdict.clone());
        verdict
    }

    /// Warns once that a strategy has failed, retires it if its bound was wrong, and gives the
    /// error for a caller who forced it.
    pub fn complain(&self, strategy: Strategy, cause: &Error) -> Error {
        let message = format!("the {strategy} strategy does not work on {}: {cause}", self.device);
        self.warn_once(message.clone());
        let error = Error::new(ErrorKind::Unsupported, message);
        if cause.blame() == Some(Blame::Bound) {
            lock(&self.retired).insert(strategy, error.clone());
        }
        error
    }

    /// Whether no index of this space has been built for the strategy before.
    pub fn is_first(&self, strategy: Strategy, space: Space) -> bool {
        lock(&self.built_for).insert((strategy, space.metric, space.columns))
    }

    pub fn warn_once(&self, message: String) {
        let is_new = lock(&self.warnings).insert(message.clone());
        if is_new {
            log::warn!("{message}");
        }
    }

    /// Is `Unsupported` if the strategy has been retired.
    pub fn check_in_service(&self, strategy: Strategy) -> Result<()> {
        refuse_after_fork()?;
        lock(&self.retired).get(&strategy).cloned().map_or(Ok(()), Err)
    }
}
