//! Every step by which the library changes what is on a disk, so that a test can fail each of them.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

#[cfg_attr(not(all(test, unix)), allow(dead_code, reason = "only the tests look into a step"))]
pub(crate) enum Step<'a> {
    Write(&'a File, &'a [u8]),
    /// Of a file or a folder.
    Sync(&'a File),
    Resize,
    Rename,
    Remove,
}

#[cfg(test)]
type Watcher = Box<dyn FnMut(Step<'_>) -> io::Result<()>>;

#[cfg(test)]
thread_local! {
    /// It hears of each step of this thread's just before it is taken. Its error takes the step's place.
    pub(crate) static WATCHER: std::cell::RefCell<Option<Watcher>> = Default::default();
}

#[cfg(test)]
fn announce(step: Step<'_>) -> io::Result<()> {
    WATCHER.with_borrow_mut(|watcher| watcher.as_mut().map_or(Ok(()), |watcher| watcher(step)))
}

#[cfg(not(test))]
fn announce(_: Step<'_>) -> io::Result<()> {
    Ok(())
}

/// Writes at the file's position.
pub(crate) struct Writer<'a>(pub &'a File);

impl Write for Writer<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        announce(Step::Write(self.0, bytes))?;
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(crate) fn resize(file: &File, length: u64) -> io::Result<()> {
    announce(Step::Resize)?;
    file.set_len(length)
}

pub(crate) fn rename(from: &Path, to: &Path) -> io::Result<()> {
    announce(Step::Rename)?;
    fs::rename(from, to)
}

pub(crate) fn remove(file: &Path) -> io::Result<()> {
    announce(Step::Remove)?;
    fs::remove_file(file)
}

/// Waits until the file is on the disk.
pub(crate) fn sync(file: &File) -> io::Result<()> {
    sync_by(file, File::sync_all)
}

/// Waits for its bytes and its length alone, which is quicker where it has not grown.
pub(crate) fn sync_contents(file: &File) -> io::Result<()> {
    sync_by(file, File::sync_data)
}

fn sync_by(file: &File, call: fn(&File) -> io::Result<()>) -> io::Result<()> {
    announce(Step::Sync(file))?;
    match call(file) {
        // There it asks the drive to empty its cache too, which an SMB share and others refuse.
        #[cfg(target_vendor = "apple")]
        Err(error)
            if matches!(
                error.raw_os_error(),
                Some(libc::ENOTSUP | libc::ENOTTY | libc::EINVAL)
            ) =>
        {
            // SAFETY: the descriptor is open.
            let status = unsafe { libc::fsync(std::os::fd::AsRawFd::as_raw_fd(file)) };
            if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
        }
        synced => synced,
    }
}

/// Waits until the names in a file's folder are on the disk. Windows cannot open a folder as a file,
/// nor can a user who may only write to it, and some file systems cannot sync one.
pub(crate) fn sync_name(file: &Path) -> io::Result<()> {
    use ErrorKind::{InvalidInput, PermissionDenied, Unsupported};

    if !cfg!(unix) {
        return Ok(());
    }
    match File::open(folder_of(file)).and_then(|folder| sync(&folder)) {
        Err(error) if matches!(error.kind(), InvalidInput | PermissionDenied | Unsupported) => {
            Ok(())
        }
        synced => synced,
    }
}

pub(super) fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}
