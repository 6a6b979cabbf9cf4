//! The calls that write a collection down and bring it back.

use std::fs::File;
use std::io::Write;
use std::ops::ControlFlow;
use std::path::Path;

use super::current::Changes;
use super::handle::{Collection, unwatched};
use super::reading::{Keeping, read_found, state_of};
use super::room::reserved;
use super::stored::{Fingerprint, Header, IfChanged, Place, Reader, Saves, write};
use crate::api::Engine;
use crate::model::{Error, ErrorKind, Result};
use crate::system::disk;

impl Collection {
    /// Writes the rows of this moment to one file, whose name should end in `.clknn`.
    ///
    /// The file is on the disk when this returns. Whatever happens before then, the path has either
    /// the whole old file or the whole new one. Other threads may search and change meanwhile.
    ///
    /// # Errors
    /// [`Locked`](crate::ErrorKind::Locked) if the path is [open](Self::open) for writing.
    /// [`Conflict`](crate::ErrorKind::Conflict) if this collection has loaded or saved that file, and
    /// it has changed since. [`Io`](crate::ErrorKind::Io) if the system refuses.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.save_with_progress(path, unwatched)
    }

    /// Like [`save`](Self::save), and also replaces a file that another writer has changed.
    ///
    /// # Errors
    /// As `save`, but never `Conflict`.
    pub fn save_overwriting(&self, path: impl AsRef<Path>) -> Result<()> {
        self.save_watched(path.as_ref(), true, unwatched)
    }

    /// Like [`save`](Self::save), and calls back with the share that is written, from 0 to 1. It
    /// hears of 1 when the new file is on the disk, just before that takes the old one's place.
    ///
    /// # Errors
    /// Also [`Cancelled`](crate::ErrorKind::Cancelled), if the callback returns `Break`. The old
    /// file then stays.
    pub fn save_with_progress(
        &self,
        path: impl AsRef<Path>,
        callback: impl FnMut(f64) -> ControlFlow<()>,
    ) -> Result<()> {
        self.save_watched(path.as_ref(), false, callback)
    }

    /// For Python, which has both options at once.
    #[doc(hidden)]
    pub fn save_watched(
        &self,
        path: &Path,
        overwrites: bool,
        mut callback: impl FnMut(f64) -> ControlFlow<()>,
    ) -> Result<()> {
        let fill = |file: File| {
            let mut early = |share| if share < 1.0 { callback(share) } else { unwatched(share) };
            let written =
                write(&mut disk::Writer(&file), self.home.schema, &self.state(), &mut early)?;
            disk::sync(&file).map_err(Error::io)?;
            Error::unless_continued(callback(1.0)).map(|()| written)
        };
        let if_changed = if overwrites { IfChanged::Overwrite } else { IfChanged::Refuse };
        self.saves.replace(path, if_changed, fill).map_err(|error| error.within(path.display()))
    }

    /// Saves a file of these pieces, as a new collection would save its own. It is for `clknn.faiss`, whose
    /// files have ids and entries that no collection has. A piece that is `None` cancels it.
    #[doc(hidden)]
    pub fn save_pieces(path: &Path, pieces: impl Iterator<Item = Option<Vec<u8>>>) -> Result<()> {
        let fill = |file: File| {
            for piece in pieces {
                let piece = piece
                    .ok_or_else(|| Error::new(ErrorKind::Cancelled, "the save was cancelled"))?;
                disk::Writer(&file).write_all(&piece).map_err(Error::io)?;
            }
            // Nothing will ask whether the file has changed since.
            disk::sync(&file).map(|()| Fingerprint::default()).map_err(Error::io)
        };
        Saves::default()
            .replace(path, IfChanged::Overwrite, fill)
            .map_err(|error| error.within(path.display()))
    }

    /// Reads a collection's file into memory, with the changes in its log, on any machine and any device.
    ///
    /// # Errors
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) if the file is not a collection, is cut
    /// short, is damaged or has a newer format; the message says which.
    /// [`Io`](crate::ErrorKind::Io) if it cannot be read. Memory or the driver may fail too.
    pub fn load(engine: &Engine, path: impl AsRef<Path>) -> Result<Self> {
        Self::load_with_progress(engine, path, unwatched)
    }

    /// Like [`load`](Self::load), and calls back with the share that is read, from 0 to 1.
    ///
    /// # Errors
    /// Also [`Cancelled`](crate::ErrorKind::Cancelled), if the callback returns `Break`.
    pub fn load_with_progress(
        engine: &Engine,
        path: impl AsRef<Path>,
        mut callback: impl FnMut(f64) -> ControlFlow<()>,
    ) -> Result<Self> {
        let mut read = || {
            let place = Place::to_read(path.as_ref());
            let (home, state, version) =
                read_found(engine, place.find()?, Keeping::Copied, &mut callback)?;
            let loaded = Self::holding(home, state.into(), Changes::InMemory);
            loaded.saves.remember(&place, version);
            Result::Ok(loaded)
        };
        read().map_err(|error| error.within(path.as_ref().display()))
    }

    /// The bytes that [`save`](Self::save) would write.
    ///
    /// # Errors
    /// If the host has no room for them.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let state = self.state();
        let length = Header::of(self.home.schema, &state).file_length();
        let mut bytes = reserved(usize::try_from(length).unwrap_or(usize::MAX))?;
        write(&mut bytes, self.home.schema, &state, &mut unwatched).map(|_| bytes)
    }

    /// Reads what [`to_bytes`](Self::to_bytes) or [`save`](Self::save) wrote.
    ///
    /// # Errors
    /// As [`load`](Self::load).
    pub fn from_bytes(engine: &Engine, mut bytes: &[u8]) -> Result<Self> {
        let length = bytes.len() as u64;
        let contents = Reader::new(&mut bytes, length, &mut unwatched)?.read_all()?;
        let (home, state) = state_of(engine, contents)?;
        Ok(Self::holding(home, state.into(), Changes::InMemory))
    }
}

/// The bytes that a file would have with its log folded in. `None` if it has no log.
#[cfg(feature = "formats")]
pub(crate) fn with_its_log(path: &Path) -> Result<Option<Vec<u8>>> {
    let place = Place::to_read(path);
    if !place.has_log() {
        return Ok(None);
    }
    let host = Engine::new("host".parse()?)?;
    let (home, state, _) = read_found(&host, place.find()?, Keeping::Mapped, &mut unwatched)?;
    Collection::holding(home, state.into(), Changes::Refused).to_bytes().map(Some)
}
