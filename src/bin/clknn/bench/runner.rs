//! Measures and checks one row at a time.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use anyhow::{Result, anyhow};
use clknn::{Engine, ErrorKind, Neighbours, Strategy};

use super::args::Args;
use super::measure::{Repeats, measure};
use super::problem::Problem;
use super::row::{Check, Row};

pub struct Runner<'a> {
    args: &'a Args,
    /// It finds the references, and under `--one-engine` runs the rows too.
    pub engine: Engine,
}

impl<'a> Runner<'a> {
    pub fn new(args: &'a Args) -> Result<Self> {
        Ok(Self { args, engine: args.engine.open_by_name()? })
    }

    /// The answer to check against, unless no check is wanted.
    pub fn reference(&mut self, problem: &Problem) -> Result<Option<Neighbours>> {
        let count = self.args.check;
        (count > 0).then(|| self.attempt(|engine| problem.reference(engine, count))).transpose()
    }

    pub fn row(
        &mut self,
        problem: &Problem,
        requested: Strategy,
        expected: Option<&Neighbours>,
    ) -> Result<Row> {
        let args = self.args;
        let time_limit = args.time_limit.map_or(Duration::MAX, Duration::from_millis);
        let repeats = Repeats { most: args.repeats, time_limit };
        let (measured, peak_memory) = self.attempt(|shared| {
            let engine =
                if args.one_engine { shared.clone() } else { args.engine.open_by_name()? };
            let measured = measure(&engine, problem, requested, repeats)?;
            // An engine's peak covers all of its rows.
            Ok((measured, (!args.one_engine).then(|| engine.peak_memory())))
        })?;
        let check = expected.map(|expected| Check::new(&measured.found, expected));
        let (workload, data) = (problem.workload, problem.data);
        Ok(Row { workload, data, requested, measured, peak_memory, check })
    }

    /// Keeps a failure, which may have left the engine unusable, from the rows that follow.
    fn attempt<T>(&mut self, work: impl FnOnce(&Engine) -> clknn::Result<T>) -> Result<T> {
        let failure = match catch_unwind(AssertUnwindSafe(|| work(&self.engine))) {
            Ok(Ok(result)) => return Ok(result),
            Ok(Err(error)) if error.kind() == ErrorKind::Unsupported => return Err(error.into()),
            Ok(Err(error)) => error.into(),
            Err(_) => anyhow!("the search panicked"),
        };
        match self.args.engine.open_by_name() {
            Ok(engine) => self.engine = engine,
            Err(error) => log::warn!("the device does not open again: {error}"),
        }
        Err(failure)
    }
}
