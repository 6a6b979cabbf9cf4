//! Clusters by density: a count finds the cores, unions join them, and the other points take the nearest.

use super::corpus::Corpus;
use super::found::Delivery;
use super::nearest::nearest;
use super::within::{count, harvested_whole};
use crate::index::Rows;
use crate::model::{Consumer, Harvest, NO_MATCH, QueryIndices, Report, Result, Search, zeroed_vec};

/// The queries are all the points, and each leaves out its own. A point that is hidden as a query is masked too.
pub(crate) fn clusters(
    corpus: &Corpus,
    points: &Rows<'_>,
    search: Search<'_>,
    min_points: usize,
) -> Result<(Vec<usize>, Report)> {
    let (size, others) = (points.rows(), min_points - 1);
    let counted =
        (others > 0).then(|| count(corpus, points, search, others.min(size) as u32)).transpose()?;
    let count_of = |row: usize| counted.as_ref().map_or(0, |(counts, _)| counts[row]);
    let mut are_cores = zeroed_vec(size)?;
    for (row, is_core) in are_cores.iter_mut().enumerate() {
        *is_core = count_of(row) >= others && !search.radius_of(row).is_nan();
    }

    let (mask, mut radii) = (Some(&are_cores[..]).filter(|own| own.contains(&false)), Vec::new());
    if mask.is_some() {
        radii = zeroed_vec(size)?;
        for (row, radius) in radii.iter_mut().enumerate() {
            *radius = if are_cores[row] { search.radius_of(row) } else { f64::NAN };
        }
    }
    let among_cores = Search {
        mask,
        radii: mask.map(|_| &radii[..]).or(search.radii),
        takes_later: true,
        ..search
    };
    let name = |harvest: Harvest<'_>| {
        let (forest, mut labels) = (harvest.forest()?, zeroed_vec(size)?);
        for ((label, &is_core), row) in labels.iter_mut().zip(&are_cores).zip(0..) {
            *label = if is_core { forest.root_of(row) as usize } else { NO_MATCH };
        }
        Ok(labels)
    };
    let (mut labels, mut report) = harvested_whole(
        (corpus, points, among_cores),
        (Consumer::Unions, Delivery::WithQueries),
        name,
    )?;
    counted.iter().for_each(|(_, own)| report.merge(own));

    let borders = Vec::from_iter(
        (0..size as u32).filter(|&row| !are_cores[row as usize] && count_of(row as usize) > 0),
    );
    if !borders.is_empty() && are_cores.contains(&true) {
        let indices = QueryIndices::Listed(&borders);
        let to_cores =
            Search { k: 1, mask, indices, skips_self: false, is_mutual: false, ..search };
        let found = nearest(corpus, points.select(&borders)?, to_cores, Delivery::WithQueries)?;
        report.merge(&found.report);
        for (&row, &core) in borders.iter().zip(&found.held.into_host()?.indices) {
            labels[row as usize] = labels.get(core).copied().unwrap_or(NO_MATCH);
        }
    }
    Ok((labels, report))
}
