//! Which boxes hold a point that a search's filters allow, so that a walk can skip the others.

use std::sync::OnceLock;

use super::build::Tree;
use crate::host::all_pairs::lanes_where;
use crate::host::task::Task;
use crate::model::{LabelRule, NO_ROW, TOGETHER};

/// A walk that has looked at this share of a cloud's points would have paid for a pass over them.
const SHARE_THAT_PAYS: u64 = 8;

/// The least and the greatest label of the points under each child that pass the mask. With no
/// such point, the least is above the greatest. Without labels, every label is 0.
#[derive(Clone, Copy)]
struct Extents {
    least: [u32; TOGETHER],
    greatest: [u32; TOGETHER],
}

/// The extents of every node of one tree, level by level.
pub(super) struct Allowed {
    levels: Vec<Vec<Extents>>,
    rule: Option<LabelRule>,
}

/// Those of each cloud's tree. They are made when a walk first needs them.
pub(super) struct AllowedByCloud(Vec<OnceLock<Allowed>>);

impl AllowedByCloud {
    pub fn new(task: &Task<'_>, trees: &[Tree]) -> Self {
        let count = if task.search.has_filters() { trees.len() } else { 0 };
        Self(std::iter::repeat_with(OnceLock::new).take(count).collect())
    }

    /// For a walk that has looked at so many points so far.
    #[inline]
    pub fn get(&self, task: &Task<'_>, tree: &Tree, cloud: usize, pairs: u64) -> Option<&Allowed> {
        let cell = self.0.get(cloud)?;
        match pairs * SHARE_THAT_PAYS > tree.rows.len() as u64 {
            true => Some(cell.get_or_init(|| Allowed::new(task, tree))),
            false => cell.get(),
        }
    }
}

impl Extents {
    const EMPTY: Self = Self { least: [u32::MAX; TOGETHER], greatest: [0; TOGETHER] };

    fn above(children: impl ExactSizeIterator<Item = Self>) -> Vec<Self> {
        let mut parents = vec![Self::EMPTY; children.len().div_ceil(TOGETHER)];
        for (nth, Self { least, greatest }) in children.enumerate() {
            let (parent, lane) = (&mut parents[nth / TOGETHER], nth % TOGETHER);
            parent.least[lane] = least.into_iter().fold(u32::MAX, u32::min);
            parent.greatest[lane] = greatest.into_iter().fold(0, u32::max);
        }
        parents
    }
}

impl Allowed {
    fn new(Task { search, offset, .. }: &Task<'_>, tree: &Tree) -> Self {
        let labels = search.first_labels();
        let of_leaf = |rows: &[u32; TOGETHER]| {
            let mut extents = Extents::EMPTY;
            for (lane, &row) in rows.iter().enumerate().filter(|&(_, &row)| row != NO_ROW) {
                let point = offset + row as usize;
                let label = labels.map_or(0, |labels| labels.points[point]);
                let passes = u32::from(search.mask.is_none_or(|mask| mask[point])).wrapping_neg();
                (extents.least[lane], extents.greatest[lane]) = (label | !passes, label & passes);
            }
            extents
        };
        let mut levels = vec![Extents::above(tree.rows.as_chunks().0.iter().map(of_leaf))];
        while levels.len() < tree.levels.len() {
            levels.push(Extents::above(levels[levels.len() - 1].iter().copied()));
        }
        Self { levels, rule: search.scanned_labels() }
    }

    pub fn label_of(task: &Task<'_>, row: u32) -> u32 {
        let labels = task.search.first_labels();
        labels.map_or(0, |labels| labels.queries[task.search.query_index(row as usize)])
    }

    /// A bit for each child that may hold a point for a query with this label.
    #[inline(always)]
    pub fn children(&self, level: usize, node: usize, label: u32) -> u32 {
        let Extents { least, greatest } = &self.levels[level][node];
        let wants_others = self.rule == Some(LabelRule::Other);
        lanes_where(|lane| {
            let has_own = (least[lane] <= label) & (label <= greatest[lane]);
            let has_others = (least[lane] < label) | (label < greatest[lane]);
            if wants_others { has_others } else { has_own }
        })
    }
}
