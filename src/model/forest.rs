//! Clusters that many threads join at once, as `cl/within/forest.cl` does.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::error::{Error, Result};

/// Each point's parent has a lower index, or is the point itself. So a cluster's root is its lowest
/// point, in whatever order the clusters were joined.
pub(crate) struct Forest(Vec<AtomicU32>);

impl Forest {
    pub fn of_parents(parents: impl ExactSizeIterator<Item = u32>) -> Result<Self> {
        let (count, mut own) = (parents.len(), Vec::new());
        own.try_reserve_exact(count).map_err(|_| {
            Error::out_of_memory(format!("the host has no room for the clusters of {count} points"))
        })?;
        own.extend(parents.map(AtomicU32::new));
        Ok(Self(own))
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// It halves the path as it goes. Whatever another thread has written meanwhile is an ancestor too.
    #[inline]
    pub fn root_of(&self, mut point: u32) -> u32 {
        let mut parent = self.0[point as usize].load(Relaxed);
        loop {
            let above = self.0[parent as usize].load(Relaxed);
            if above == parent {
                return parent;
            }
            self.0[point as usize].store(above, Relaxed);
            (point, parent) = (parent, above);
        }
    }

    /// Joins a cluster, given by any of its points, with that of another point. It gives a point that
    /// was lately the root of both.
    #[inline]
    pub fn unite(&self, mut own: u32, other: u32) -> u32 {
        let mut other = self.root_of(other);
        while own != other {
            let (low, high) = (own.min(other), own.max(other));
            let Err(parent) = self.0[high as usize].compare_exchange(high, low, Relaxed, Relaxed)
            else {
                return low;
            };
            (own, other) = (self.root_of(parent), self.root_of(low));
        }
        own
    }

    /// Joins what another forest has joined, whose points have these indices here.
    pub fn add(&self, other: &Self, index_of: impl Fn(u32) -> u32) {
        for point in 0..other.len() as u32 {
            self.unite(index_of(other.root_of(point)), index_of(point));
        }
    }
}
