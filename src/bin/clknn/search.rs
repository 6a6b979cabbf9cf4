//! `clknn search`

use std::path::PathBuf;

use anyhow::Result;

use crate::common::options;
use crate::searching::{Invocation, Queries, SharedArgs, Wanted, after_help};

#[derive(clap::Args)]
#[command(after_help = after_help("
  clknn search points.csv queries.csv -k 3
  clknn search cities.csv stops.csv -k 1 --columns lat,lon --metric haversine
  clknn search base.fvecs query.fvecs -k 100 --device gpu --indices truth.ivecs"))]
#[command(group = clap::ArgGroup::new("both_labels").arg("point_labels").requires("query_labels"))]
pub struct Args {
    /// The file of points to search among
    points: PathBuf,

    /// The file of points whose neighbours are wanted
    queries: PathBuf,

    /// A file with an integer label for each query
    #[arg(long, value_name = "FILE", requires = "point_labels", help_heading = "Filters")]
    query_labels: Option<PathBuf>,

    /// Neighbours for each query
    #[arg(short, value_parser = options::positive(), display_order = 0)]
    k: usize,

    #[command(flatten)]
    shared: SharedArgs,
}

pub fn run(args: &Args) -> Result<()> {
    let queries = Queries::File { path: &args.queries, labels: args.query_labels.as_deref() };
    Invocation::new(&args.points, queries, Wanted::nearest(args.k), &args.shared).run()
}
