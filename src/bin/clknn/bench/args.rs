//! The command line of `clknn bench`.

use std::path::PathBuf;

use clknn::{Metric, Strategy};

use super::generate::Data;
use super::workload::{Element, Queries, Workload};
use super::workloads;
use crate::common::options::{self, EngineArgs};

const AFTER_HELP: &str = "\
Columns:
  device ms   median call, with the queries on the device and the results left there
  host ms     median call, from host arrays to host arrays
  build ms    building the index, with the kernels already compiled
  first ms    the first build and search, which compile them
  peak MiB    the most device memory in use; scratch is the search's working memory
  rescored    pairs scored in float64, per query
  stepped     queries that needed a slower strategy
  wrong       checked queries whose set of neighbours is not the exact strategy's
  bits        whether their indices and distances are identical to its

In a self-search (cloud, batch-3, or no queries given) each point finds itself too. Both medians
then include the build, and build ms is its part of device ms.

Examples:
  clknn bench small dense-128 --data normal,clustered --strategy auto,direct
  clknn bench shapes --one-engine --time-limit 100
  clknn bench -n 50000 -m 1000 -d 64 -k 10 --metric cosine
  clknn bench -n 1000000 -d 6 -k 16 --strategy pruned,direct
  clknn bench --points base.fvecs --queries query.fvecs -k 100 --json";

#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
#[command(group = clap::ArgGroup::new("own").args(["n", "points"]).requires("k"))]
pub struct Args {
    /// Named shapes, or sets of them [default: a set that suits the device]
    #[arg(value_name = "WORKLOAD", value_parser = workloads::parser(), conflicts_with = "own")]
    pub(super) workloads: Vec<Vec<Workload>>,

    /// Points, in a shape of your own
    #[arg(short, value_parser = options::positive(), requires = "d")]
    pub(super) n: Option<usize>,

    /// Queries, with -n [default: the points themselves]
    #[arg(short, value_parser = options::positive(), requires = "n")]
    #[arg(conflicts_with_all = ["workloads", "points"])]
    pub(super) m: Option<usize>,

    /// Dimensions, with -n; bytes for hamming and jaccard
    #[arg(short, value_parser = options::positive(), requires = "n")]
    #[arg(conflicts_with_all = ["workloads", "points"])]
    pub(super) d: Option<usize>,

    /// Neighbours, with -n or --points
    #[arg(short, value_parser = options::positive(), requires = "own", conflicts_with = "workloads")]
    pub(super) k: Option<usize>,

    /// How distance is defined, with -n or --points [default: euclidean]
    #[arg(long, value_name = "NAME", value_parser = options::metric(), ignore_case = true)]
    #[arg(requires = "own", conflicts_with = "workloads")]
    pub(super) metric: Option<Metric>,

    /// Divide the points of a self-search into N equal clouds
    #[arg(long, value_name = "N", value_parser = options::positive(), requires = "own")]
    #[arg(conflicts_with_all = ["workloads", "m", "queries"])]
    pub(super) batch: Option<usize>,

    /// The kinds of points to generate [default: the workload's own]
    #[arg(long, value_name = "KIND,...", value_delimiter = ',')]
    pub(super) data: Vec<Data>,

    /// Search this file instead of generated points
    #[arg(long, value_name = "FILE", conflicts_with = "data")]
    pub(super) points: Option<PathBuf>,

    /// The queries for --points [default: the points themselves]
    #[arg(long, value_name = "FILE", requires = "points", conflicts_with_all = ["workloads", "n"])]
    pub(super) queries: Option<PathBuf>,

    /// Write the indices found, with --points and one strategy
    #[arg(long, value_name = "FILE", requires = "points", conflicts_with_all = ["workloads", "n"])]
    pub(super) indices: Option<PathBuf>,

    /// The strategies to time, each on the same points
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', default_value = "auto")]
    #[arg(value_parser = options::strategy(), ignore_case = true)]
    pub(super) strategy: Vec<Strategy>,

    #[command(flatten)]
    pub(super) engine: EngineArgs,

    /// Timed calls behind each median
    #[arg(long, value_name = "N", default_value = "5", value_parser = options::positive())]
    pub(super) repeats: usize,

    /// Stop repeating a call once its repeats have taken this many milliseconds
    #[arg(long, value_name = "MS")]
    pub(super) time_limit: Option<u64>,

    /// Open the device once for all rows, which then share their kernels and report no peak memory
    #[arg(long)]
    pub(super) one_engine: bool,

    /// Compare the first N queries with the exact strategy; 0 for none
    #[arg(long, value_name = "N", default_value = "1000")]
    pub(super) check: usize,

    /// Print one JSON object for each row
    #[arg(long)]
    pub(super) json: bool,

    /// Print a JSON object for each named workload, and time nothing
    #[arg(long, conflicts_with_all = ["workloads", "own", "serve"])]
    pub(super) list: bool,

    /// Run the rows that benches/run.py peers asks for on stdin, and leave their arrays in this folder
    #[arg(long, value_name = "FOLDER", conflicts_with_all = ["workloads", "own"], hide = true)]
    pub(super) serve: Option<PathBuf>,
}

impl Args {
    pub(super) fn own_workload(&self, n: usize, m: Option<usize>, d: usize, k: usize) -> Workload {
        let metric = self.metric.unwrap_or_default();
        let is_on_bits = matches!(metric, Metric::Hamming | Metric::Jaccard);
        Workload {
            queries: m.map_or(Queries::Own { clouds: self.batch }, Queries::Separate),
            metric,
            element: if is_on_bits { Element::Bits } else { Element::F32 },
            default_data: if m.is_some() { Data::Normal } else { Data::Uniform },
            ..Workload::new("custom", n, n, d, k)
        }
    }
}
