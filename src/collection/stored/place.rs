//! A collection's file, and the files beside it whose names follow from its own.

use std::ffi::OsString;
use std::fs::{File, Metadata};
use std::io::{self, ErrorKind as IoKind};
use std::path::{Path, PathBuf};

use super::log::{End, Records};
use super::tally::Fingerprint;
use crate::model::{Error, ErrorKind, Result};
use crate::system::replace::replaceable;
use crate::system::{LockFile, Term, disk};

pub(in crate::collection) struct Place {
    /// In its one spelling, so that all links to the file share its log and its lock.
    pub file: PathBuf,
}

/// What a place holds at one moment.
pub(in crate::collection) struct Found {
    pub file: File,
    pub records: Option<Records>,
    pub version: Version,
}

/// Tells what a place holds from all that it may hold later.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::collection) struct Version {
    pub(super) file: Fingerprint,
    /// `None` if no record follows the file.
    pub(super) log: Option<End>,
}

/// A path that cannot be a collection's is the caller's mistake, and all else is the system's refusal.
pub(super) fn refusal(error: io::Error) -> Error {
    match error.kind() {
        IoKind::InvalidInput => Error::invalid(error.to_string()),
        _ => Error::io(error),
    }
}

/// A name that is too long is that of no file either.
fn is_missing(error: &io::Error) -> bool {
    matches!(error.kind(), IoKind::NotFound | IoKind::InvalidFilename)
}

fn open_regular(path: &Path) -> io::Result<File> {
    // Opening a pipe would wait for its writer.
    match path.metadata()?.is_file() {
        true => File::open(path),
        false => Err(io::Error::new(IoKind::InvalidInput, "this is not a regular file")),
    }
}

impl Place {
    pub fn to_read(path: &Path) -> Self {
        // A file that has only a name such as `/dev/fd/3` has no other spelling.
        Self { file: path.canonicalize().unwrap_or_else(|_| path.to_owned()) }
    }

    /// The file need not exist.
    pub fn to_write(path: &Path) -> Result<Self> {
        Ok(Self { file: replaceable(path).map_err(refusal)?.0 })
    }

    pub(super) fn log(&self) -> PathBuf {
        let mut name = self.file.clone().into_os_string();
        name.push("-wal");
        name.into()
    }

    /// These files come and go, so their names are ones that no user's file has.
    fn temporary(&self, purpose: &str) -> PathBuf {
        let mut name = OsString::from(format!(".clknn-{purpose}-"));
        name.push(self.file.file_name().unwrap_or_default());
        self.file.with_file_name(name)
    }

    /// If there is none, the file has every change that has been made so far.
    pub fn has_log(&self) -> bool {
        // Once anybody has asked for a file's metadata, Linux stamps its next write with a new time, and
        // the sync after that takes a third longer. This call asks only whether the name is a link.
        !self.log().read_link().is_err_and(|error| is_missing(&error))
    }

    /// Where the one writer makes a new file or a new log, before that takes its name.
    pub(super) fn draft(&self) -> PathBuf {
        self.temporary("draft")
    }

    /// `None` if the file is missing.
    pub(super) fn metadata(&self) -> Result<Option<Metadata>> {
        Ok(replaceable(&self.file).map_err(refusal)?.1)
    }

    /// `None` if the file is missing.
    pub(super) fn fingerprint(&self) -> Result<Option<Fingerprint>> {
        match open_regular(&self.file) {
            Err(error) if is_missing(&error) => Ok(None),
            file => file.and_then(|file| Fingerprint::of(&file)).map(Some).map_err(Error::io),
        }
    }

    pub(super) fn lock_to_write(&self) -> Result<LockFile> {
        let lock =
            LockFile::take(&self.temporary("lock"), Term::Lasting, self.metadata()?.as_ref());
        lock.map_err(Error::io)?.ok_or_else(|| {
            let message =
                "another writer has the collection open; close that, or open it read-only";
            Error::new(ErrorKind::Locked, message)
        })
    }

    /// `None` where there can be no lock, and so no collection that is open for writing.
    pub(super) fn lock_to_save(&self) -> Result<Option<LockFile>> {
        match LockFile::take(&self.temporary("lock"), Term::Brief, self.metadata()?.as_ref()) {
            Err(error) if matches!(error.kind(), IoKind::Unsupported | IoKind::InvalidFilename) => {
                Ok(None)
            }
            lock => lock.map_err(Error::io)?.map(Some).ok_or_else(|| {
                let message = "the file is open for writing, and has each change of its \
                    collection already; close that collection, or save to another path";
                Error::new(ErrorKind::Locked, message)
            }),
        }
    }

    /// It needs no lock. A writer replaces the file before it removes the log, and this opens them the
    /// other way round. So the log either follows the file, or the file has all of its changes.
    pub fn find(&self) -> Result<Found> {
        let log = match open_regular(&self.log()) {
            Err(error) if is_missing(&error) => Ok(None),
            log => log.map(Some).map_err(|error| refusal(error).within("its log")),
        };
        let file = open_regular(&self.file).map_err(refusal)?;
        let fingerprint = Fingerprint::of(&file).map_err(Error::io)?;
        let records = log?.map_or(Ok(None), |log| Records::read(&log, fingerprint))?;
        let version = Version { file: fingerprint, log: records.as_ref().map(|all| all.end) };
        Ok(Found { file, records, version })
    }

    /// Removes a log that no longer counts, since it would count again beside a file with the bytes of
    /// the one that it follows. The caller has the lock.
    pub(super) fn discard_log(&self) -> io::Result<()> {
        if !self.has_log() {
            return Ok(());
        }
        // Until the new file's name is on the disk, a power cut may bring back the one that needs the log.
        disk::sync_name(&self.file)?;
        disk::remove(&self.log())?;
        disk::sync_name(&self.file)
    }
}
