//! Keeps a save from undoing another writer's work, or a later save of the same collection.

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use super::place::{Place, Version, refusal};
use super::tally::Fingerprint;
use crate::model::{Error, ErrorKind, Result};
use crate::system::replace::Replacement;
use crate::system::{BriefLock, LockFile, disk};

#[derive(Default)]
pub(in crate::collection) struct Saves(BriefLock<Known>);

#[derive(Default)]
struct Known {
    /// In the order in which they began. They do not wait for each other, since a progress callback or
    /// a signal's handler may start one from within another.
    under_way: Vec<Weak<Save>>,
    /// What each file held when the collection last read or wrote it.
    versions: HashMap<PathBuf, Version>,
}

struct Save {
    target: PathBuf,
    /// A slow save must not put its older rows over a later one's.
    is_overtaken: AtomicBool,
}

/// What a save does with a file that has changed since the collection last read or wrote it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::collection) enum IfChanged {
    Refuse,
    Overwrite,
}

impl Saves {
    pub fn remember(&self, place: &Place, version: Version) {
        self.0.with(|known| known.versions.insert(place.file.clone(), version));
    }

    /// `fill` must take the collection's state itself, so that it is no older than this call.
    pub fn replace(
        &self,
        path: &Path,
        if_changed: IfChanged,
        fill: impl FnOnce(File) -> Result<Fingerprint>,
    ) -> Result<()> {
        let place = Place::to_write(path)?;
        // A refusal should not wait until all is written.
        drop(self.admit(&place, if_changed)?);
        let (new, file) = Replacement::begin(&place.file).map_err(refusal)?;
        let save = Arc::new(Save { target: place.file.clone(), is_overtaken: false.into() });
        self.0.with(|Known { under_way, .. }| {
            under_way.retain(|each| each.strong_count() > 0);
            under_way.push(Arc::downgrade(&save));
        });
        let version = Version { file: fill(file)?, log: None };

        let _lock = self.admit(&place, if_changed)?;
        let commit = |Known { under_way, versions }: &mut Known| {
            if save.is_overtaken.load(Ordering::Relaxed) {
                return Ok(false);
            }
            new.commit()?;
            versions.insert(place.file.clone(), version);
            let all = under_way.iter().filter_map(Weak::upgrade);
            for earlier in all.take_while(|each| !Arc::ptr_eq(each, &save)) {
                earlier.is_overtaken.fetch_or(earlier.target == save.target, Ordering::Relaxed);
            }
            Ok(true)
        };
        let finish = |is_renamed| {
            disk::sync_name(&place.file)?;
            if is_renamed { place.discard_log() } else { Ok(()) }
        };
        self.0.with(commit).and_then(finish).map_err(Error::io)
    }

    /// Gives the lock under which the place stays one that this save may replace.
    fn admit(&self, place: &Place, if_changed: IfChanged) -> Result<Option<LockFile>> {
        let lock = place.lock_to_save()?;
        let known = self.0.with(|known| known.versions.get(&place.file).copied());
        let Some(known) = known.filter(|_| if_changed == IfChanged::Refuse) else {
            return Ok(lock);
        };
        match place.metadata()?.map(|_| place.find()) {
            None => Ok(lock),
            Some(Ok(found)) if found.version == known => Ok(lock),
            Some(Err(error)) if error.kind() != ErrorKind::InvalidInput => Err(error),
            Some(_) => Err(Error::new(
                ErrorKind::Conflict,
                "the file has changed since this collection loaded or saved it; load it again, or \
                 replace it with overwrite=True in Python or save_overwriting in Rust",
            )),
        }
    }
}
