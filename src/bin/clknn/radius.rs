//! `clknn radius`

use std::path::PathBuf;
use std::slice;

use anyhow::{Result, ensure};
use clap::ArgGroup;

use crate::common::options::{self, WrongUsage};
use crate::searching::{Invocation, Kind, NO_FILE, Queries, SharedArgs, Wanted, after_help};

#[derive(clap::Args)]
#[command(after_help = after_help("
  clknn radius cities.csv stops.csv -r 25000 --columns lat,lon --metric haversine
  clknn radius scan.ply seeds.xyz -r 0.2 --offsets offsets.npy --indices indices.npy
  clknn radius scan.ply seeds.xyz -r 0.2 -k 32 --indices nearest.npy
  clknn radius scan.ply -r 0.2 --count
  clknn radius atoms.xyz -r 2.5 --box 40,40,40 --pairs --indices pairs.npy"))]
#[command(group = ArgGroup::new("summary").args(["count", "pairs"]).conflicts_with_all(["k", "offsets"]))]
#[command(mut_arg("distances", |arg| arg.num_args(0..=1).default_missing_value(NO_FILE)))]
pub struct Args {
    /// The file of points to search among; several count as one, if the queries follow them
    points: PathBuf,

    /// The file of points whose neighbours are wanted; without it, the points search each other
    #[arg(id = "queries", value_name = "QUERIES")]
    later_files: Vec<PathBuf>,

    /// The greatest distance, in the metric's own unit; the edge is included
    #[arg(short, value_name = "R", allow_negative_numbers = true, display_order = 0)]
    #[arg(required_unless_present = "radii")]
    r: Option<f64>,

    /// A file with the greatest distance for each query, in one column
    #[arg(long, value_name = "FILE", display_order = 0)]
    radii: Option<PathBuf>,

    /// Keep only the k nearest of the points within the radius
    #[arg(short, value_parser = options::positive(), display_order = 0)]
    k: Option<usize>,

    /// Give only the number of each query's matches: as CSV, or in the file of --counts
    #[arg(long, conflicts_with_all = ["indices", "distances"])]
    count: bool,

    /// Write those numbers here
    #[arg(long, value_name = "FILE", requires = "count")]
    counts: Option<PathBuf>,

    /// Give each pair of the points once, the lower index first: as CSV, or in the file of --indices.
    /// --distances adds a column to the CSV, or names a file for them
    #[arg(long, conflicts_with_all = ["queries", "include_self"])]
    pairs: bool,

    /// Let each point find itself, when the points search each other
    #[arg(long, conflicts_with = "queries")]
    include_self: bool,

    /// Write here where each query's matches start in the flat --indices and --distances
    #[arg(long, value_name = "FILE", conflicts_with = "k")]
    offsets: Option<PathBuf>,

    /// A file with a label for each query, like that of --point-labels
    #[arg(long, value_name = "FILE", requires_all = ["point_labels", "queries"], help_heading = "Filters")]
    query_labels: Option<PathBuf>,

    #[command(flatten)]
    shared: SharedArgs,
}

pub fn run(args: &Args) -> Result<()> {
    let (radius, shared) = (args.r.unwrap_or(f64::INFINITY), &args.shared);
    shared.check_radius(radius, &args.points)?;
    let has_distances = shared.distances.is_some();
    ensure!(
        shared.distances_file().is_some()
            || !has_distances
            || args.pairs && shared.indices.is_none(),
        WrongUsage("--distances needs a file, unless the results are --pairs on stdout".into())
    );
    ensure!(
        args.later_files.is_empty() || args.query_labels.is_some() || !shared.filters.has_labels(),
        WrongUsage("--point-labels needs --query-labels as well".into())
    );
    let more_points = args.later_files.split_last().map_or(&[][..], |(_, earlier)| earlier);
    let points = [slice::from_ref(&args.points), more_points].concat();
    let queries = match args.later_files.last() {
        Some(path) => Queries::File { path, labels: args.query_labels.as_deref() },
        None => Queries::Points { include_self: args.include_self },
    };
    let kind = match args.k {
        Some(k) => Kind::Nearest(k),
        None if args.count => Kind::Counts,
        None if args.pairs => Kind::Pairs { has_distances },
        None => Kind::Matches,
    };
    Invocation {
        radii: args.radii.as_deref(),
        per_query: args.offsets.as_deref().or(args.counts.as_deref()),
        ..Invocation::new(&points, queries, Wanted { kind, radius }, shared)
    }
    .run()
}
