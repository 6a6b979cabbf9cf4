//! `clknn bench`

mod generate;
mod measure;
mod row;
mod workloads;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use clknn::{DeviceKind, Engine, Neighbours, PointSource, Strategy};

use crate::formats::{Content, Matrix};
use crate::inputs::Inputs;
use crate::options::{self, EngineArgs, WrongUsage};
use crate::results::ResultFile;
use crate::staging::Staging;
use generate::Data;
use row::{Check, Row};
use workloads::Workload;

const AFTER_HELP: &str = "\
Columns:
  device ms   median call, with the queries on the device and the results left there
  host ms     median call, from host arrays to host arrays
  build ms    building the index, with the kernels already compiled
  first ms    the first build and search, which compile them
  peak MiB    the most device memory in use; scratch is the search's working memory
  rescored    candidates re-scored in float64, per query
  stepped     queries that needed a slower strategy
  wrong       checked queries whose set of neighbours is not the exact strategy's
  bits        whether their indices and distances are identical to its

Examples:
  clknn bench small dense-128 --data normal,clustered --strategy auto,direct
  clknn bench -n 50000 -m 1000 -d 64 -k 10
  clknn bench --points base.fvecs --queries query.fvecs -k 100 --json";

#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
#[command(group = clap::ArgGroup::new("own").args(["n", "points"]).requires("k"))]
pub struct Args {
    /// Named shapes [default: a set that suits the device]
    #[arg(value_name = "WORKLOAD", value_parser = workloads::parser(), conflicts_with = "own")]
    workloads: Vec<Workload>,

    /// Points, in a shape of your own
    #[arg(short, value_parser = options::positive(), requires_all = ["m", "d"])]
    n: Option<usize>,

    /// Queries, with -n
    #[arg(short, value_parser = options::positive(), requires = "n")]
    #[arg(conflicts_with_all = ["workloads", "points"])]
    m: Option<usize>,

    /// Dimensions, with -n
    #[arg(short, value_parser = options::positive(), requires = "n")]
    #[arg(conflicts_with_all = ["workloads", "points"])]
    d: Option<usize>,

    /// Neighbours, with -n or --points
    #[arg(short, value_parser = options::positive(), requires = "own", conflicts_with = "workloads")]
    k: Option<usize>,

    /// The kinds of points to generate
    #[arg(long, value_name = "KIND,...", value_delimiter = ',', default_value = "normal")]
    data: Vec<Data>,

    /// Search this file instead of generated points
    #[arg(long, value_name = "FILE", requires = "queries", conflicts_with = "data")]
    points: Option<PathBuf>,

    /// The queries for --points
    #[arg(long, value_name = "FILE", requires = "points", conflicts_with_all = ["workloads", "n"])]
    queries: Option<PathBuf>,

    /// Write the indices found, with --points and one strategy
    #[arg(long, value_name = "FILE", requires = "points", conflicts_with_all = ["workloads", "n"])]
    indices: Option<PathBuf>,

    /// The strategies to time, each on the same points
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', default_value = "auto")]
    #[arg(value_parser = options::strategy(), ignore_case = true)]
    strategy: Vec<Strategy>,

    #[command(flatten)]
    engine: EngineArgs,

    /// Timed calls behind each median
    #[arg(long, value_name = "N", default_value = "5", value_parser = options::positive())]
    repeats: usize,

    /// Compare the first N queries with the exact strategy; 0 for none
    #[arg(long, value_name = "N", default_value = "1000")]
    check: usize,

    /// Print one JSON object for each row
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let mut bench = Bench { args, reference_engine: args.engine.open()?, rows: 0, failures: 0 };
    match (&args.points, &args.queries, args.k) {
        (Some(points), Some(queries), Some(k)) => bench.run_files(points, queries, k),
        _ => bench.run_generated(),
    }
}

struct Bench<'a> {
    args: &'a Args,
    reference_engine: Engine,
    rows: usize,
    failures: usize,
}

