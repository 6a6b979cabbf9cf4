//! `clknn bench`

mod generate;
mod measure;
mod problem;
mod row;
mod workloads;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use clknn::formats::{Content, Matrix};
use clknn::{DeviceKind, Engine, Metric, PointSource, Strategy};

use crate::common::inputs::Inputs;
use crate::common::options::{self, EngineArgs, WrongUsage};
use crate::common::results::ResultFile;
use crate::common::staging::Staging;
use generate::Data;
use problem::Problem;
use row::{Check, Row};
use workloads::{Extra, Queries, Workload};

const AFTER_HELP: &str = "\
Columns:
  device ms   median call, with the queries on the device and the results left there
  host ms     median call, from host arrays to host arrays
  build ms    building the index, with the kernels already compiled
  first ms    the first build and search, which compile them
  peak MiB    the most device memory in use; scratch is the search's working memory
  rescored    pairs that were finished, which is to score them in float64, per query
  stepped     queries that needed a slower strategy
  wrong       checked queries whose set of neighbours is not the exact strategy's
  bits        whether their indices and distances are identical to its

In a self-search (cloud, batch-3, or no queries given) each point finds itself too. Both medians
then include the build, and build ms is its part of device ms.

Examples:
  clknn bench small dense-128 --data normal,clustered --strategy auto,direct
  clknn bench -n 50000 -m 1000 -d 64 -k 10 --metric cosine
  clknn bench -n 1000000 -d 6 -k 16 --strategy pruned,direct
  clknn bench --points base.fvecs --queries query.fvecs -k 100 --json";

#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
#[command(group = clap::ArgGroup::new("own").args(["n", "points"]).requires("k"))]
pub struct Args {
    /// Named shapes [default: a set that suits the device]
    #[arg(value_name = "WORKLOAD", value_parser = workloads::parser(), conflicts_with = "own")]
    workloads: Vec<Workload>,

    /// Points, in a shape of your own
    #[arg(short, value_parser = options::positive(), requires = "d")]
    n: Option<usize>,

    /// Queries, with -n [default: the points themselves]
    #[arg(short, value_parser = options::positive(), requires = "n")]
    #[arg(conflicts_with_all = ["workloads", "points"])]
    m: Option<usize>,

    /// Dimensions, with -n; bytes for hamming and jaccard
    #[arg(short, value_parser = options::positive(), requires = "n")]
    #[arg(conflicts_with_all = ["workloads", "points"])]
    d: Option<usize>,

    /// Neighbours, with -n or --points
    #[arg(short, value_parser = options::positive(), requires = "own", conflicts_with = "workloads")]
    k: Option<usize>,

    /// How distance is defined, with -n or --points [default: euclidean]
    #[arg(long, value_name = "NAME", value_parser = options::metric(), ignore_case = true)]
    #[arg(requires = "own", conflicts_with = "workloads")]
    metric: Option<Metric>,

    /// Divide the points of a self-search into N equal clouds
    #[arg(long, value_name = "N", value_parser = options::positive(), requires = "own")]
    #[arg(conflicts_with_all = ["workloads", "m", "queries"])]
    batch: Option<usize>,

    /// The kinds of points to generate [default: normal, or uniform for a self-search]
    #[arg(long, value_name = "KIND,...", value_delimiter = ',')]
    data: Vec<Data>,

    /// Search this file instead of generated points
    #[arg(long, value_name = "FILE", conflicts_with = "data")]
    points: Option<PathBuf>,

    /// The queries for --points [default: the points themselves]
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
    match (&args.points, args.k) {
        (Some(points), Some(k)) => bench.run_files(points, k),
        _ => bench.run_generated(),
    }
}

impl Args {
    fn own_workload(&self, n: usize, m: Option<usize>, d: usize, k: usize) -> Workload {
        let queries = m.map_or(Queries::Own { clouds: self.batch }, Queries::Separate);
        let metric = self.metric.unwrap_or_default();
        Workload { name: "custom", n, queries, d, k, metric, extra: Extra::None }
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
        if self.args.data.is_empty() {
            for group in workloads.chunk_by(|a, b| a.default_data() == b.default_data()) {
                self.run_on(group[0].default_data(), group)?;
            }
        }
        for &data in &self.args.data {
            self.run_on(data, &workloads)?;
        }
        self.verdict()
    }

    fn run_on(&mut self, data: Data, workloads: &[Workload]) -> Result<()> {
        let shape = |workload: &Workload| (workload.n, workload.d, workload.is_on_bits());
        for group in workloads.chunk_by(|a, b| shape(a) == shape(b)) {
            let (n, d, is_on_bits) = shape(&group[0]);
            let columns = if is_on_bits { d.saturating_mul(8) } else { d };
            let to_matrix = |values| {
                Arc::new(if is_on_bits { data.to_bits(&values) } else { Matrix::from(values) })
            };
            let points = to_matrix(data.points(n, columns)?);
            for &workload in group {
                let queries = match workload.queries {
                    Queries::Separate(m) => to_matrix(data.queries(m, columns)?),
                    Queries::Own { .. } => Arc::clone(&points),
                };
                let problem = Problem::new(workload, Arc::clone(&points), queries);
                self.run_strategies(&problem, data.name(), None)?;
            }
        }
        Ok(())
    }

    fn chosen_workloads(&self) -> Vec<Workload> {
        let args = self.args;
        let mut kinds = self.reference_engine.devices().iter().map(|device| device.kind());
        if let (Some(n), Some(d), Some(k)) = (args.n, args.d, args.k) {
            vec![args.own_workload(n, args.m, d, k)]
        } else if !args.workloads.is_empty() {
            args.workloads.clone()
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
        let problem = Problem::new(workload, inputs.points, inputs.queries);
        self.run_strategies(&problem, "file", file.as_mut())?;
        self.verdict()?;
        staging.commit(file.map(ResultFile::into_output))
    }

    /// Prints a row for each strategy. One that fails does not stop the rest.
    fn run_strategies(
        &mut self,
        problem: &Problem,
        data: &str,
        mut indices: Option<&mut ResultFile>,
    ) -> Result<()> {
        let (args, workload) = (self.args, problem.workload);
        let expected =
            (args.check > 0).then(|| problem.reference(&self.reference_engine, args.check));
        let expected = match expected.transpose() {
            Ok(expected) => expected,
            Err(error) => {
                log::error!("{}, {data}: {error}", workload.name);
                return args.strategy.iter().try_for_each(|_| {
                    self.failures += 1;
                    Ok(self.start_row()?)
                });
            }
        };
        for &requested in &args.strategy {
            self.start_row()?;
            let engine = args.engine.open()?;
            let fault = match measure::measure(&engine, problem, requested, args.repeats) {
                Ok(measured) => {
                    let check = expected.as_ref().map(|exact| Check::new(&measured.found, exact));
                    let row = Row { workload, data, requested, measured: &measured, check };
                    let line = if args.json { row.to_json().to_string() } else { row.to_text() };
                    writeln!(io::stdout(), "{}", line.trim_end())?;
                    indices
                        .iter_mut()
                        .try_for_each(|file| file.append_integers(measured.found.indices()))?;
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
