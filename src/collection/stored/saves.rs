//! Keeps the saves of one collection in order.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use crate::model::{Error, Result};
use crate::system::BriefLock;
use crate::system::replace::{Replacement, sync_name};

/// The saves that are under way, in the order in which they began.
///
/// They do not wait for each other, since a progress callback or a signal's handler may start one
/// from within another. A slow one must then not put its older rows over a later one's.
#[derive(Default)]
pub(in crate::collection) struct Saves(BriefLock<Vec<Weak<Save>>>);

struct Save {
    target: PathBuf,
    is_overtaken: AtomicBool,
}

impl Saves {
    /// `fill` must take the collection's state itself, so that it is no older than this call.
    pub fn replace(&self, path: &Path, fill: impl FnOnce(File) -> Result<()>) -> Result<()> {
        let (new, file) = Replacement::begin(path).map_err(|error| match error.kind() {
            io::ErrorKind::InvalidInput => Error::invalid(error.to_string()),
            _ => Error::io(error),
        })?;
        let save = Arc::new(Save { target: new.target().to_owned(), is_overtaken: false.into() });
        self.0.with(|under_way| {
            under_way.retain(|each| each.strong_count() > 0);
            under_way.push(Arc::downgrade(&save));
        });
        fill(file)?;

        let renamed = self.0.with(|under_way| {
            if !save.is_overtaken.load(Ordering::Relaxed) {
                new.commit()?;
                let all = under_way.iter().filter_map(Weak::upgrade);
                for earlier in all.take_while(|each| !Arc::ptr_eq(each, &save)) {
                    earlier.is_overtaken.fetch_or(earlier.target == save.target, Ordering::Relaxed);
                }
            }
            Ok(())
        });
        renamed.and_then(|()| sync_name(&save.target)).map_err(Error::io)
    }
}
