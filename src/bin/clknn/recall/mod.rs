//! `clknn recall`

mod found;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clknn::{Metric, PointSource, formats};

use crate::common::given::IsMetricGiven;
use crate::common::inputs::read_files;
use crate::common::options::{self, EngineArgs, WrongUsage};
use crate::common::reading::ReadingArgs;

#[derive(clap::Args)]
#[command(override_usage = "clknn recall [OPTIONS] <POINTS>... <QUERIES> <FOUND>")]
#[command(after_help = "\
The first line of the output is the share of the true neighbours that were found. A point counts if it
is no farther than the true k-th neighbour, so that any choice among tied points is right.

Examples:
  clknn recall base.fbin query.fbin found.ibin -k 10
  clknn recall glove.hdf5:train glove.hdf5:test found.npy")]
pub struct Args {
    /// The files of points, the file of queries, and a file with a row of indices for each query
    #[arg(required = true)]
    files: Vec<PathBuf>,

    /// Score only the first k of each query's indices
    #[arg(short, value_parser = options::positive())]
    k: Option<usize>,

    // It comes first, since reading `metric` takes that out of the matches.
    #[command(flatten)]
    is_metric_given: IsMetricGiven,

    /// The distance that the search ranked by; an .hdf5 file of ground truth names its own
    #[arg(long, value_name = "NAME", default_value = "euclidean", ignore_case = true)]
    #[arg(value_parser = options::metric())]
    metric: Metric,

    #[command(flatten)]
    reading: ReadingArgs,

    #[command(flatten)]
    engine: EngineArgs,
}

pub fn run(args: &Args) -> Result<()> {
    let (points, [queries_path, found_path]) =
        (args.files.split_last_chunk()).filter(|(points, _)| !points.is_empty()).context(
            WrongUsage("give three files: the points, the queries and what was found".into()),
        )?;
    let reading = args.reading.of_files(points, queries_path);
    let engine = args.engine.open()?;
    let metric = match args.is_metric_given.0 {
        true => args.metric,
        false => metric_named_by([found_path, &points[0], queries_path])?.unwrap_or(args.metric),
    };
    let [points, queries] = read_files(points, Some(queries_path), reading)?;
    ensure!(points.clouds.or(queries.clouds).is_none(), "recall needs 2-D arrays, not batches");
    ensure!(points.saved.is_none(), "recall numbers points by row, and a collection has ids");
    ensure!(queries.rows() > 0, "{}: there is nothing to score", queries.name);
    points.check_suits(metric)?;
    queries.check_suits(metric)?;
    let found = found::read(found_path, points.rows(), queries.rows(), args.k)?;

    let (m, k) = (found.nrows(), found.ncols().min(points.rows()));
    let index = engine.index_shared(points.matrix.clone()).metric(metric).used_once(true).build();
    let index = index.with_context(|| points.name.clone())?;
    let hits = index.query(queries.matrix.points()).count_hits(found.view());
    let hits = hits.with_context(|| queries.name.clone())?;
    let share = hits as f64 / (m * k) as f64;
    let counts = format!("{hits} of {} neighbours, for {m} queries and k = {k}", m * k);
    Ok(writeln!(io::stdout(), "{share:?}\n{counts}")?)
}

/// The metric of the first file that names one.
fn metric_named_by(paths: [&Path; 3]) -> Result<Option<Metric>> {
    for path in paths {
        if let Some(name) = formats::metric_name(path)? {
            log::info!("{} names the metric {name:?}", path.display());
            let remedy = || format!("{}: give --metric in place of the file's", path.display());
            return name.parse().map(Some).with_context(remedy);
        }
    }
    Ok(None)
}
