//! Sorts a filtered search into groups: queries that may all find the same points.

use std::ops::Range;

use crate::model::{Labels, Search};

const NO_GROUP: u32 = u32::MAX;

/// Labels below this are their own place in a table, and need no search.
const SMALL_LABELS: u32 = 1 << 16;

/// Both lists ascend, so that ties still go to the lower index.
#[derive(Default)]
pub(super) struct Group {
    pub points: Vec<u32>,
    /// Rows of the queries at hand.
    pub queries: Vec<u32>,
}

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
    fn group_of(&mut self, label: u32) -> Option<&mut u32> {
        let place = match &self.large {
            Some(distinct) => distinct.binary_search(&label).ok()?,
            None => label as usize,
        };
        self.groups.get_mut(place)
    }
}

/// A group for each cloud that has queries, or with `same_label` for each label within it.
pub(super) fn groups_of(search: &Search<'_>, queries: usize) -> Vec<Group> {
    let own_label = |row: u32| {
        let labels = search.same_label;
        labels.map_or(0, |labels| labels.queries[search.query_index(row as usize)])
    };
    let mut by_label = GroupByLabel::new((0..queries as u32).map(own_label));
    let mut groups = Vec::new();
    for (cloud, ends) in search.query_starts(queries).windows(2).enumerate() {
        let first = groups.len();
        for row in ends[0]..ends[1] {
            let group = by_label.group_of(own_label(row)).expect("it has the queries' labels");
            if *group == NO_GROUP || (*group as usize) < first {
                *group = groups.len() as u32;
                groups.push(Group::default());
            }
            groups[*group as usize].queries.push(row);
        }
        if groups.len() == first {
            continue;
        }
        let labels = search.same_label.map(|Labels { points, .. }| points);
        for_each_allowed(search.mask, search.point_clouds.rows(cloud), |point| {
            let group = by_label.group_of(labels.map_or(0, |labels| labels[point]));
            let group = group.map(|group| *group as usize).filter(|&group| group >= first);
            if let Some(group) = group.and_then(|group| groups.get_mut(group)) {
                group.points.push(point as u32);
            }
        });
    }
    groups
}

/// Reads the mask eight entries at a time, since most of a selective one is false.
#[inline]
fn for_each_allowed(mask: Option<&[bool]>, rows: Range<usize>, mut take: impl FnMut(usize)) {
    let Some(mask) = mask else { return rows.for_each(take) };
    let (eights, rest) = bytemuck::cast_slice::<_, u8>(&mask[rows.clone()]).as_chunks::<8>();
    for (nth, &eight) in eights.iter().enumerate() {
        let mut bits = u64::from_le_bytes(eight);
        while bits != 0 {
            take(rows.start + 8 * nth + bits.trailing_zeros() as usize / 8);
            bits &= bits - 1;
        }
    }
    (rows.end - rest.len()..rows.end).filter(|&row| mask[row]).for_each(take);
}

/// The values at these rows.
pub(super) fn picked<T: Copy>(values: &[T], rows: &[u32]) -> Vec<T> {
    rows.iter().map(|&row| values[row as usize]).collect()
}
