//! `clknn bench`

mod args;
mod generate;
mod measure;
mod problem;
mod row;
mod runner;
mod serve;
mod supply;
mod sweep;
mod workload;
mod workloads;

use std::io::{self, Write};
use std::path::Path;

use anyhow::{Result, ensure};
use clknn::formats::Content;
use clknn::{DeviceKind, PointSource};

use crate::common::inputs::Inputs;
use crate::common::options::WrongUsage;
use crate::common::results::ResultFile;
use crate::common::staging::Staging;
pub use args::Args;
use problem::Problem;
use runner::Runner;
use supply::Supply;
use workload::Workload;

pub fn run(args: &Args) -> Result<()> {
    if args.list {
        return workloads::listing().try_for_each(|line| Ok(writeln!(io::stdout(), "{line}")?));
    }
    let runner = Runner::new(args)?;
    if let Some(folder) = &args.serve {
        return serve::run(runner, folder);
    }
    let mut bench = Bench { args, runner, has_printed_header: false, rows: 0, failures: 0 };
    match (&args.points, args.k) {
        (Some(points), Some(k)) => bench.run_files(points, k),
        _ => bench.run_generated(),
    }
}

struct Bench<'a> {
    args: &'a Args,
    runner: Runner<'a>,
    has_printed_header: bool,
    rows: usize,
    failures: usize,
}

impl Bench<'_> {
    fn run_generated(&mut self) -> Result<()> {
        let (workloads, mut supply) = (self.chosen_workloads(), Supply::default());
        let mut kinds: Vec<_> = self.args.data.iter().copied().map(Some).collect();
        if kinds.is_empty() {
            kinds.push(None);
        }
        for kind in kinds {
            for &workload in &workloads {
                let data = kind.unwrap_or(workload.default_data);
                match supply.problem(workload, data) {
                    Ok(problem) => self.run_strategies(&problem, None)?,
                    Err(error) => self.fail_strategies(workload, data.name(), &error),
                }
            }
        }
        self.verdict()
    }

    fn chosen_workloads(&self) -> Vec<Workload> {
        let args = self.args;
        let mut kinds = self.runner.engine.devices().iter().map(|device| device.kind());
        if let (Some(n), Some(d), Some(k)) = (args.n, args.d, args.k) {
            vec![args.own_workload(n, args.m, d, k)]
        } else if !args.workloads.is_empty() {
            args.workloads.concat()
        } else if kinds.all(|kind| matches!(kind, DeviceKind::Cpu | DeviceKind::Host)) {
            workloads::CPU.to_vec()
        } else {
            workloads::GPU.to_vec()
        }
    }

    fn run_files(&mut self, points: &Path, k: usize) -> Result<()> {
        let queries = self.args.queries.as_deref().unwrap_or(points);
        let mut staging = Staging::new(&[points, queries]);
        staging.reserve_stdout("the timings");
        let mut file = None;
        if let Some(path) = &self.args.indices {
            ensure!(
                self.args.strategy.len() == 1,
                WrongUsage("--indices takes one strategy".into())
            );
            file = Some(ResultFile::create(&mut staging, path, Content::Indices)?);
        }
        let inputs = Inputs::read(points, queries, None, k)?;
        let (n, d) = (inputs.points.points().rows(), inputs.points.points().columns());
        let m = inputs.queries.points().rows();
        ensure!(m > 0, "there is nothing to time");
        file.iter_mut().try_for_each(|file| file.begin(n, m, k))?;

        let workload = self.args.own_workload(n, self.args.queries.is_some().then_some(m), d, k);
        let problem = Problem::new(workload, "file", inputs.points, inputs.queries);
        self.run_strategies(&problem, file.as_mut())?;
        self.verdict()?;
        staging.commit(file.map(ResultFile::into_output))
    }

    /// Prints a row for each strategy. One that fails does not stop the rest.
    fn run_strategies(
        &mut self,
        problem: &Problem,
        mut indices: Option<&mut ResultFile>,
    ) -> Result<()> {
        self.print_header()?;
        let expected = match self.runner.reference(problem) {
            Ok(expected) => expected,
            Err(error) => {
                self.fail_strategies(problem.workload, problem.data, &error);
                return Ok(());
            }
        };
        for &requested in &self.args.strategy {
            let fault = match self.runner.row(problem, requested, expected.as_ref()) {
                Ok(row) => {
                    let line =
                        if self.args.json { row.to_json().to_string() } else { row.to_text() };
                    writeln!(io::stdout(), "{}", line.trim_end())?;
                    let found = row.measured.found.indices();
                    indices.iter_mut().try_for_each(|file| file.append_integers(found))?;
                    row.check.and_then(|check| check.mismatch)
                }
                Err(error) => Some(error.to_string()),
            };
            self.rows += 1;
            if let Some(fault) = fault {
                log::error!("{}, {}, {requested}: {fault}", problem.workload.name, problem.data);
                self.failures += 1;
            }
        }
        Ok(())
    }

    fn fail_strategies(&mut self, workload: Workload, data: &str, error: &anyhow::Error) {
        log::error!("{}, {data}: {error}", workload.name);
        self.rows += self.args.strategy.len();
        self.failures += self.args.strategy.len();
    }

    fn print_header(&mut self) -> io::Result<()> {
        if !self.args.json && !std::mem::replace(&mut self.has_printed_header, true) {
            for device in self.runner.engine.devices() {
                writeln!(io::stdout(), "{device}")?;
            }
            writeln!(io::stdout(), "{}", row::HEADER)?;
        }
        Ok(())
    }

    fn verdict(&self) -> Result<()> {
        ensure!(self.failures == 0, "{} of {} rows failed", self.failures, self.rows);
        Ok(())
    }
}
