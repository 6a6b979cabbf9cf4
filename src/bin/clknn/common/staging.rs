//! Output files that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Component, Path, PathBuf, Prefix};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, bail, ensure};
use clknn::formats::file_and_array;
use clknn::replace::{Replacement, links};
use same_file::Handle;

use super::options::WrongUsage;
use super::{exhaustion, signals};

type Pending = Vec<Replacement>;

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
        if is_dash(&self.name) && lock(&self.pending).is_empty() {
            return written;
        }
        written.with_context(|| self.name.display().to_string())
    }
}

impl Staging {
    /// No output may be the same file as one of `inputs`, of which `-` is stdin.
    pub fn new(inputs: &[&Path]) -> Self {
        let mut staging = Self::default();
        staging.inputs.extend(inputs.iter().map(|path| file_and_array(path).0.to_owned()));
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
        if let Some(output) = identity(name, Handle::stdout) {
            let is_output =
                |input: &PathBuf| identity(input, Handle::stdin).as_ref() == Some(&output);
            ensure!(
                !self.inputs.iter().any(is_output),
                WrongUsage("an input cannot also be an output".into())
            );
        }
        if is_dash(name) {
            if let Some(other) = self.on_stdout.replace("another output") {
                bail!(WrongUsage(format!(
                    "stdout is taken by {other}; name a file for one of them"
                )));
            }
            return Ok(stdout_as_file()?);
        }
        if let Some(stream) = open_stream(name) {
            return Ok(stream?);
        }
        if is_windows_device(name) || fs::metadata(name).is_ok_and(|found| !found.is_file()) {
            // A device or a pipe must not be replaced by a file.
            return Ok(File::options().write(true).open(name)?);
        }
        links(name).try_for_each(|link| link.map(drop)).context("cannot open its folder")?;
        self.watch_signals()?;

        let mut pending = lock(&self.pending);
        let (new, file) = Replacement::begin(name)?;
        ensure!(
            pending.iter().all(|other| !would_collide(other.target(), new.target())),
            WrongUsage("two outputs have this name".into())
        );
        pending.push(new);
        Ok(file)
    }

    /// Gives every output its name, once all are written.
    pub fn commit(self, outputs: impl IntoIterator<Item = Output>) -> Result<()> {
        for mut output in outputs {
            output.write(|file| Ok(file.flush()?))?;
        }
        // A signal waits for this lock, so it cannot fall between two renames.
        for new in lock(&self.pending).drain(..) {
            let name = new.target().display().to_string();
            new.commit().context(name)?;
        }
        Ok(())
    }

    fn watch_signals(&mut self) -> io::Result<()> {
        if std::mem::replace(&mut self.watching_signals, true) {
            return Ok(());
        }
        let pending = Arc::clone(&self.pending);
        exhaustion::before_ending(move || drop(pending.try_lock().map(|mut all| all.clear())));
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

fn is_dash(name: &Path) -> bool {
    name == Path::new("-")
}

/// Whether this is a name such as `NUL`, which has neither a folder nor metadata.
fn is_windows_device(name: &Path) -> bool {
    let absolute = std::path::absolute(name).unwrap_or_default();
    let Some(Component::Prefix(prefix)) = absolute.components().next() else { return false };
    matches!(prefix.kind(), Prefix::DeviceNS(_)) && absolute.file_name().is_none()
}

/// Windows and macOS ignore the case of a name, and that of a new file has no one spelling.
fn would_collide(one: &Path, other: &Path) -> bool {
    let folded = |path: &Path| path.to_string_lossy().to_lowercase();
    one == other || cfg!(any(windows, target_os = "macos")) && folded(one) == folded(other)
}

fn lock(pending: &Mutex<Pending>) -> MutexGuard<'_, Pending> {
    pending.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What tells a regular file from all others, whatever its name. `-` is the given stream.
fn identity(name: &Path, stream: fn() -> io::Result<Handle>) -> Option<Handle> {
    if is_dash(name) {
        return stream().ok().filter(|it| it.as_file().metadata().is_ok_and(|it| it.is_file()));
    }
    // Opening a pipe would wait for its writer.
    name.is_file().then(|| Handle::from_path(name).ok())?
}

/// The stream that the shell has already opened to this file, if there is one. Replacing the file
/// would lose what it holds, as a log does, and all that the stream is yet to write.
fn open_stream(name: &Path) -> Option<io::Result<File>> {
    #[cfg(unix)]
    if let Some(number) = descriptor(name) {
        // SAFETY: it is open, since its name exists, and it is only duplicated.
        let stream = unsafe { std::os::fd::BorrowedFd::borrow_raw(number) };
        return Some(stream.try_clone_to_owned().map(File::from));
    }
    let file = identity(name, Handle::stdout)?;
    let mut streams = [Handle::stdout(), Handle::stderr()].into_iter().flatten();
    streams.find(|stream| *stream == file).map(|stream| stream.as_file().try_clone())
}

/// The number behind a name such as `/dev/stdout` or `/dev/fd/3`.
#[cfg(unix)]
fn descriptor(name: &Path) -> Option<i32> {
    let folder = Path::new("/dev/fd").canonicalize().ok()?;
    let own = links(name).flatten().find(|link| link.parent() == Some(&folder) && link.exists())?;
    own.file_name()?.to_str()?.parse().ok()
}

/// The stream as a file, so that every output has the one type.
fn stdout_as_file() -> io::Result<File> {
    #[cfg(unix)]
    let stream = std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned();
    #[cfg(windows)]
    let stream = std::os::windows::io::AsHandle::as_handle(&io::stdout()).try_clone_to_owned();
    stream.map(File::from)
}
