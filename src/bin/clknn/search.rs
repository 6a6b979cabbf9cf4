//! `clknn search`

use anyhow::Result;

use crate::common::options;
use crate::searching::{Invocation, PointsAndQueries, SharedArgs, Wanted, after_help};

#[derive(clap::Args)]
#[command(after_help = after_help("
  clknn search points.csv queries.csv -k 3
  clknn search cities.csv stops.csv -k 1 --columns lat,lon --metric haversine
  clknn search base.fvecs query.fvecs -k 100 --device gpu --indices truth.ivecs"))]
pub struct Args {
    #[command(flatten)]
    files: PointsAndQueries,

    /// Neighbours for each query
    #[arg(short, value_parser = options::positive(), display_order = 0)]
    k: usize,

    #[command(flatten)]
    shared: SharedArgs,
}

pub fn run(args: &Args) -> Result<()> {
    Invocation::of_files(&args.files, Wanted::nearest(args.k), &args.shared).run()
}
