use std::fmt::Debug;
use std::fs;
use std::path::PathBuf;

use clknn::ndarray::Array2;
use clknn::{Collection, CollectionBuilder, Engine, ErrorKind, Metric, Selector};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

/// Every later release must read this file, so it is never written again.
pub const FORMAT_1: &[u8] = include_bytes!("format-1.clknn");

pub type Random = Xoshiro256PlusPlus;

pub fn seeded(seed: u64) -> Random {
    Random::seed_from_u64(seed)
}

pub fn host() -> Engine {
    Engine::new("host".parse().unwrap()).unwrap()
}

/// An engine for each device under test, by its own name, so that the host never stands in.
pub fn engines() -> Vec<Engine> {
    let devices = match std::env::var("CLKNN_DEVICE").is_ok_and(|text| !text.trim().is_empty()) {
        true => Engine::new(Selector::from_env().unwrap()).unwrap().devices().to_vec(),
        false => clknn::devices(),
    };
    let usable = devices.iter().filter(|device| device.unusable_reason().is_none());
    let engines = Vec::from_iter(usable.map(|device| Engine::new(device.selector()).unwrap()));
    assert!(!engines.is_empty());
    engines
}

pub fn uniform(seed: u64, rows: usize, columns: usize) -> Array2<f32> {
    let mut random = seeded(seed);
    Array2::from_shape_simple_fn((rows, columns), || random.random())
}

/// A Euclidean collection on the host, whose ids are the rows' numbers.
pub fn holding(rows: &Array2<f32>) -> Collection {
    let collection = Collection::new::<f32>(&host(), rows.ncols(), Metric::Euclidean).unwrap();
    collection.add(rows).unwrap();
    collection
}

/// A path for a collection on the host, in a folder of its own.
pub struct Site {
    pub path: PathBuf,
    folder: tempfile::TempDir,
}

impl Site {
    pub fn new() -> Self {
        Self::within(tempfile::tempdir().unwrap())
    }

    /// For a test that would spend its time in thousands of syncs.
    pub fn in_memory() -> Self {
        tempfile::tempdir_in("/dev/shm").map_or_else(|_| Self::new(), Self::within)
    }

    fn within(folder: tempfile::TempDir) -> Self {
        Self { path: folder.path().join("a.clknn"), folder }
    }

    pub fn log(&self) -> PathBuf {
        self.path.with_file_name("a.clknn-wal")
    }

    pub fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.folder).unwrap();
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
    }

    pub fn open(&self) -> CollectionBuilder {
        Collection::open(&host(), &self.path)
    }

    pub fn load(&self) -> clknn::Result<Collection> {
        Collection::load(&host(), &self.path)
    }

    /// Leaves the files as they would be if the process of this writer of theirs were killed now.
    pub fn kill(&self, writer: &Collection) {
        let paths = self.names().into_iter().map(|name| self.path.with_file_name(name));
        // Windows lets nobody read the lock's file.
        let files = Vec::from_iter(paths.map(|path| (fs::read(&path).unwrap_or_default(), path)));
        writer.close().unwrap();
        for (bytes, path) in files {
            // A reader may have the old file mapped.
            let _ = fs::remove_file(&path);
            fs::write(path, bytes).unwrap();
        }
    }

    pub fn kill_after(&self, change: impl FnOnce(&Collection)) {
        let writer = self.open().build().unwrap();
        change(&writer);
        self.kill(&writer);
    }
}

#[track_caller]
pub fn assert_error<T: Debug>(result: clknn::Result<T>, kind: ErrorKind, cause: &str) {
    let error = result.expect_err("this should fail");
    assert_eq!(error.kind(), kind, "{error}");
    assert!(error.to_string().contains(cause), "{cause:?} is missing from: {error}");
}

#[track_caller]
pub fn assert_invalid<T: Debug>(result: clknn::Result<T>, cause: &str) {
    assert_error(result, ErrorKind::InvalidInput, cause);
}
