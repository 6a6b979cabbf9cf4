//! The entry for radius searches. It gives each a harvest, and keeps its lists within the limit on results.

use std::ops::Range;
use std::sync::OnceLock;

use super::corpus::Corpus;
use super::follow::follow_route;
use super::found::Delivery;
use crate::index::Rows;
use crate::model::{
    ByQuery, Consumer, Crop, Error, Harvest, Lists, Quota, Report, Result, Route, Search, Tally,
};
use crate::strategy::Outlet;

/// So many matches may be listed on trust, and are counted to the end to give a result's size exactly.
const FEW_MATCHES: u64 = 1 << 24;

/// A search that has ended, or the tally at which it passed its quota.
type Outcome<T> = std::result::Result<(T, Report), Tally>;

/// The search's own k is not used.
pub(super) fn harvested<T>(
    (corpus, queries, search): (&Corpus, &Rows<'_>, Search<'_>),
    (consumer, delivery): (Consumer<'_>, Delivery<'_>),
    is_passed: &(dyn Fn(Tally) -> bool + Sync),
    conclude: impl FnOnce(Harvest<'_>) -> Result<T>,
) -> Result<Outcome<T>> {
    let quota = Quota { is_passed, passed: OnceLock::new() };
    let harvest = Harvest::new(consumer, search.point_clouds.total_rows(), &quota);
    // Where a pair is allowed either way round, a union may meet it from whichever end suits.
    let takes_later = search.takes_later && !(consumer == Consumer::Unions && search.is_mutual);
    let search = Search { k: 0, harvest: Some(&harvest), takes_later, ..search };
    match (follow_route(corpus, queries.clone(), search, delivery), quota.passed.get()) {
        (Ok(found), _) => Ok(Ok((conclude(harvest)?, found.report))),
        (Err(_), Some(&tally)) => Ok(Err(tally)),
        (Err(error), None) => Err(error),
    }
}

/// The same with no quota.
pub(super) fn harvested_whole<T>(
    asked: (&Corpus, &Rows<'_>, Search<'_>),
    wanted: (Consumer<'_>, Delivery<'_>),
    conclude: impl FnOnce(Harvest<'_>) -> Result<T>,
) -> Result<(T, Report)> {
    Ok(harvested(asked, wanted, &|_| false, conclude)?.expect("there is no quota"))
}

fn indices_of(queries: &Rows<'_>, search: &Search<'_>) -> Range<usize> {
    search.query_index(0)..search.query_index(0) + queries.rows()
}

/// A count may be any number from `enough` on, if it is that large.
pub(crate) fn count(
    corpus: &Corpus,
    queries: &Rows<'_>,
    search: Search<'_>,
    enough: u32,
) -> Result<(Vec<usize>, Report)> {
    let wanted = (Consumer::Counts { enough }, Delivery::WithQueries);
    harvested_whole((corpus, queries, search), wanted, |own| {
        own.into_crop().counts(indices_of(queries, &search))
    })
}

/// The pairs within each of some ascending radii, of which there is one at least.
pub(crate) fn count_in_bins(
    corpus: &Corpus,
    queries: &Rows<'_>,
    search: Search<'_>,
    radii: &[f64],
) -> Result<(Vec<usize>, Report)> {
    let (mut counts, mut report) = (Vec::new(), None::<Report>);
    for radii in radii.chunks(Consumer::MOST_BINS) {
        let search = Search { radius: search.radius.min(radii[radii.len() - 1]), ..search };
        let wanted = (Consumer::Bins(radii), Delivery::WithQueries);
        let (Crop { bins, .. }, own) =
            harvested_whole((corpus, queries, search), wanted, |own| Ok(own.into_crop()))?;
        counts.extend((1..=radii.len()).map(|end| bins.iter().take(end).sum::<u64>() as usize));
        report.iter_mut().for_each(|report| report.merge(&own));
        report.get_or_insert(own);
    }
    Ok((counts, report.expect("there is a radius")))
}

pub(crate) fn list(
    corpus: &Corpus,
    queries: &Rows<'_>,
    search: Search<'_>,
    consumer: Consumer<'_>,
) -> Result<(Lists, Report)> {
    list_as(corpus, queries, search, (consumer, consumer.bytes_per_match()), |own| own.into_lists())
}

/// `write` makes a result with so many bytes for `each` match. One past the corpus's limit is refused.
/// Where the first matches foretell that, the rest are counted before any more take room.
pub(crate) fn list_as<T>(
    corpus: &Corpus,
    queries: &Rows<'_>,
    search: Search<'_>,
    (consumer, each): (Consumer<'_>, u64),
    write: impl Fn(ByQuery<'_>) -> Result<T>,
) -> Result<(T, Report)> {
    let limit = corpus.devices.most_result_bytes();
    let (most, all, asked) = (limit / each, queries.rows() as u64, (corpus, queries, search));
    let foretold =
        |Tally { matches, queries }| matches as f64 * all as f64 / queries.clamp(1, all) as f64;
    let is_doubtful = |tally: Tally| {
        tally.matches > most || tally.matches > FEW_MATCHES && foretold(tally) > most as f64
    };
    let lists =
        |own: Harvest<'_>| write(own.into_crop().by_query(indices_of(queries, &search), consumer)?);
    if let Ok(listed) = harvested(asked, (consumer, Delivery::WithQueries), &is_doubtful, lists)? {
        return Ok(listed);
    }

    let is_far_past = |tally: Tally| tally.matches > most.max(FEW_MATCHES);
    let total = |own: Harvest<'_>| Ok(own.tally().matches);
    let size = match harvested(
        asked,
        (Consumer::COUNTS, Delivery::WithQueries),
        &is_far_past,
        total,
    )? {
        Ok((matches, _)) if matches <= most => {
            return harvested_whole(asked, (consumer, Delivery::WithQueries), lists);
        }
        Ok((matches, _)) => format!("has {matches} matches and takes {} bytes", matches * each),
        Err(tally) => format!(
            "has at least {} matches for {} of {all} queries, which makes {:.0} bytes in all at that rate",
            tally.matches,
            tally.queries.clamp(1, all),
            foretold(tally) * each as f64
        ),
    };
    Err(Error::out_of_memory(format!(
        "the result {size}, and the limit is {limit} bytes; use a smaller radius or fewer queries, or ask \
         for the k nearest within the radius"
    )))
}

/// Leaves the result in the caller's memory on the one device, which must be able to search by itself.
pub(crate) fn within_into(
    corpus: &Corpus,
    queries: &Rows<'_>,
    search: Search<'_>,
    (consumer, outlet): (Consumer<'_>, Outlet<'_>),
) -> Result<Report> {
    // A view would bring it to the host.
    let search = Search { route: search.has_filters().then_some(Route::Whole), ..search };
    Ok(harvested_whole((corpus, queries, search), (consumer, Delivery::Through(outlet)), |_| {
        Ok(())
    })?
    .1)
}
