//! The filters that a corpus has met before, each with the view that it may earn by coming again.
//!
//! No thread waits for another here, since in a forked child that would be for ever.

use std::sync::{Arc, OnceLock, RwLock};

use crate::compute::Resident;
use crate::index::View;
use crate::model::{Group, Search};
use crate::plan::ledger::Account;

/// What tells a filter from the others.
#[derive(Clone, Copy)]
pub(super) enum Key<'a> {
    Group(Group),
    Labels(&'a [u32]),
    Rows(&'a [u32]),
    Mask(&'a [bool]),
}

#[derive(Default)]
pub(crate) struct Selection {
    /// Its labels, its rows or its mask. A group has none of them.
    pub words: Vec<u32>,
    mask: Vec<bool>,
    /// The labels again, if they came from the device.
    pub on_device: OnceLock<Resident>,
    /// For the standby, and for the devices.
    pub(super) sides: [Kept; 2],
}

#[derive(Default)]
pub(super) struct Kept {
    pub view: OnceLock<View>,
    pub account: Account,
}

/// It remembers one selection, so the views that it keeps are one copy of the points at most.
#[derive(Default)]
pub(crate) struct Latest(RwLock<Option<Arc<Selection>>>);

#[derive(Default)]
pub(crate) struct Selections {
    pub labels: Latest,
    /// That of fetching labels from the device.
    pub labels_account: Account,
    /// A mask or a list of rows.
    subset: Latest,
    groups: OnceLock<Box<[OnceLock<Arc<Selection>>]>>,
}

impl<'a> Key<'a> {
    /// A mask is part of it only where it is the sole filter, and is otherwise applied in the view.
    pub fn of(search: &Search<'a>) -> Option<Self> {
        let labels = search.same_label.map(|labels| Self::Labels(labels.points));
        let rows = search.only.map(Self::Rows);
        search.group.map(Self::Group).or(labels).or(rows).or(search.mask.map(Self::Mask))
    }

    /// What has to be compared to know it again.
    pub fn bytes(self) -> usize {
        match self {
            Self::Group(_) => 0,
            Self::Labels(words) | Self::Rows(words) => size_of_val(words),
            Self::Mask(mask) => mask.len(),
        }
    }
}

impl Selection {
    pub fn of_labels(words: Vec<u32>, on_device: Resident) -> Self {
        Self { words, on_device: on_device.into(), ..Self::default() }
    }
}

impl Latest {
    pub fn get(&self) -> Option<Arc<Selection>> {
        self.0.try_read().ok()?.clone()
    }

    /// Forgets the last one.
    pub fn replace(&self, new: Selection) -> Option<Arc<Selection>> {
        let new = Arc::new(new);
        let forgotten = self.0.try_write().ok()?.replace(new.clone());
        drop(forgotten);
        Some(new)
    }

    fn recall(&self, words: &[u32], mask: &[bool]) -> Option<Arc<Selection>> {
        let is_same = |known: &Arc<Selection>| {
            (std::ptr::eq(&known.words[..], words) || known.words == words) && known.mask == mask
        };
        let known = self.0.try_read().ok()?.clone().filter(is_same);
        known.or_else(|| {
            let (words, mask) = (copied(words)?, copied(mask)?);
            self.replace(Selection { words, mask, ..Selection::default() })
        })
    }
}

impl Selections {
    /// What is known of a filter. A new one takes the place of the last of its kind.
    pub(super) fn recall(&self, key: Key<'_>) -> Option<Arc<Selection>> {
        match key {
            Key::Labels(labels) => self.labels.recall(labels, &[]),
            Key::Rows(rows) => self.subset.recall(rows, &[]),
            Key::Mask(mask) => self.subset.recall(&[], mask),
            Key::Group(Group { number, count }) => {
                if self.groups.get().is_none() {
                    let _ = self.groups.set((0..count).map(|_| OnceLock::new()).collect());
                }
                let own = &self.groups.get()?[number];
                if own.get().is_none() {
                    let _ = own.set(Arc::default());
                }
                own.get().cloned()
            }
        }
    }
}

fn copied<T: Copy>(values: &[T]) -> Option<Vec<T>> {
    let mut copy = Vec::new();
    copy.try_reserve_exact(values.len()).ok()?;
    copy.extend_from_slice(values);
    Some(copy)
}