impl Bench<'_> {
    fn run_generated(&mut self) -> Result<()> {
        let workloads = self.chosen_workloads();
        for &data in &self.args.data {
            for group in workloads.chunk_by(|a, b| (a.n, a.d) == (b.n, b.d)) {
                let points = Arc::new(Matrix::from(data.points(group[0].n, group[0].d)?));
                for &workload in group {
                    let queries = Arc::new(data.queries(workload.m, workload.d)?.into());
                    let inputs = Inputs { points: Arc::clone(&points), queries };
                    self.run_strategies(workload, data.name(), &inputs, None)?;
                }
            }
        }
        self.verdict()
    }

    fn chosen_workloads(&self) -> Vec<Workload> {
        let args = self.args;
        let mut kinds = self.reference_engine.devices().iter().map(|device| device.kind());
        if let (Some(n), Some(m), Some(d), Some(k)) = (args.n, args.m, args.d, args.k) {
            vec![Workload { name: "custom", n, m, d, k }]
        } else if !args.workloads.is_empty() {
            args.workloads.clone()
        } else if kinds.all(|kind| matches!(kind, DeviceKind::Cpu | DeviceKind::Host)) {
            workloads::CPU.to_vec()
        } else {
            workloads::GPU.to_vec()
        }
    }

    fn run_files(&mut self, points: &Path, queries: &Path, k: usize) -> Result<()> {
        let mut staging = Staging::new(&[points, queries]);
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

        let workload = Workload { name: "custom", n, m, d, k };
        self.run_strategies(workload, "file", &inputs, file.as_mut())?;
        self.verdict()?;
        staging.commit(file.map(ResultFile::into_output))
    }

    /// Prints a row for each strategy. One that fails does not stop the rest.
    fn run_strategies(
        &mut self,
        workload: Workload,
        data: &str,
        inputs: &Inputs,
        mut indices: Option<&mut ResultFile>,
    ) -> Result<()> {
        let args = self.args;
        let expected = self.reference(inputs, workload.k)?;
        for &requested in &args.strategy {
            self.start_row()?;
            let engine = args.engine.open()?;
            let fault = match measure::measure(&engine, inputs, workload.k, requested, args.repeats)
            {
                Ok(measured) => {
                    let check = expected.as_ref().map(|exact| Check::new(&measured.found, exact));
                    let row = Row { workload, data, requested, measured: &measured, check };
                    let line = if args.json { row.to_json().to_string() } else { row.to_text() };
                    writeln!(io::stdout(), "{}", line.trim_end())?;
                    indices.iter_mut().try_for_each(|file| file.append(&measured.found))?;
                    row.check.and_then(|check| check.mismatch)
                }
                Err(error) => Some(error.to_string()),
            };
            if let Some(fault) = fault {
                log::error!("{}, {data}, {requested}: {fault}", workload.name);
                self.failures += 1;
            }
        }
        Ok(())
    }

    fn reference(&self, inputs: &Inputs, k: usize) -> Result<Option<Neighbours>> {
        if self.args.check == 0 {
            return Ok(None);
        }
        let builder = self.reference_engine.index_shared(inputs.points.clone());
        let queries = inputs.queries.points();
        let checked = queries.slice_rows(0..self.args.check.min(queries.rows()));
        Ok(Some(builder.strategy(Strategy::Exact).build()?.search(checked, k)?))
    }

    fn start_row(&mut self) -> io::Result<()> {
        if self.rows == 0 && !self.args.json {
            for device in self.reference_engine.devices() {
                writeln!(io::stdout(), "{device}")?;
            }
            writeln!(io::stdout(), "{}", row::HEADER)?;
        }
        self.rows += 1;
        Ok(())
    }

    fn verdict(&self) -> Result<()> {
        ensure!(self.failures == 0, "{} of {} rows failed", self.failures, self.rows);
        Ok(())
    }
}
