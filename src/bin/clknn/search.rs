//! `clknn search`

use std::io::{self, BufWriter, Write};
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use clknn::ndarray::ArrayView2;
use clknn::{Engine, Index, Metric, Neighbours, PointSource, Points, Report, Strategy};
use serde_json::json;

use crate::formats::{self, Columns, Content};
use crate::inputs::Inputs;
use crate::json::{milliseconds, with_report};
use crate::options::{self, EngineArgs};
use crate::progress::Progress;
use crate::results::ResultFile;
use crate::staging::Staging;

/// The size of one chunk's results. Points that stream cross the bus once for each chunk.
const CHUNK_BYTES: usize = 256 << 20;

const AFTER_HELP: &str = "\
Files hold a point in each row, and their extension gives the format:
  .npy  .fvecs .bvecs .ivecs  .fbin .u8bin .i8bin .ibin  .csv .tsv .txt .xyz
An input named - is text on stdin. With neither --indices nor --distances, the results go to stdout
as CSV: query,rank,index,distance. Queries, ranks and indices count from 0.

Examples:
  clknn search points.csv queries.csv -k 3
  clknn search cities.csv stops.csv -k 1 --columns x,y
  clknn search base.fvecs query.fvecs -k 100 --device gpu --indices truth.ivecs";

#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Args {
    /// The file of points to search among
    points: PathBuf,

    /// The file of points whose neighbours are wanted
    queries: PathBuf,

    /// Neighbours for each query
    #[arg(short, value_parser = options::positive())]
    k: usize,

    /// The distance to rank by
    #[arg(long, value_name = "NAME", default_value = "euclidean", ignore_case = true)]
    #[arg(value_parser = options::metric())]
    metric: Metric,

    /// The columns to use from both files: names, numbers from 0, or ranges such as 0-63
    #[arg(long, value_name = "A,B,...")]
    columns: Option<Columns>,

    /// Write the indices here, k in each row; .npy holds int64
    #[arg(long, value_name = "FILE")]
    indices: Option<PathBuf>,

    /// Write the distances here, k in each row; .npy holds float64
    #[arg(long, value_name = "FILE")]
    distances: Option<PathBuf>,

    /// Write JSON here: device, strategy, time per kernel, candidates re-scored
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,

    #[command(flatten)]
    engine: EngineArgs,

    /// How to find the candidates; it changes the speed, never the answer
    #[arg(long, value_name = "NAME", default_value = "auto", ignore_case = true)]
    #[arg(value_parser = options::strategy())]
    strategy: Strategy,
}

pub fn run(args: &Args) -> Result<()> {
    // The outputs come first, so that a bad name costs no time.
    let mut staging = Staging::new(&[&args.points, &args.queries]);
    let mut files = Vec::new();
    for (path, content) in
        [(&args.indices, Content::Indices), (&args.distances, Content::Distances)]
    {
        if let Some(path) = path {
            files.push(ResultFile::create(&mut staging, path, content)?);
        }
    }
    let mut report_file = args.report.as_ref().map(|path| staging.create(path)).transpose()?;

    let engine = args.engine.open()?;
    let inputs = Inputs::read(&args.points, &args.queries, args.columns.as_ref(), args.k)?;
    let (n, d) = (inputs.points.points().rows(), inputs.points.points().columns());
    let m = inputs.queries.points().rows();
    files.iter_mut().try_for_each(|file| file.begin(n, m, args.k))?;

    let started = Instant::now();
    let index = build_index(args, &engine, &inputs)?;
    let build_time = started.elapsed();

    // An empty file need not say how many columns it has.
    let no_queries = ArrayView2::<f64>::from_shape((0, d), &[])?;
    let queries = if m == 0 { no_queries.into() } else { inputs.queries.points() };
    let (report, search_time) = search_in_chunks(&index, &queries, args.k, |first, found| {
        if files.is_empty() {
            return Ok(print(first, found)?);
        }
        files.iter_mut().try_for_each(|file| file.append(found))
    })?;
    log::info!("searched in {search_time:.1?} on {} ({})", report.device(), report.strategy());

    if let Some(file) = &mut report_file {
        let run = json!({
            "n": n, "m": m, "d": d, "k": args.k,
            "metric": args.metric.name(),
            "build_ms": milliseconds(build_time),
            "search_ms": milliseconds(search_time),
            "peak_memory_bytes": engine.peak_memory(),
        });
        file.write(|file| Ok(writeln!(file, "{:#}", with_report(run, &report))?))?;
    }
    staging.commit(files.into_iter().map(ResultFile::into_output).chain(report_file))
}

fn build_index(args: &Args, engine: &Engine, inputs: &Inputs) -> Result<Index> {
    let builder = engine.index_shared(inputs.points.clone());
    match builder.metric(args.metric).strategy(args.strategy).build() {
        Err(error) if error.kind() == clknn::ErrorKind::InvalidInput => {
            Err(error).with_context(|| args.points.display().to_string())
        }
        built => Ok(built?),
    }
}

/// Hands `write` each chunk's results with its first query's row. There is always one chunk.
fn search_in_chunks(
    index: &Index,
    queries: &Points,
    k: usize,
    mut write: impl FnMut(usize, &Neighbours) -> Result<()>,
) -> Result<(Report, Duration)> {
    let total = queries.rows();
    let chunk_rows = (CHUNK_BYTES / size_of::<(usize, f64)>() / k).max(1);
    let progress = Progress::new();
    let mut time = Duration::ZERO;
    let mut search_from = |first: usize| -> Result<Report> {
        let rows = chunk_rows.min(total - first);
        let started = Instant::now();
        let found = index
            .query(queries.slice_rows(first..first + rows))
            .on_progress(|share| {
                progress.set((first as f64 + share * rows as f64) / total as f64);
                ControlFlow::Continue(())
            })
            .nearest(k)?;
        time += started.elapsed();
        progress.suspend(|| write(first, &found))?;
        Ok(found.report().clone())
    };
    let mut report = search_from(0)?;
    for first in (chunk_rows..total).step_by(chunk_rows) {
        report.merge(&search_from(first)?);
    }
    Ok((report, time))
}

fn print(first_query: usize, found: &Neighbours) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    if first_query == 0 {
        formats::write_long_header(&mut out)?;
    }
    formats::write_long_rows(&mut out, first_query, found)?;
    out.flush()
}
