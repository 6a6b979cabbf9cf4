//! Shows LAS 1.5 to the crate as 1.4, the last version that it knows.
//!
//! The points are the same in both. The header has grown only at its end, and gives its own length.

use std::io::{Cursor, Read, Result, Seek, SeekFrom};

use crate::formats::window::Window;

const PLACE_OF_MINOR_VERSION: u64 = 25;

pub struct AsKnownVersion(Cursor<Window>);

impl AsKnownVersion {
    pub fn new(file: &Window) -> Self {
        Self(Cursor::new(file.clone()))
    }
}

impl Read for AsKnownVersion {
    fn read(&mut self, to: &mut [u8]) -> Result<usize> {
        let place = PLACE_OF_MINOR_VERSION.checked_sub(self.0.position());
        let length = self.0.read(to)?;
        if let Some(minor @ 5) = place.and_then(|place| to[..length].get_mut(place as usize)) {
            *minor = 4;
        }
        Ok(length)
    }
}

impl Seek for AsKnownVersion {
    fn seek(&mut self, to: SeekFrom) -> Result<u64> {
        self.0.seek(to)
    }
}
