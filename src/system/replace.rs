//! Puts a new file in the place of an old one, so that the path has one of them whole at any moment.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{iter, thread};

use tempfile::TempPath;

use super::disk::{folder_of, rename};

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

/// The one spelling of the file that `path` names or would name, and its metadata if it exists. It is
/// an error if that is read-only or not a regular file.
pub(crate) fn replaceable(path: &Path) -> io::Result<(PathBuf, Option<Metadata>)> {
    // The system follows the links here, so one that it forbids is an error.
    match fs::metadata(path) {
        Ok(old) if !old.is_file() => {
            Err(io::Error::new(ErrorKind::InvalidInput, "this is not a regular file"))
        }
        Ok(old) if old.permissions().readonly() => {
            Err(io::Error::new(ErrorKind::PermissionDenied, "the file is read-only"))
        }
        Ok(old) => Ok((path.canonicalize()?, Some(old))),
        Err(error) if error.kind() == ErrorKind::NotFound => {
            Ok((links(path).last().unwrap_or(Err(error))?, None))
        }
        Err(error) => Err(error),
    }
}

impl Replacement {
    /// Makes the new file beside the old, with its owner and permissions. If `path` is a link, the
    /// link stays, and the file that it names is replaced or made.
    ///
    /// # Errors
    /// If the old file is read-only or not a regular one, or the system refuses.
    pub fn begin(path: &Path) -> io::Result<(Self, File)> {
        let (target, old) = replaceable(path)?;
        Self::make(tempfile::Builder::new().prefix(".clknn-"), target, old.as_ref())
    }

    /// The same for a caller who alone may use the name `temporary`, in the folder of `target`, and so
    /// can clear up after a kill. The new file has the owner and permissions of `model`.
    pub(crate) fn begin_as(
        temporary: &Path,
        target: &Path,
        model: Option<&Metadata>,
    ) -> io::Result<(Self, File)> {
        let name = temporary.file_name().unwrap_or_default();
        Self::make(tempfile::Builder::new().prefix(name).rand_bytes(0), target.to_owned(), model)
    }

    fn make(
        names: &tempfile::Builder<'_, '_>,
        target: PathBuf,
        model: Option<&Metadata>,
    ) -> io::Result<(Self, File)> {
        let mut options = File::options();
        // Nobody else may open it before it has the model's permissions. With none, the umask decides.
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, model.map_or(0o666, |_| 0o600));
        let (file, temporary) = names
            .make_in(folder_of(&target), |name| options.write(true).create_new(true).open(name))?
            .into_parts();
        model.map_or(Ok(()), |model| inherit(&file, model))?;
        Ok((Self { temporary, target }, file))
    }

    /// The one spelling of the name that the file will take.
    #[cfg(feature = "cli")]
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
        while let Err(error) = rename(&self.temporary, &self.target) {
            thread::sleep(pauses.next().filter(|_| is_in_use(&error)).ok_or(error)?);
        }
        self.temporary.disable_cleanup(true);
        Ok(())
    }
}

/// Only root may give a file away, and others may give it only to a group that they are in.
#[cfg(unix)]
pub(super) fn inherit(new: &File, old: &Metadata) -> io::Result<()> {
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
pub(super) fn inherit(new: &File, old: &Metadata) -> io::Result<()> {
    new.set_permissions(old.permissions())
}
