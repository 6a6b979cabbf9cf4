//! Output files that appear whole or not at all.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use signal_hook::consts::{SIGINT, SIGTERM};
use tempfile::TempPath;

use crate::options::WrongUsage;

/// Temporary files and the names that they will take. Dropping one deletes it.
type Pending = Vec<(TempPath, PathBuf)>;

/// A run's outputs. Until `commit` they are temporary files, which an error or Ctrl-C removes.
#[derive(Default)]
pub struct Staging {
    pending: Arc<Mutex<Pending>>,
    inputs: Vec<PathBuf>,
    watching_signals: bool,
}

pub struct Output {
    name: PathBuf,
    file: BufWriter<File>,
}

impl Output {
    /// Runs `write`, and names the file in its error.
    pub fn write(&mut self, write: impl FnOnce(&mut BufWriter<File>) -> Result<()>) -> Result<()> {
        write(&mut self.file).with_context(|| self.name.display().to_string())
    }
}

impl Staging {
    /// No output may replace one of `inputs`.
    pub fn new(inputs: &[&Path]) -> Self {
        let mut staging = Self::default();
        staging.inputs.extend(inputs.iter().filter_map(|path| path.canonicalize().ok()));
        staging
    }

    pub fn create(&mut self, name: &Path) -> Result<Output> {
        let file = self.open(name).with_context(|| name.display().to_string())?;
        Ok(Output { name: name.to_owned(), file: BufWriter::with_capacity(1 << 20, file) })
    }

    fn open(&mut self, name: &Path) -> Result<File> {
        let existing = fs::metadata(name).ok();
        if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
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
            pending.iter().all(|(_, other)| *other != target),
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

    /// Cleans up on a thread of its own, since the main one may be deep in a read or in a driver.
    fn watch_signals(&mut self) -> Result<()> {
        if std::mem::replace(&mut self.watching_signals, true) {
            return Ok(());
        }
        let caught = Arc::new(AtomicUsize::new(0));
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register_usize(signal, Arc::clone(&caught), signal as usize)?;
        }
        let pending = Arc::clone(&self.pending);
        thread::Builder::new().spawn(move || {
            while caught.load(Ordering::Relaxed) == 0 {
                thread::sleep(Duration::from_millis(50));
            }
            let mut pending = lock(&pending);
            pending.clear();
            // Dying of the signal, unlike `exit`, runs no driver's destructors under its threads.
            signal_hook::low_level::emulate_default_handler(caught.load(Ordering::Relaxed) as i32)
        })?;
        Ok(())
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        lock(&self.pending).clear();
    }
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
