//! Output files that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Component, Path, PathBuf, Prefix};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, bail, ensure};
use clknn::formats::file_and_array;
use tempfile::TempPath;

use super::options::WrongUsage;
use super::signals;

/// Temporary files and the names that they will take. Dropping one deletes it.
type Pending = Vec<(TempPath, PathBuf)>;

/// A run's outputs. Until `commit` they are temporary files, which an error or a signal removes.
#[derive(Default)]
pub struct Staging {
    pending: Arc<Mutex<Pending>>,
    inputs: Vec<PathBuf>,
    watching_signals: bool,
    /// What goes to stdout, if anything does yet.
    on_stdout: Option<&'static str>,
}

pub struct Output {
    name: PathBuf,
    file: BufWriter<File>,
    pending: Arc<Mutex<Pending>>,
}

impl Output {
    /// Runs `write`, and names the file in its error.
    pub fn write(&mut self, write: impl FnOnce(&mut BufWriter<File>) -> Result<()>) -> Result<()> {
        let written = write(&mut self.file);
        // A bare error from a closed pipe ends the program quietly, which would hide lost files.
        if is_stdout(&self.name) && lock(&self.pending).is_empty() {
            return written;
        }
        written.with_context(|| self.name.display().to_string())
    }
}

impl Staging {
    /// No output may replace one of `inputs`.
    pub fn new(inputs: &[&Path]) -> Self {
        let mut staging = Self::default();
        staging
            .inputs
            .extend(inputs.iter().filter_map(|path| file_and_array(path).0.canonicalize().ok()));
        staging
    }

    /// Keeps stdout for `what`, so that no output can be `-`.
    pub fn reserve_stdout(&mut self, what: &'static str) {
        self.on_stdout = Some(what);
    }

    /// `-` is stdout.
    pub fn create(&mut self, name: &Path) -> Result<Output> {
        let file = self.open(name).with_context(|| name.display().to_string())?;
        let (file, pending) = (BufWriter::with_capacity(1 << 20, file), Arc::clone(&self.pending));
        Ok(Output { name: name.to_owned(), file, pending })
    }

    fn open(&mut self, name: &Path) -> Result<File> {
        if is_stdout(name) {
            if let Some(other) = self.on_stdout.replace("another output") {
                bail!(WrongUsage(format!(
                    "stdout is taken by {other}; name a file for one of them"
                )));
            }
            return Ok(stdout_as_file()?);
        }
        let existing = fs::metadata(name).ok();
        if is_windows_device(name) || existing.as_ref().is_some_and(|found| !found.is_file()) {
            // A device or a pipe must not be replaced by a file.
            return Ok(File::options().write(true).open(name)?);
        }
        let target = resolve(name)?;
        ensure!(
            !self.inputs.contains(&target),
            WrongUsage("an input cannot also be an output".into())
        );
        self.watch_signals()?;

        let mut pending = lock(&self.pending);
        ensure!(
            pending.iter().all(|(_, other)| !would_collide(other, &target)),
            WrongUsage("two outputs have this name".into())
        );
        let folder = target.parent().context("not a file name")?;
        // Made like any new file, so that the umask sets its permissions.
        let (file, path) = tempfile::Builder::new()
            .prefix(".clknn-")
            .make_in(folder, |path| File::create_new(path))?
            .into_parts();
        if let Some(metadata) = existing {
            ensure!(!metadata.permissions().readonly(), "the file is read-only");
            file.set_permissions(metadata.permissions())?;
        }
        pending.push((path, target));
        Ok(file)
    }

    /// Gives every output its name, once all are written.
    pub fn commit(self, outputs: impl IntoIterator<Item = Output>) -> Result<()> {
        for mut output in outputs {
            output.write(|file| Ok(file.flush()?))?;
        }
        // A signal waits for this lock, so it cannot fall between two renames.
        for (path, target) in lock(&self.pending).drain(..) {
            let renamed = path.persist(&target).map_err(|failure| failure.error);
            renamed.with_context(|| target.display().to_string())?;
        }
        Ok(())
    }

    fn watch_signals(&mut self) -> io::Result<()> {
        if std::mem::replace(&mut self.watching_signals, true) {
            return Ok(());
        }
        let pending = Arc::clone(&self.pending);
        signals::on_ending_signal(move |end_process| {
            // The lock is held to the end, so that no file is made or renamed after this.
            let mut pending = lock(&pending);
            pending.clear();
            end_process();
        })
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        lock(&self.pending).clear();
    }
}

fn is_stdout(name: &Path) -> bool {
    name == Path::new("-")
}

/// Whether this is a name such as `NUL`, which has neither a folder nor metadata.
fn is_windows_device(name: &Path) -> bool {
    let absolute = std::path::absolute(name).unwrap_or_default();
    let Some(Component::Prefix(prefix)) = absolute.components().next() else { return false };
    matches!(prefix.kind(), Prefix::DeviceNS(_)) && absolute.file_name().is_none()
}

/// Windows and macOS ignore the case of a name, and `resolve` cannot settle that of a new file.
fn would_collide(one: &Path, other: &Path) -> bool {
    let folded = |path: &Path| path.to_string_lossy().to_lowercase();
    one == other || cfg!(any(windows, target_os = "macos")) && folded(one) == folded(other)
}

fn lock(pending: &Mutex<Pending>) -> MutexGuard<'_, Pending> {
    pending.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The one spelling of a path whose folder exists, with links followed.
fn resolve(name: &Path) -> Result<PathBuf> {
    name.canonicalize().or_else(|_| {
        let absolute = std::path::absolute(name)?;
        let (folder, file) =
            absolute.parent().zip(absolute.file_name()).context("not a file name")?;
        Ok(folder.canonicalize().context("cannot open its folder")?.join(file))
    })
}

/// The stream as a file, so that every output has the one type.
fn stdout_as_file() -> io::Result<File> {
    #[cfg(unix)]
    let stream = std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned();
    #[cfg(windows)]
    let stream = std::os::windows::io::AsHandle::as_handle(&io::stdout()).try_clone_to_owned();
    stream.map(File::from)
}
