//! `clknn clusters`

use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::common::options::{self, WrongUsage};
use crate::searching::{Invocation, Kind, Queries, SharedArgs, Wanted};

#[derive(clap::Args)]
#[command(after_help = "\
A core has --min-points within the radius, counting itself, and cores within the radius share a
cluster. Any other point joins its nearest core within the radius, or gets -1. A cluster is named
by the row of its lowest core. Without --indices, the result goes to stdout as CSV: point,cluster.

Examples:
  clknn clusters scan.ply -r 0.2 --min-points 10 --indices clusters.npy
  clknn clusters embeddings.npy -r 0.05 --metric cosine
  clknn clusters haloes.npy -r 0.008 --box 1")]
#[command(mut_arg("indices", |arg| arg.help("Write each point's cluster here; .npy holds int64")))]
#[command(mut_arg("distances", |arg| arg.hide(true)), mut_arg("pad", |arg| arg.hide(true)))]
#[command(mut_arg("query_columns", |arg| arg.hide(true)))]
pub struct Args {
    /// The file of points; several count as one
    #[arg(required = true)]
    points: Vec<PathBuf>,

    /// The greatest distance of neighbours, in the metric's own unit; the edge is included
    #[arg(short, value_name = "R", allow_negative_numbers = true, display_order = 0)]
    r: f64,

    /// The points that a core has within the radius; with 1, every point is a core
    #[arg(long, value_name = "N", default_value = "1", display_order = 0)]
    #[arg(value_parser = options::positive())]
    min_points: usize,

    #[command(flatten)]
    shared: SharedArgs,
}

pub fn run(args: &Args) -> Result<()> {
    let shared = &args.shared;
    ensure!(shared.distances.is_none(), WrongUsage("clusters have no --distances".into()));
    shared.check_radius(args.r, &args.points[0])?;
    let wanted = Wanted { kind: Kind::Clusters(args.min_points), radius: args.r };
    Invocation::new(&args.points, Queries::Points { include_self: false }, wanted, shared).run()
}
