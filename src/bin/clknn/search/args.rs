//! The command lines of `search`, `graph` and `radius`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clknn::{Metric, Strategy};

use super::filters::FilterArgs;
use super::{Job, Queries, Wanted};
use crate::formats::Columns;
use crate::options::{self, EngineArgs, WrongUsage};

fn after_help(examples: &str) -> String {
    format!(
        "\
Files hold a point in each row, and their extension gives the format:
  .npy  .fvecs .bvecs .ivecs  .fbin .u8bin .i8bin .ibin  .csv .tsv .txt  .ply .xyz
A 3-D .npy is a batch of clouds. The name - is text on stdin or stdout. With no output file, the
results go to stdout as CSV: query,rank,index,distance. Queries, ranks and indices count from 0.

Examples:{examples}"
    )
}

#[derive(clap::Args)]
#[command(after_help = after_help("
  clknn search points.csv queries.csv -k 3
  clknn search cities.csv stops.csv -k 1 --columns lat,lon --metric haversine
  clknn search base.fvecs query.fvecs -k 100 --device gpu --indices truth.ivecs"))]
pub struct SearchArgs {
    #[command(flatten)]
    files: PointsAndQueries,

    /// Neighbours for each query
    #[arg(short, value_parser = options::positive(), display_order = 0)]
    k: usize,

    #[command(flatten)]
    shared: SharedArgs,
}

#[derive(clap::Args)]
#[command(after_help = after_help("
  clknn graph scan.ply -k 16 --indices neighbours.npy
  clknn graph embeddings.npy -k 5 --metric cosine --point-labels classes.npy --match other"))]
pub struct GraphArgs {
    /// The file of points
    points: PathBuf,

    /// Neighbours for each point
    #[arg(short, value_parser = options::positive())]
    k: usize,

    /// Let each point find itself
    #[arg(long)]
    include_self: bool,

    #[command(flatten)]
    shared: SharedArgs,
}

#[derive(clap::Args)]
#[command(after_help = after_help("
  clknn radius cities.csv stops.csv -r 25000 --columns lat,lon --metric haversine
  clknn radius scan.ply seeds.xyz -r 0.2 --offsets offsets.npy --indices indices.npy
  clknn radius scan.ply seeds.xyz -r 0.2 -k 32 --indices nearest.npy"))]
pub struct RadiusArgs {
    #[command(flatten)]
    files: PointsAndQueries,

    /// The greatest distance, in the metric's own unit; the edge is included
    #[arg(short, value_name = "R", allow_negative_numbers = true, display_order = 0)]
    r: f64,

    /// Keep only the k nearest of the points within the radius
    #[arg(short, value_parser = options::positive(), display_order = 0)]
    k: Option<usize>,

    /// Write here where each query's matches start in the flat --indices and --distances
    #[arg(long, value_name = "FILE", conflicts_with = "k")]
    offsets: Option<PathBuf>,

    #[command(flatten)]
    shared: SharedArgs,
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("both_labels").arg("point_labels").requires("query_labels"))]
struct PointsAndQueries {
    /// The file of points to search among
    points: PathBuf,

    /// The file of points whose neighbours are wanted
    queries: PathBuf,

    /// A file with an integer label for each query
    #[arg(long, value_name = "FILE", requires = "point_labels", help_heading = "Filters")]
    query_labels: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct SharedArgs {
    /// The distance to rank by
    #[arg(long, value_name = "NAME", default_value = "euclidean", ignore_case = true)]
    #[arg(value_parser = options::metric())]
    pub metric: Metric,

    /// The columns that hold the coordinates: names, numbers from 0, or ranges such as 0-63
    #[arg(long, value_name = "A,B,...")]
    pub columns: Option<Columns>,

    /// Write the indices here; .npy holds int64, and a short row ends in -1
    #[arg(long, value_name = "FILE")]
    pub indices: Option<PathBuf>,

    /// Write the distances here; .npy holds float64, and a short row ends in inf
    #[arg(long, value_name = "FILE")]
    pub distances: Option<PathBuf>,

    /// Write JSON here: device, strategy, time per kernel, candidates re-scored
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,

    #[command(flatten)]
    pub engine: EngineArgs,

    /// How to find the candidates; it changes the speed, never the answer
    #[arg(long, value_name = "NAME", default_value = "auto", ignore_case = true)]
    #[arg(value_parser = options::strategy())]
    pub strategy: Strategy,

    #[command(flatten)]
    pub filters: FilterArgs,
}

impl PointsAndQueries {
    fn job<'a>(&'a self, wanted: Wanted, shared: &'a SharedArgs) -> Job<'a> {
        let queries = Queries::File { path: &self.queries, labels: self.query_labels.as_deref() };
        Job { points: &self.points, queries, wanted, offsets: None, shared }
    }
}

impl SearchArgs {
    pub fn run(&self) -> Result<()> {
        self.files.job(Wanted { k: Some(self.k), radius: f64::INFINITY }, &self.shared).run()
    }
}

impl GraphArgs {
    pub fn run(&self) -> Result<()> {
        let queries = Queries::Points { include_self: self.include_self };
        let wanted = Wanted { k: Some(self.k), radius: f64::INFINITY };
        Job { points: &self.points, queries, wanted, offsets: None, shared: &self.shared }.run()
    }
}

impl RadiusArgs {
    pub fn run(&self) -> Result<()> {
        let radius = self.r;
        ensure!(!radius.is_nan(), WrongUsage("the radius must be a number".into()));
        ensure!(
            radius >= 0.0 || self.shared.metric == Metric::Dot,
            WrongUsage(format!("the radius is {radius}; only --metric dot has distances below 0"))
        );
        let job = self.files.job(Wanted { k: self.k, radius }, &self.shared);
        Job { offsets: self.offsets.as_deref(), ..job }.run()
    }
}
