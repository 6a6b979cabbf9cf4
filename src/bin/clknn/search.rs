//! `clknn search`

use std::path::PathBuf;
use std::slice;

use anyhow::Result;

use crate::common::options;
use crate::searching::{Invocation, Queries, SharedArgs, Wanted, after_help};

#[derive(clap::Args)]
#[command(after_help = after_help("
  clknn search points.csv queries.csv -k 3
  clknn search cities.csv stops.csv -k 1 --columns lat,lon --metric haversine
  clknn search base.fvecs query.fvecs -k 100 --device gpu --indices truth.ivecs
  clknn search base.1B.fbin query.fbin -k 100 --rows 1000000 --truth truth.bin
  clknn search sift.hdf5:train sift.hdf5:test -k 10"))]
#[command(override_usage = "clknn search [OPTIONS] -k <K> <POINTS>... <QUERIES>")]
#[command(group = clap::ArgGroup::new("both_labels").arg("point_labels").requires("query_labels"))]
pub struct Args {
    /// The file of points to search among; several count as one
    points: PathBuf,

    // Were the points the list, clap would allow no option between them and the queries.
    /// The file of points whose neighbours are wanted, which is the last file
    #[arg(value_name = "QUERIES", required = true)]
    later_files: Vec<PathBuf>,

    /// A file with a label for each query, like that of --point-labels
    #[arg(long, value_name = "FILE", requires = "point_labels", help_heading = "Filters")]
    query_labels: Option<PathBuf>,

    /// Neighbours for each query
    #[arg(short, value_parser = options::positive(), display_order = 0)]
    k: usize,

    /// Write ground truth here: .bin for big-ann-benchmarks, or .hdf5 for ann-benchmarks
    #[arg(long, value_name = "FILE")]
    truth: Option<PathBuf>,

    #[command(flatten)]
    shared: SharedArgs,
}

pub fn run(args: &Args) -> Result<()> {
    let (path, more_points) = args.later_files.split_last().expect("clap requires one");
    let points = [slice::from_ref(&args.points), more_points].concat();
    let queries = Queries::File { path, labels: args.query_labels.as_deref() };
    let invocation = Invocation::new(&points, queries, Wanted::nearest(args.k), &args.shared);
    Invocation { truth: args.truth.as_deref(), ..invocation }.run()
}
