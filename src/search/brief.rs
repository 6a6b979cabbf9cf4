//! Searches that are over on the host before a route could have been chosen. Each gives `None` where
//! it does not apply or anything is amiss, and the caller then makes a whole search.

use super::corpus::Corpus;
use crate::device::HOST_NAME;
use crate::host::{Task, search_in_place};
use crate::index::Replica;
use crate::model::{Check, Error, Points, Report, Result, ResultRows, Results, Search, Strategy};
use crate::plan::link;

/// A longer search can afford a route, a trial and a progress callback.
const MOST_SECONDS: f64 = 5e-4;

/// It stands for a check that only a whole search can make.
struct Doubt;

impl Check for Doubt {
    fn complete(&self) -> Result<()> {
        Err(Error::invalid("a value is suspect"))
    }
}

/// For rows whose values have not been checked, if the host is done before a device could have them.
pub(crate) fn nearest_if_brief(
    points: Points<'_>,
    queries: Points<'_>,
    search: Search<'_>,
) -> Option<(Results, Report)> {
    let task =
        Task { points, offset: 0, queries, search: Search { unchecked: Some(&Doubt), ..search } };
    let (results, strategy, scored) = search_in_place(task, |load| {
        MOST_SECONDS.min(link::transit_seconds(load) + link::upload_seconds(load))
    })?;
    let mut report = Report::new(HOST_NAME.into(), strategy);
    report.rescored = scored;
    report.exact_queries = if strategy == Strategy::Exact { queries.rows() as u64 } else { 0 };
    Some((results, report))
}

/// For one query that has been checked and has these values, if the host has a tree. Gives the pairs
/// that were scored.
pub(crate) fn nearest_in_tree(
    corpus: &Corpus,
    query: &[f64],
    search: Search<'_>,
    mut results: ResultRows<'_>,
) -> Option<u64> {
    let [Replica::Host(host)] = &corpus.standby.as_ref().or(corpus.copy.get())?.list[..] else {
        return None;
    };
    let queries = Points::from_slice(query, query.len()).ok()?;
    let task = Task { points: host.source.points(), offset: 0, queries, search };
    host.shard.walk_one(&task, query, results.share())
}
