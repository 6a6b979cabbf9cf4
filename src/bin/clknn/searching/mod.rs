//! The work that `search`, `graph`, `radius` and `clusters` share: read, build, search and write.

mod args;
mod chunks;
mod printing;
mod progress;
mod radii;
mod row_names;
mod sink;
mod truth;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Error, Result, ensure};
use clknn::{Engine, ErrorKind, Index, PointSource, Query};
use serde_json::json;

use crate::common::inputs::{PointFile, read_files};
use crate::common::json::{milliseconds, with_report};
use crate::common::staging::Staging;
pub use args::{NO_FILE, SharedArgs, after_help};
use chunks::Chunks;
pub use chunks::{Kind, Wanted};
use progress::Progress;
use row_names::RowNames;
use sink::Sink;
use truth::TruthFile;

/// What any of those commands asks for.
pub struct Invocation<'a> {
    /// At least one file.
    pub points: &'a [PathBuf],
    pub queries: Queries<'a>,
    pub wanted: Wanted,
    pub radii: Option<&'a Path>,
    /// The output for each query's offset, or for its count.
    pub per_query: Option<&'a Path>,
    pub truth: Option<&'a Path>,
    pub shared: &'a SharedArgs,
}

#[derive(Clone, Copy)]
pub enum Queries<'a> {
    File { path: &'a Path, labels: Option<&'a Path> },
    Points { include_self: bool },
}

impl<'args> Invocation<'args> {
    pub fn new(
        points: &'args [PathBuf],
        queries: Queries<'args>,
        wanted: Wanted,
        shared: &'args SharedArgs,
    ) -> Self {
        Self { points, queries, wanted, radii: None, per_query: None, truth: None, shared }
    }

    pub fn run(&self) -> Result<()> {
        let (shared, wanted) = (self.shared, self.wanted);
        let (queries_path, query_labels) = match self.queries {
            Queries::File { path, labels } => (Some(path), labels),
            Queries::Points { .. } => (None, None),
        };

        // The outputs come first, so that a bad name costs no time.
        let lists: Vec<_> = shared.filters.paths().chain(query_labels).chain(self.radii).collect();
        let inputs = self.points.iter().map(PathBuf::as_path).chain(queries_path);
        let mut staging = Staging::new(&inputs.chain(lists.iter().copied()).collect::<Vec<_>>());
        let truth = self.truth.zip(wanted.k());
        let truth = truth.map(|(path, k)| TruthFile::create(&mut staging, path, shared.metric, k));
        let mut sink = Sink::create(&mut staging, shared, self.per_query, truth.transpose()?)?;
        let mut report_file =
            shared.report.as_ref().map(|path| staging.create(path)).transpose()?;

        let engine = shared.engine.open()?;
        let mut reading =
            shared.reading.of_files(self.points, queries_path.unwrap_or(&self.points[0]));
        (reading.part.keeps_holes, reading.other_inputs) = (shared.skip_invalid, &lists);
        reading.id_columns = &shared.id_column;
        let [points, queries] = read_files(self.points, queries_path, reading)?;
        self.check_points(&points)?;
        let (metric, of_lists) = (shared.metric_for(&points), reading.of_lists());
        points.check_suits(metric)?;
        queries.check_suits(metric)?;
        let filters = shared.filters.read(&points, &queries, query_labels, of_lists)?;
        let radii =
            self.radii.map(|path| radii::read(path, of_lists, &queries, metric)).transpose()?;
        let of_queries = queries_path.map(|path| (path, &queries));
        sink.names = RowNames::read(reading, (self.points, &points), of_queries)?;
        sink.begin(&points, &queries, wanted.kind)?;

        let chunks = Chunks {
            wanted,
            queries: queries.rows(),
            cloud_size: points.cloud_size(),
            memory_limit: shared.engine.memory_limit(),
        };
        let started = Instant::now();
        let index = self.build(&engine, &points, chunks.are_one_search());
        let (index, build_time) =
            (index.map_err(|error| blame(error, &points))?, started.elapsed());

        let new_query = || {
            let query = filters.apply(self.query(&index, &points, &queries)).pad(shared.pad);
            radii.iter().fold(query, |query, radii| query.max_distances(radii))
        };
        let (report, search_time) = chunks
            .search(&Progress::new(), new_query, |first, found| sink.write(first, found))
            .map_err(|error| blame(error, &queries))?;
        log::info!("searched in {search_time:.1?} on {} ({})", report.device(), report.strategy());

        if let Some(file) = &mut report_file {
            let run = json!({
                "n": index.rows(), "m": queries.rows(), "d": index.columns(), "k": wanted.k(),
                "metric": index.metric().name(),
                "build_ms": milliseconds(build_time),
                "search_ms": milliseconds(search_time),
                "peak_memory_bytes": engine.peak_memory(),
            });
            file.write(|file| Ok(writeln!(file, "{:#}", with_report(run, &report))?))?;
        }
        staging.commit(sink.into_outputs()?.chain(report_file))
    }

    fn check_points(&self, points: &PointFile) -> Result<()> {
        ensure!(
            points.saved.is_none() || matches!(self.queries, Queries::File { .. }),
            "{}: points that search each other are numbered by row, and a collection has ids; give search or radius a file of queries",
            points.name
        );
        if let Some(k) = self.wanted.k().filter(|_| !self.shared.pad) {
            points.check_k(k, matches!(self.queries, Queries::Points { include_self: false }))?;
        }
        Ok(())
    }

    fn build(&self, engine: &Engine, points: &PointFile, is_used_once: bool) -> Result<Index> {
        let mut builder = engine.index_shared(points.matrix.clone()).used_once(is_used_once);
        if let Some(clouds) = points.clouds {
            builder = builder.batch(clouds);
        }
        if let Some(lengths) = &self.shared.box_lengths {
            let repeats = if lengths.len() == 1 { points.matrix.points().columns() } else { 1 };
            builder = builder.periodic(&lengths.repeat(repeats));
        }
        builder = builder.skip_invalid(self.shared.skip_invalid);
        Ok(builder.metric(self.shared.metric_for(points)).strategy(self.shared.strategy).build()?)
    }

    fn query<'a>(
        &self,
        index: &'a Index,
        points: &'a PointFile,
        queries: &'a PointFile,
    ) -> Query<'a> {
        let query = match self.queries {
            Queries::Points { include_self } => index.query_self().include_self(include_self),
            // An empty file need not say how many columns it has, or of what type.
            _ if queries.rows() == 0 => index.query(points.matrix.points().slice_rows(0..0)),
            Queries::File { .. } => index.query(queries.matrix.points()),
        };
        match points.clouds {
            Some(clouds) => query.batch(clouds),
            None => query,
        }
    }
}

/// Names the file whose values the library has refused.
fn blame(error: Error, file: &PointFile) -> Error {
    match error.downcast_ref().map(clknn::Error::kind) {
        Some(ErrorKind::InvalidInput) => error.context(file.name.clone()),
        _ => error,
    }
}
