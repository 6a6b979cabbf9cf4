//! `clknn graph`

use std::path::PathBuf;

use anyhow::Result;

use crate::common::options;
use crate::searching::{Invocation, Queries, SharedArgs, Wanted, after_help};

#[derive(clap::Args)]
#[command(after_help = after_help("
  clknn graph scan.ply -k 16 --indices neighbours.npy
  clknn graph embeddings.npy -k 5 --metric cosine --point-labels classes.npy --match other"))]
#[command(mut_arg("query_columns", |arg| arg.hide(true)))]
pub struct Args {
    /// The file of points; several count as one
    #[arg(required = true)]
    points: Vec<PathBuf>,

    /// Neighbours for each point
    #[arg(short, value_parser = options::positive())]
    k: usize,

    /// Let each point find itself
    #[arg(long)]
    include_self: bool,

    #[command(flatten)]
    shared: SharedArgs,
}

pub fn run(args: &Args) -> Result<()> {
    let queries = Queries::Points { include_self: args.include_self };
    Invocation::new(&args.points, queries, Wanted::nearest(args.k), &args.shared).run()
}
