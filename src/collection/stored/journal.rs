//! The one writer of a place. It logs changes, and folds the log into the file.

use std::fs::{self, File};
use std::io;
use std::sync::Arc;
use std::time::SystemTime;

use super::entry::NewEntry;
use super::log::Appender;
use super::place::{Place, Version};
use super::tally::Fingerprint;
use super::write::write;
use crate::collection::change::Change;
use crate::collection::schema::Schema;
use crate::collection::state::State;
use crate::model::{Error, ErrorKind, Result};
use crate::system::replace::Replacement;
use crate::system::{LockFile, disk};

/// A log is folded once it has grown by this part of the file's length. So the folds together write a
/// few times what the changes did, and a reader has little to replay beside the file.
const FILE_BYTES_PER_LOGGED: u64 = 2;

/// A fold's syncs are not worth it for less. The tests that fail each step in turn need few steps.
const LEAST_BYTES_TO_FOLD: u64 = if cfg!(test) { 4 << 10 } else { 4 << 20 };

/// The right to write to a place.
pub(in crate::collection) struct Claim {
    pub place: Place,
    lock: LockFile,
}

pub(in crate::collection) struct Journal {
    /// `None` until a change follows the file. It is closed before the lock is let go.
    log: Option<Appender>,
    claim: Claim,
    schema: Schema,
    file: Fingerprint,
    /// The file's length and its time of change, when it was last found to be this one.
    stamp: Option<(u64, SystemTime)>,
    /// The log's length when a fold last failed, or 0.
    failed_at: u64,
}

impl Claim {
    pub fn take(place: Place) -> Result<Self> {
        let lock = place.lock_to_write()?;
        // A writer that was killed may have left one.
        match fs::remove_file(place.draft()) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(Error::io(error)),
            _ => Ok(Self { place, lock }),
        }
    }

    /// Makes the file of an empty collection.
    pub fn create(&self, schema: Schema) -> Result<()> {
        // The log of an earlier empty file would count beside this one, even if it is gone already but
        // a power cut brings it back.
        let place = &self.place;
        place.discard_log().and_then(|()| disk::sync_name(&place.file)).map_err(Error::io)?;
        self.replace_file(None, schema, &State::default()).map(drop)
    }

    fn replace_file(
        &self,
        old: Option<Fingerprint>,
        schema: Schema,
        state: &State,
    ) -> Result<Fingerprint> {
        let (place, model) = (&self.place, self.place.metadata()?);
        let (new, file) = Replacement::begin_as(&place.draft(), &place.file, model.as_ref())
            .map_err(Error::io)?;
        let fingerprint = write(&mut disk::Writer(&file), schema, state, &mut |_| {
            std::ops::ControlFlow::Continue(())
        })?;
        disk::sync(&file).map_err(Error::io)?;
        self.check(old)?;
        new.commit().map(|()| fingerprint).map_err(Error::io)
    }

    /// Once the lock's file is gone, the path may be another writer's. A file other than `own` has been
    /// put there by a program that takes no lock, and no log of this writer's would count beside it.
    fn check(&self, own: Option<Fingerprint>) -> Result<()> {
        (self.is_held()? && self.place.fingerprint()? == own).then_some(()).ok_or_else(disturbed)
    }

    fn is_held(&self) -> Result<bool> {
        self.lock.is_held().map_err(Error::io)
    }
}

fn disturbed() -> Error {
    let message = "the collection's files were replaced, moved or deleted while it was open; \
        save it to another path to keep its rows";
    Error::new(ErrorKind::Io, message)
}

impl Journal {
    /// `version` is what was found there under the claim. That may not have reached the disk yet, and
    /// must before a change builds on it.
    pub fn new(claim: Claim, schema: Schema, version: Version) -> Result<Self> {
        let (place, to_write) = (&claim.place, File::options().write(true).clone());
        let resume = || {
            disk::sync(&to_write.open(&place.file)?)?;
            disk::sync_name(&place.file)?;
            version.log.map(|end| Appender::resume(to_write.open(place.log())?, end)).transpose()
        };
        Ok(Self {
            log: resume().map_err(Error::io)?,
            claim,
            schema,
            file: version.file,
            stamp: None,
            failed_at: 0,
        })
    }

    pub fn place(&self) -> &Place {
        &self.claim.place
    }

    pub fn version(&self) -> Version {
        let log = self.log.as_ref().filter(|log| log.has_records());
        Version { file: self.file, log: log.map(|log| log.end) }
    }

    /// Returns once the changes are on the disk, as one record.
    pub fn append(&mut self, changes: &[Arc<Change>]) -> Result<()> {
        let changes = changes.iter().filter(|change| !change.is_nothing());
        let entries = Vec::from_iter(changes.map(|change| NewEntry::of(change, self.schema)));
        if entries.is_empty() {
            return Ok(());
        }
        self.naming_the_file(|journal| {
            journal.check_files()?;
            let log = journal.log.take().map_or_else(|| journal.start_log(), Ok)?;
            let length = entries.iter().map(|entry| entry.bytes() as u64).sum();
            let log = journal.log.insert(log);
            log.append(length, |put| entries.iter().try_for_each(|entry| entry.write(put)))
                .map_err(Error::io)
        })
    }

    /// Every change pays for this, so it reads the file only if that looks different.
    fn check_files(&mut self) -> Result<()> {
        let found = self.place().file.metadata().ok();
        let stamp = found.and_then(|found| Some((found.len(), found.modified().ok()?)));
        if stamp.is_none() || stamp != self.stamp || !self.claim.is_held()? {
            self.claim.check(Some(self.file))?;
            self.stamp = stamp;
        }
        (self.log.is_none() || self.place().has_log()).then_some(()).ok_or_else(disturbed)
    }

    fn start_log(&self) -> Result<Appender> {
        let (place, model) = (self.place(), self.place().metadata()?);
        let start = || {
            // This log takes the place of one that an older file needs.
            disk::sync_name(&place.file)?;
            let (new, file) = Replacement::begin_as(&place.draft(), &place.log(), model.as_ref())?;
            let log = Appender::start(file, self.file)?;
            new.commit()?;
            disk::sync_name(&place.file).map(|()| log)
        };
        start().map_err(Error::io)
    }

    fn logged_bytes(&self) -> u64 {
        self.version().log.map_or(0, |end| end.offset)
    }

    pub fn is_due_to_fold(&self) -> bool {
        let enough = LEAST_BYTES_TO_FOLD.max(self.file.length / FILE_BYTES_PER_LOGGED);
        self.logged_bytes() >= self.failed_at + enough
    }

    /// Leaves the file alone at the place, holding `state`, which is that of the last record. An error
    /// loses nothing.
    pub fn fold(&mut self, state: &State) -> Result<()> {
        self.failed_at = self.logged_bytes();
        self.naming_the_file(|journal| {
            journal.claim.check(Some(journal.file))?;
            if journal.logged_bytes() > 0 {
                journal.file =
                    journal.claim.replace_file(Some(journal.file), journal.schema, state)?;
            }
            (journal.log, journal.failed_at) = (None, 0);
            journal.place().discard_log().map_err(Error::io)
        })
    }

    fn naming_the_file(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        work(self).map_err(|error| error.within(self.place().file.display()))
    }
}
