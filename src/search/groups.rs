//! Sorts a filtered search into groups: queries that may all find the same points.

use std::borrow::Cow;
use std::ops::Range;

use crate::model::{Clouds, Labels, Search, Sorted};

const NO_GROUP: u32 = u32::MAX;

/// Labels below this are their own place in a table, and need no search.
const SMALL_LABELS: u32 = 1 << 16;

/// Rows in the order of their groups, and a cloud for each group.
pub(super) type Groups = (Vec<u32>, Clouds);

/// The group of each label that the queries of one cloud have.
struct GroupByLabel {
    /// The queries' labels in order, unless they are all small.
    large: Option<Vec<u32>>,
    groups: Vec<u32>,
}

impl GroupByLabel {
    fn new(labels: impl Iterator<Item = u32> + Clone) -> Self {
        let greatest = labels.clone().max().unwrap_or(0);
        let large = (greatest >= SMALL_LABELS).then(|| {
            let mut distinct = Vec::from_iter(labels);
            distinct.sort_unstable();
            distinct.dedup();
            distinct
        });
        let places = large.as_ref().map_or(greatest as usize + 1, Vec::len);
        Self { large, groups: vec![NO_GROUP; places] }
    }

    #[inline]
    fn place_of(&self, label: u32) -> Option<usize> {
        match &self.large {
            Some(distinct) => distinct.binary_search(&label).ok(),
            None => Some(label as usize),
        }
    }

    /// Its number among these groups, if it has one of them.
    #[inline]
    fn group_of(&self, label: u32, groups: &Range<usize>) -> Option<usize> {
        let group = *self.groups.get(self.place_of(label)?)? as usize;
        groups.contains(&group).then(|| group - groups.start)
    }
}

/// The points and then the queries at hand. There is a group for each cloud that has queries, or
/// with `same_label` for each label within it.
pub(super) fn groups_of(search: &Search<'_>, queries: usize) -> [Groups; 2] {
    if let Some(rows) = search.only {
        let passes = |&row: &u32| search.mask.is_none_or(|mask| mask[row as usize]);
        let of_points = one_group(rows.iter().copied().filter(passes).collect());
        let of_queries = all_in_first(queries, of_points.1.count());
        return [of_points, of_queries];
    }
    let own_label =
        |row: usize| search.same_label.map_or(0, |labels| labels.queries[search.query_index(row)]);
    let point_labels = search.same_label.map(|Labels { points, .. }| points);
    let mut by_label = GroupByLabel::new((0..queries).map(own_label));
    let [mut of_points, mut of_queries] = [Sorted::default(), Sorted::default()];
    for (cloud, ends) in search.query_starts(queries).windows(2).enumerate() {
        let own = ends[0] as usize..ends[1] as usize;
        let mut groups = of_queries.sizes.len()..of_queries.sizes.len();
        for label in own.clone().map(own_label) {
            if by_label.group_of(label, &groups).is_none() {
                let place = by_label.place_of(label).expect("it has the queries' labels");
                by_label.groups[place] = groups.end as u32;
                groups.end += 1;
            }
        }
        if groups.is_empty() {
            continue;
        }
        let group_of = |label| by_label.group_of(label, &groups);
        of_queries.append(own, None, groups.len(), |row| group_of(own_label(row)));
        of_points.append(search.point_clouds.rows(cloud), search.mask, groups.len(), |row| {
            group_of(point_labels.map_or(0, |labels| labels[row]))
        });
    }
    // An index needs a point, even if no query may have one.
    if of_points.rows.is_empty() {
        of_points.rows.push(0);
        of_points.sizes.push(1);
        of_queries.sizes.push(0);
    }
    [of_points, of_queries].map(Sorted::into_batch)
}

/// An index needs a point, so if there are no rows, a second group has one.
pub(super) fn one_group(rows: Vec<u32>) -> Groups {
    match rows.len() {
        0 => (vec![0], Clouds::of_sizes([0, 1])),
        count => (rows, Clouds::single(count)),
    }
}

/// So many rows, all in the first of so many groups.
pub(super) fn all_in_first(rows: usize, groups: usize) -> Groups {
    let sizes = (0..groups).map(|group| if group == 0 { rows } else { 0 });
    ((0..rows as u32).collect(), Clouds::of_sizes(sizes))
}

/// The rows that the filters allow, where that is the same for all these queries.
pub(super) fn allowed_rows<'a>(search: &Search<'a>, queries: usize) -> Cow<'a, [u32]> {
    if let (Some(rows), None) = (search.only, search.mask) {
        return rows.into();
    }
    let [(mut rows, clouds), _] = groups_of(search, queries);
    rows.truncate(clouds.rows(0).end);
    rows.into()
}

/// A group for each of the ascending labels, and a last one for the rows with none of them.
pub(super) fn groups_by_label(
    distinct: &[u32],
    rows: usize,
    label_of: impl Fn(usize) -> u32 + Sync,
) -> Groups {
    // Labels that count from 0 are their own place.
    Sorted::by(rows, distinct.len() + 1, |row| match label_of(row) {
        label if distinct.get(label as usize) == Some(&label) => label as usize,
        label => distinct.binary_search(&label).unwrap_or(distinct.len()),
    })
}

/// The values at these rows.
pub(super) fn picked<T: Copy>(values: &[T], rows: &[u32]) -> Vec<T> {
    rows.iter().map(|&row| values[row as usize]).collect()
}
