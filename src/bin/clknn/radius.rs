//! `clknn radius`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clknn::Metric;

use crate::common::options::{self, WrongUsage};
use crate::searching::{Invocation, PointsAndQueries, SharedArgs, Wanted, after_help};

#[derive(clap::Args)]
#[command(after_help = after_help("
  clknn radius cities.csv stops.csv -r 25000 --columns lat,lon --metric haversine
  clknn radius scan.ply seeds.xyz -r 0.2 --offsets offsets.npy --indices indices.npy
  clknn radius scan.ply seeds.xyz -r 0.2 -k 32 --indices nearest.npy"))]
pub struct Args {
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

pub fn run(args: &Args) -> Result<()> {
    let radius = args.r;
    ensure!(!radius.is_nan(), WrongUsage("the radius must be a number".into()));
    // A saved collection's metric is not known yet. The search checks the radius against that.
    let is_saved =
        args.files.points.extension().is_some_and(|own| own.eq_ignore_ascii_case("clknn"));
    ensure!(
        radius >= 0.0 || args.shared.metric == Metric::Dot || is_saved,
        WrongUsage(format!("the radius is {radius}; only --metric dot has distances below 0"))
    );
    let invocation = Invocation::of_files(&args.files, Wanted { k: args.k, radius }, &args.shared);
    Invocation { offsets: args.offsets.as_deref(), ..invocation }.run()
}
