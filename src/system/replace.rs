//! Puts a new file in the place of an old one, so that the path has one of them whole at any moment.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{iter, thread};

use tempfile::TempPath;

/// No system follows more links than this.
const MOST_LINKS: usize = 64;

/// A temporary file that is to take another's name. Dropping it deletes the file.
#[derive(Debug)]
pub struct Replacement {
    temporary: TempPath,
    target: PathBuf,
}

/// The path, then what it links to, and so on. Each has its folder in the one spelling.
pub fn links(path: &Path) -> impl Iterator<Item = io::Result<PathBuf>> {
    let in_its_folder = |path: &Path| {
        let path = std::path::absolute(path)?;
        let no_name = || io::Error::new(ErrorKind::InvalidInput, "this is not a file's name");
        let (folder, name) = path.parent().zip(path.file_name()).ok_or_else(no_name)?;
        Ok(folder.canonicalize()?.join(name))
    };
    let next = move |link: &io::Result<PathBuf>| {
        let link = link.as_ref().ok()?;
        Some(in_its_folder(&link.parent()?.join(link.read_link().ok()?)))
    };
    iter::successors(Some(in_its_folder(path)), next).take(MOST_LINKS)
}

impl Replacement {
    /// Makes the new file beside the old, with its owner and permissions. If `path` is a link, the
    /// link stays, and the file that it names is replaced or made.
    ///
    /// # Errors
    /// If the old file is read-only or not a regular one, or the system refuses.
    pub fn begin(path: &Path) -> io::Result<(Self, File)> {
        // The system follows the links here, so one that it forbids is an error.
        let (target, old) = match fs::metadata(path) {
            Ok(old) if !old.is_file() => {
                return Err(io::Error::new(ErrorKind::InvalidInput, "this is not a regular file"));
            }
            Ok(old) if old.permissions().readonly() => {
                return Err(io::Error::new(ErrorKind::PermissionDenied, "the file is read-only"));
            }
            Ok(old) => (path.canonicalize()?, Some(old)),
            Err(error) if error.kind() == ErrorKind::NotFound => {
                (links(path).last().unwrap_or(Err(error))?, None)
            }
            Err(error) => return Err(error),
        };
        let mut options = File::options();
        // Nobody else may open it before it has the old one's permissions. With none, the umask decides.
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(
            &mut options,
            old.as_ref().map_or(0o666, |_| 0o600),
        );
        let (file, temporary) = tempfile::Builder::new()
            .prefix(".clknn-")
            .make_in(folder_of(&target), |name| options.write(true).create_new(true).open(name))?
            .into_parts();
        old.map_or(Ok(()), |old| inherit(&file, &old))?;
        Ok((Self { temporary, target }, file))
    }

    /// The one spelling of the name that the file will take.
    pub fn target(&self) -> &Path {
        &self.target
    }

    /// Gives the file its name.
    ///
    /// # Errors
    /// If the system refuses. The old file then stays.
    pub fn commit(mut self) -> io::Result<()> {
        // On Windows this call, unlike `tempfile`'s, replaces a file whose reader allows that. Other
        // readers, such as a virus scanner, get a second to close it.
        let is_in_use =
            |error: &io::Error| cfg!(windows) && matches!(error.raw_os_error(), Some(5 | 32));
        let mut pauses = (0..10).map(|nth| Duration::from_millis(1 << nth));
        while let Err(error) = fs::rename(&self.temporary, &self.target) {
            thread::sleep(pauses.next().filter(|_| is_in_use(&error)).ok_or(error)?);
        }
        self.temporary.disable_cleanup(true);
        Ok(())
    }
}

fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

/// Only root may give a file away, and others may give it only to a group that they are in.
#[cfg(unix)]
fn inherit(new: &File, old: &Metadata) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};

    let (group, mut mode) = (Some(old.gid()), old.mode());
    let given = fchown(new, Some(old.uid()), group).or_else(|_| fchown(new, None, group));
    if given.is_err() && new.metadata()?.gid() != old.gid() {
        // Another group gets no more than everybody has.
        mode &= !0o070 | mode << 3;
    }
    new.set_permissions(fs::Permissions::from_mode(mode))
}

#[cfg(not(unix))]
fn inherit(new: &File, old: &Metadata) -> io::Result<()> {
    new.set_permissions(old.permissions())
}

/// Waits until the file's contents are on the disk.
pub(crate) fn sync(file: &File) -> io::Result<()> {
    match file.sync_all() {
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

/// Waits until a file's new name is on the disk. Windows cannot open a folder as a file, nor can a
/// user who may only write to it, and some file systems cannot sync one.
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
