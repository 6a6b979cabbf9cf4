//! Where the threads and devices of one radius search leave what they find.
//!
//! Work that may fail and be done again gets a harvest of its own, which joins its parent's only if
//! that work succeeds. So no pair is counted twice.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock, PoisonError};

use super::consumer::Consumer;
use super::crop::{Crop, Parcel};
use super::error::{Error, ErrorKind, Result};
use super::forest::Forest;
use crate::system::lock;

/// What a query is taken to have, until so many have been heard of.
const USUAL_MATCHES: usize = 32;
const TELLING_QUERIES: u64 = 64;

/// The matches that have been found, and the queries that are done with a shard.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tally {
    pub matches: u64,
    pub queries: u64,
}

/// Says when a search is to stop, by its tally.
pub(crate) struct Quota<'a> {
    pub is_passed: &'a (dyn Fn(Tally) -> bool + Sync),
    /// The tally at which it did.
    pub passed: OnceLock<Tally>,
}

pub(crate) struct Harvest<'a> {
    pub consumer: Consumer<'a>,
    points: usize,
    quota: &'a Quota<'a>,
    parent: Option<&'a Harvest<'a>>,
    crop: Mutex<Crop>,
    forest: OnceLock<Forest>,
    matches: AtomicU64,
    queries: AtomicU64,
    /// What a query is expected to have, by those that had too many matches to be settled.
    foretold: AtomicU64,
}

impl<'a> Harvest<'a> {
    pub fn new(consumer: Consumer<'a>, points: usize, quota: &'a Quota<'a>) -> Self {
        let (crop, forest, matches, queries, foretold) = Default::default();
        Self { consumer, points, quota, parent: None, crop, forest, matches, queries, foretold }
    }

    /// One for a part of the work, among so many points.
    pub fn child(&'a self, points: usize) -> Self {
        Self { parent: Some(self), ..Self::new(self.consumer, points, self.quota) }
    }

    pub fn points(&self) -> usize {
        self.points
    }

    fn own_tally(&self) -> Tally {
        Tally { matches: self.matches.load(Relaxed), queries: self.queries.load(Relaxed) }
    }

    pub fn tally(&self) -> Tally {
        let (own, before) = (self.own_tally(), self.parent.map(Self::tally).unwrap_or_default());
        Tally { matches: own.matches + before.matches, queries: own.queries + before.queries }
    }

    /// Call it before the matches take any room. Past the quota it cancels the search, so that no
    /// lower layer tries another way.
    pub fn note(&self, more: Tally) -> Result<()> {
        self.matches.fetch_add(more.matches, Relaxed);
        self.queries.fetch_add(more.queries, Relaxed);
        self.check_with(Tally::default())
    }

    /// The same for matches that will be found again, which it does not record.
    pub fn check_with(&self, more: Tally) -> Result<()> {
        let Tally { matches, queries } = self.tally();
        let tally = Tally { matches: matches + more.matches, queries: queries + more.queries };
        if !(self.quota.is_passed)(tally) {
            return Ok(());
        }
        let _ = self.quota.passed.set(tally);
        Err(Error::new(ErrorKind::Cancelled, "the search has too many matches"))
    }

    fn root(&self) -> &Self {
        self.parent.map_or(self, Self::root)
    }

    pub fn foretell(&self, matches: usize) {
        self.root().foretold.fetch_max(matches as u64, Relaxed);
    }

    /// Whether enough is known to say how many matches the other queries will have.
    pub fn is_telling(&self) -> bool {
        self.tally().queries >= TELLING_QUERIES || self.root().foretold.load(Relaxed) > 0
    }

    /// What the estimates take for k.
    pub fn usual_matches(&self) -> usize {
        let Tally { matches, queries } = self.tally();
        let seen = if queries >= TELLING_QUERIES {
            (matches / queries) as usize + 1
        } else {
            USUAL_MATCHES
        };
        seen.max(self.root().foretold.load(Relaxed) as usize)
    }

    pub fn add_parcel(&self, parcel: Parcel) {
        if !parcel.parts.is_empty() {
            lock(&self.crop).parcels.push(parcel);
        }
    }

    pub fn add_bins(&self, bins: &[u64]) {
        lock(&self.crop).add_bins(bins);
    }

    pub fn forest(&self) -> Result<&Forest> {
        if let Some(forest) = self.forest.get() {
            return Ok(forest);
        }
        let new = Forest::of_parents(0..self.points as u32)?;
        Ok(self.forest.get_or_init(|| new))
    }

    pub fn add_forest(&self, forest: Forest) {
        if let (Err(forest), Some(own)) = (self.forest.set(forest), self.forest.get()) {
            own.add(&forest, |point| point);
        }
    }

    pub fn into_crop(self) -> Crop {
        self.crop.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    /// Gives its parent all that it has.
    pub fn join_parent(mut self) -> Result<()> {
        let (parent, tally) = (self.parent.expect("it is a child"), self.own_tally());
        if let Some(forest) = self.forest.take() {
            parent.add_forest(forest);
        }
        let (Crop { parcels, bins }, mut crop) = (self.into_crop(), lock(&parent.crop));
        crop.parcels.extend(parcels);
        crop.add_bins(&bins);
        parent.note(tally)
    }

    /// The same for the harvest of a view, whose queries and points have these indices in the parent's.
    pub fn join_renumbered(mut self, queries: &[u32], points: &[u32]) -> Result<()> {
        if let (Some(forest), Some(parent)) = (self.forest.take(), self.parent) {
            parent.forest()?.add(&forest, |point| points[point as usize]);
        }
        for Parcel { parts, indices, .. } in &mut lock(&self.crop).parcels {
            parts.iter_mut().for_each(|[query, _]| *query = queries[*query as usize]);
            indices.iter_mut().for_each(|index| *index = points[*index as usize]);
        }
        self.join_parent()
    }
}
