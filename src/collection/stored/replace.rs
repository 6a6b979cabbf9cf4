//! Puts a new file in the place of an old one, so that a crash at any moment leaves one of them whole.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Weak};

use crate::model::{Error, Result};
use crate::system::lock;

/// The saves of one collection that are under way, in the order in which they began.
///
/// They do not wait for each other, since a progress callback or a signal's handler may start one
/// from within another. A slow one must then not put its older rows over a later one's.
#[derive(Default)]
pub(in crate::collection) struct Saves(Mutex<Vec<Weak<Save>>>);

struct Save {
    target: PathBuf,
    is_overtaken: AtomicBool,
}

impl Saves {
    /// `fill` must take the collection's state itself, so that it is no older than this call.
    pub fn replace(&self, path: &Path, fill: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
        let target = resolve(path).map_err(Error::io)?;
        let existing = fs::metadata(&target).ok();
        let folder =
            target.parent().filter(|_| existing.as_ref().is_none_or(fs::Metadata::is_file));
        let folder = folder.ok_or_else(|| Error::invalid("this is not a regular file"))?;
        let save = self.begin(&target);

        // Made like any new file, so that the umask sets its permissions.
        let made = tempfile::Builder::new()
            .prefix(".clknn-")
            .make_in(folder, |name| File::create_new(name));
        let mut new = made.map_err(Error::io)?;
        if let Some(permissions) = existing.map(|old| old.permissions()) {
            if permissions.readonly() {
                let refusal =
                    io::Error::new(io::ErrorKind::PermissionDenied, "the file is read-only");
                return Err(Error::io(refusal));
            }
            new.as_file().set_permissions(permissions).map_err(Error::io)?;
        }
        fill(new.as_file_mut())?;
        new.as_file().sync_all().map_err(Error::io)?;

        let under_way = lock(&self.0);
        if !save.is_overtaken.load(Ordering::Relaxed) {
            new.persist(&target).map_err(|failure| Error::io(failure.error))?;
            let all = under_way.iter().filter_map(Weak::upgrade);
            for earlier in all.take_while(|each| !Arc::ptr_eq(each, &save)) {
                earlier.is_overtaken.fetch_or(earlier.target == target, Ordering::Relaxed);
            }
        }
        drop(under_way);
        sync_folder(folder).map_err(Error::io)
    }

    fn begin(&self, target: &Path) -> Arc<Save> {
        let save = Arc::new(Save { target: target.to_owned(), is_overtaken: false.into() });
        let mut under_way = lock(&self.0);
        under_way.retain(|each| each.strong_count() > 0);
        under_way.push(Arc::downgrade(&save));
        save
    }
}

/// The one spelling of a path whose folder exists. A link stays, and its file is replaced.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize().or_else(|error| {
        let absolute = std::path::absolute(path)?;
        let (folder, name) = absolute.parent().zip(absolute.file_name()).ok_or(error)?;
        Ok(folder.canonicalize()?.join(name))
    })
}

/// Makes a rename last. Windows cannot open a folder as a file, and some file systems cannot sync one.
fn sync_folder(folder: &Path) -> io::Result<()> {
    if !cfg!(unix) {
        return Ok(());
    }
    match File::open(folder)?.sync_all() {
        Err(error)
            if matches!(error.kind(), io::ErrorKind::InvalidInput | io::ErrorKind::Unsupported) =>
        {
            Ok(())
        }
        synced => synced,
    }
}
