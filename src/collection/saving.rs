//! The calls that write a collection down and bring it back.

use std::fs::File;
use std::ops::ControlFlow;
use std::path::Path;

use super::handle::{Collection, unwatched};
use super::home::Home;
use super::room::reserved;
use super::segment::Segment;
use super::state::State;
use super::stored::{Header, Reader, write};
use crate::api::Engine;
use crate::model::{Error, Result};
use crate::system::replace::sync;

impl Collection {
    /// Writes the rows of this moment to one file, whose name should end in `.clknn`.
    ///
    /// The file is on the disk when this returns. Whatever happens before then, the path has either
    /// the whole old file or the whole new one. Other threads may search and change meanwhile.
    ///
    /// # Errors
    /// [`Io`](crate::ErrorKind::Io), if the system refuses.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.save_with_progress(path, unwatched)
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
        mut callback: impl FnMut(f64) -> ControlFlow<()>,
    ) -> Result<()> {
        let (path, schema) = (path.as_ref(), self.home.schema);
        let fill = |mut file: File| {
            let mut early = |share| if share < 1.0 { callback(share) } else { unwatched(share) };
            write(&mut file, schema, &self.state(), &mut early)?;
            sync(&file).map_err(Error::io)?;
            Error::unless_continued(callback(1.0))
        };
        self.saves.replace(path, fill).map_err(|error| error.within(path.display()))
    }

    /// Reads a file that [`save`](Self::save) wrote, on any machine and any device.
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
            // Opening a pipe would wait for its writer.
            if !path.as_ref().metadata().map_err(Error::io)?.is_file() {
                return Err(Error::invalid("this is not a regular file"));
            }
            let mut file = File::open(&path).map_err(Error::io)?;
            let length = file.metadata().map_err(Error::io)?.len();
            Self::read(engine, Reader::new(&mut file, length, &mut callback)?)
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
        write(&mut bytes, self.home.schema, &state, &mut unwatched).map(|()| bytes)
    }

    /// Reads what [`to_bytes`](Self::to_bytes) or [`save`](Self::save) wrote.
    ///
    /// # Errors
    /// As [`load`](Self::load).
    pub fn from_bytes(engine: &Engine, mut bytes: &[u8]) -> Result<Self> {
        let length = bytes.len() as u64;
        Self::read(engine, Reader::new(&mut bytes, length, &mut unwatched)?)
    }

    fn read(engine: &Engine, reader: Reader<'_>) -> Result<Self> {
        let Header { schema, rows, next_id, column_names } = reader.header.clone();
        let (ids, labels, points) = reader.read_all()?;
        let mut state = State { next_id, column_names, ..State::default() };
        if rows > 0 {
            state.segments.push(Segment::new(engine, schema, ids, labels, points)?.into());
        }
        Ok(Self::holding(Home::new(engine, schema)?, state))
    }
}
