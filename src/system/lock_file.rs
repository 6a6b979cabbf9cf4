//! A lock among processes. It is the system's lock on a file, so it ends with its process.
//!
//! The file is there only while the lock is held, or after its holder has been killed. It is empty
//! while the holder means to let go soon, and others then wait.

use std::fs::{self, File, Metadata, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use super::fork::PrivateFile;
use super::replace::inherit;

/// A brief holder that takes longer than this has been stopped.
const LONGEST_WAIT: Duration = Duration::from_secs(30);
const BETWEEN_TRIES: Duration = Duration::from_millis(1);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Term {
    Brief,
    Lasting,
}

pub(crate) struct LockFile {
    /// `None` only while it is dropped.
    file: Option<PrivateFile>,
    path: PathBuf,
}

impl LockFile {
    /// `None` if another holder will not let go soon. A new file gets the owner and permissions of
    /// `guarded`, so that whoever may write that can take over from a holder who was killed.
    pub fn take(path: &Path, term: Term, guarded: Option<&Metadata>) -> io::Result<Option<Self>> {
        let started = Instant::now();
        while started.elapsed() < LONGEST_WAIT {
            let Some(private) = open(path, guarded)? else { continue };
            let Some(file) = private.get() else { continue };
            match file.try_lock() {
                // The last holder may have removed it since it was opened.
                Ok(()) if !is_named(file, path)? => {}
                Ok(()) => {
                    let marked = file.set_len((term == Term::Lasting).into());
                    let lock = Self { file: Some(private), path: path.to_owned() };
                    return marked.map(|()| Some(lock));
                }
                Err(_) if file.metadata()?.len() > 0 => break,
                Err(TryLockError::WouldBlock) => thread::sleep(BETWEEN_TRIES),
                Err(TryLockError::Error(error)) if is_beyond_the_system(&error) => {
                    drop(private);
                    let _ = fs::remove_file(path);
                    let message = "this file system cannot lock a file";
                    return Err(io::Error::new(ErrorKind::Unsupported, message));
                }
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
        Ok(None)
    }

    /// It is not in a forked child, nor once someone has deleted or moved its file.
    pub fn is_held(&self) -> io::Result<bool> {
        let file = self.file.as_ref().and_then(PrivateFile::get);
        file.map_or(Ok(false), |file| is_named(file, &self.path))
    }
}

fn is_beyond_the_system(error: &io::Error) -> bool {
    #[cfg(unix)]
    if error.raw_os_error() == Some(libc::ENOLCK) {
        return true;
    }
    error.kind() == ErrorKind::Unsupported
}

impl Drop for LockFile {
    fn drop(&mut self) {
        if self.is_held().unwrap_or(false) {
            // Windows removes the file only if nobody has it open. Elsewhere it must go while it is locked.
            drop(self.file.take_if(|_| cfg!(windows)));
            let _ = fs::remove_file(&self.path);
        }
    }
}

/// `None` if the file went away meanwhile.
fn open(path: &Path, guarded: Option<&Metadata>) -> io::Result<Option<PrivateFile>> {
    let mut options = File::options();
    options.read(true).write(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NOFOLLOW);
    // Others may read and write it, but not delete or rename it.
    #[cfg(windows)]
    std::os::windows::fs::OpenOptionsExt::share_mode(&mut options, 0b11);
    match PrivateFile::open(options.clone().create_new(true), path) {
        Ok(new) => {
            // The lock works all the same.
            let _ = new.get().zip(guarded).map(|(file, guarded)| inherit(file, guarded));
            Ok(Some(new))
        }
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
        Err(_) => match PrivateFile::open(&options, path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            old => old.map(Some),
        },
    }
}

#[cfg(unix)]
fn is_named(file: &File, path: &Path) -> io::Result<bool> {
    use std::os::unix::fs::MetadataExt;

    let identity = |found: Metadata| (found.dev(), found.ino());
    match path.symlink_metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        named => Ok(identity(named?) == identity(file.metadata()?)),
    }
}

#[cfg(not(unix))]
fn is_named(_: &File, _: &Path) -> io::Result<bool> {
    Ok(true)
}
