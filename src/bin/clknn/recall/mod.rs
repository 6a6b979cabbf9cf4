//! `clknn recall`

mod found;
mod stored;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clknn::{Metric, PointSource, formats};

use crate::common::filters::FilterArgs;
use crate::common::given::IsMetricGiven;
use crate::common::inputs::read_files;
use crate::common::options::{self, EngineArgs, WrongUsage};
use crate::common::reading::{Reading, ReadingArgs};

#[derive(clap::Args)]
#[command(
    override_usage = "clknn recall [OPTIONS] <POINTS>... <QUERIES> <FOUND>\n       clknn recall [OPTIONS] <FOUND> --truth <FILE>"
)]
#[command(group = clap::ArgGroup::new("both_labels").arg("point_labels").requires("query_labels"))]
#[command(after_help = "\
The first line of the output is the share of the true neighbours that were found. A point counts if it
is no farther than the true k-th neighbour, so that any choice among tied points is right.

Examples:
  clknn recall base.fbin query.fbin found.ibin -k 10
  clknn recall found.ibin --truth truth.bin -k 10
  clknn recall glove.hdf5:train glove.hdf5:test found.npy")]
pub struct Args {
    /// The files of points, the file of queries, and a file with a row of indices for each query
    #[arg(required = true)]
    files: Vec<PathBuf>,

    /// Score only the first k of each query's indices
    #[arg(short, value_parser = options::positive())]
    k: Option<usize>,

    /// Score against this stored ground truth, with no search
    #[arg(long, value_name = "FILE", conflicts_with_all = ["metric", "mask", "point_labels", "ReadingArgs"])]
    truth: Option<PathBuf>,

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

    #[command(flatten)]
    filters: FilterArgs,

    /// A file with a label for each query, like that of --point-labels
    #[arg(long, value_name = "FILE", requires = "point_labels", help_heading = "Filters")]
    query_labels: Option<PathBuf>,
}

struct Score {
    hits: usize,
    /// The true ones, of which filters may leave a query fewer than k.
    neighbours: usize,
    queries: usize,
    k: usize,
}

pub fn run(args: &Args) -> Result<()> {
    let Score { hits, neighbours, queries, k } = match (&args.truth, &args.files[..]) {
        (Some(truth), [found]) => stored::score(found, truth, args.k)?,
        (Some(_), _) => {
            bail!(WrongUsage("with --truth, give only the file of what was found".into()))
        }
        (None, _) => score_by_search(args)?,
    };
    ensure!(neighbours > 0, "no query has a true neighbour, so there is nothing to score");
    let share = hits as f64 / neighbours as f64;
    let counts = format!("{hits} of {neighbours} neighbours, for {queries} queries and k = {k}");
    Ok(writeln!(io::stdout(), "{share:?}\n{counts}")?)
}

fn score_by_search(args: &Args) -> Result<Score> {
    let (points, [queries_path, found_path]) =
        (args.files.split_last_chunk()).filter(|(points, _)| !points.is_empty()).context(
            WrongUsage("give three files: the points, the queries and what was found".into()),
        )?;
    let lists = Vec::from_iter(args.filters.paths().chain(args.query_labels.as_deref()));
    let reading = Reading { other_inputs: &lists, ..args.reading.of_files(points, queries_path) };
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
    let filters =
        args.filters.read(&points, &queries, args.query_labels.as_deref(), reading.of_lists())?;
    let found = (found_path.as_path(), formats::read_indices(found_path)?);
    let found = found::in_rows(found, points.rows(), queries.rows(), args.k)?;

    let index = engine.index_shared(points.matrix.clone()).metric(metric).used_once(true).build();
    let index = index.with_context(|| points.name.clone())?;
    let counts = filters.apply(index.query(queries.matrix.points())).count_hits(found.view());
    let [hits, neighbours] = counts.with_context(|| queries.name.clone())?;
    Ok(Score { hits, neighbours, queries: found.nrows(), k: found.ncols().min(points.rows()) })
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
