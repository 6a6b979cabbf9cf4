//! `exact` for a batch whose clouds are too small to fill a vector. The lanes are pairs of any clouds.

use super::pairs::Pair;
use super::summing::Summing;
use super::task::{Assignment, Outcome};
use crate::model::{Best, Entry, Result};
use crate::system::parallel;

/// About the products that a thread takes on at a time.
const SHARE_PRODUCTS: usize = 1 << 18;

pub(super) fn search(assignment: &Assignment<'_>) -> Result<Outcome> {
    let Assignment { task, rows, threads, .. } = assignment;
    let vouches = |rows| Summing::serves(task.search.space.metric, rows);
    if !(vouches(task.points) && vouches(task.queries)) {
        task.search.checked()?;
    }
    let products = task.search.point_clouds.largest() * (task.points.columns() + 64);
    let length = (SHARE_PRODUCTS / products).min(rows.len().div_ceil(*threads)).max(1);
    let shares = rows.chunks(length).collect();
    Outcome::join(parallel::map_on(*threads, shares, |rows| search_share(assignment, rows)))
}

fn search_share(
    Assignment { task, results, .. }: &Assignment<'_>,
    rows: &[u32],
) -> Result<Outcome> {
    let search = &task.search;
    let clouds =
        Vec::from_iter(task.clouds(rows).map(|(cloud, rows)| (task.points_of(cloud), rows)));
    let each_query =
        || clouds.iter().flat_map(|(points, rows)| rows.iter().map(|&row| (row, points.clone())));
    let mut pairs = Vec::with_capacity(rows.len() * search.point_clouds.largest());
    for (row, points) in each_query() {
        pairs.extend(points.map(|point| Pair { query: row as usize, point, note: () }));
    }
    let mut distances = Vec::with_capacity(pairs.len());
    task.measurer().each(&pairs, |_, distance| distances.push(distance));
    if !distances.iter().all(|distance| distance.is_finite()) {
        search.checked()?;
    }

    let (mut best, mut distances) = (Best::new(search.k, search.radius), distances.into_iter());
    for (row, points) in each_query() {
        best.reset(search.radius);
        for (point, distance) in
            points.zip(&mut distances).filter(|&(point, _)| task.admits(row, point))
        {
            best.offer(Entry::new(distance, point));
        }
        results.set(row as usize, best.sorted());
    }
    search.progress.advance(rows.len(), task.points.rows())?;
    Ok(Outcome { scored: pairs.len() as u64, ..Outcome::default() })
}
