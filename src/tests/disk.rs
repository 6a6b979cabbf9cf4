//! A collection on a disk that fails at any step, or loses its power there.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, Seek};
use std::ops::ControlFlow;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::thread;

use ndarray::Array2;

use crate::api::Engine;
use crate::collection::{Collection, NewRows};
use crate::model::{ErrorKind, Metric, Result};
use crate::system::disk::{Step, WATCHER};

const NAMES: [&str; 2] = ["a.clknn", "a.clknn-wal"];

/// The bytes of the file and of its log, if they are there.
type Image = [Option<Vec<u8>>; 2];

/// What a power cut would leave of a folder.
#[derive(Default)]
struct Disk {
    folder: PathBuf,
    /// By inode. They stay open, so that no number is used again.
    files: HashMap<u64, File>,
    synced_contents: HashMap<u64, Vec<u8>>,
    synced_names: [Option<u64>; 2],
    /// All that a cut could have left since these were last taken.
    images: HashSet<Image>,
    steps: usize,
    failing: std::ops::Range<usize>,
    failed: Vec<&'static str>,
}

fn contents(file: &File) -> Vec<u8> {
    let mut bytes = vec![0; file.metadata().unwrap().len() as usize];
    file.read_exact_at(&mut bytes, 0).map(|()| bytes).unwrap()
}

impl Disk {
    fn inode(&mut self, path: &Path) -> Option<u64> {
        let file = File::open(path).ok()?;
        let inode = file.metadata().unwrap().ino();
        self.files.insert(inode, file);
        Some(inode)
    }

    fn names(&mut self) -> [Option<u64>; 2] {
        NAMES.map(|name| self.inode(&self.folder.join(name)))
    }

    /// Each name, and each file's contents, may be as they were last synced or as they are now.
    fn cut_the_power(&mut self) {
        let names = self.names();
        let [files, logs] = [0, 1].map(|nth| {
            let both = |inode: Option<u64>| {
                let synced = |inode| self.synced_contents.get(&inode).cloned().unwrap_or_default();
                [inode.map(synced), inode.map(|inode| contents(&self.files[&inode]))]
            };
            HashSet::<_>::from_iter([names[nth], self.synced_names[nth]].into_iter().flat_map(both))
        });
        for file in files {
            self.images.extend(logs.iter().map(|log| [file.clone(), log.clone()]));
        }
    }

    fn take(&mut self, step: Step<'_>) -> io::Result<()> {
        self.cut_the_power();
        self.steps += 1;
        if self.failing.contains(&(self.steps - 1)) {
            self.failed.push(match step {
                // A write that fails may leave some bytes, but does not move the position.
                Step::Write(mut file, bytes) => {
                    let position = file.stream_position()?;
                    file.write_all_at(&bytes[..bytes.len() / 2], position).map(|()| "write")?
                }
                Step::Sync(_) => "sync",
                Step::Resize => "resize",
                Step::Rename => "rename",
                Step::Remove => "remove",
            });
            return Err(io::ErrorKind::StorageFull.into());
        }
        if let Step::Sync(file) = step {
            let (found, all) = (file.metadata()?, fs::read_dir(&self.folder)?);
            all.for_each(|entry| _ = self.inode(&entry.unwrap().path()));
            match found.is_dir() {
                true => self.synced_names = self.names(),
                false => {
                    _ = self
                        .synced_contents
                        .insert(found.ino(), contents(&self.files[&found.ino()]))
                }
            }
        }
        Ok(())
    }
}

/// Real syncs would add nothing but time to the model's, and in memory they take none.
fn folder() -> tempfile::TempDir {
    tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap()
}

fn host() -> Engine {
    Engine::new("host".parse().unwrap()).unwrap()
}

fn rows(count: usize, value: f32) -> Array2<f32> {
    Array2::from_elem((count, 2), value)
}

#[derive(Clone, Copy, Debug)]
enum Call {
    Open,
    Change(fn(&Collection) -> Result<()>),
    Close,
    Kill,
    /// Of an empty collection, whose bytes are those of a new file.
    Save,
    Delete,
}

const ADD: Call = Call::Change(|to| to.add(&rows(1, 1.0)).map(drop));
const ADD_ENOUGH_TO_FOLD: Call = Call::Change(|to| to.add(&rows(260, 2.0)).map(drop));
const REMOVE: Call = Call::Change(|from| from.remove(&[0, 5]).map(drop));
const UPSERT: Call = Call::Change(|to| to.upsert(NewRows::new(&rows(2, 3.0)).ids(&[3, 900])));

const CALLS: [Call; 19] = {
    use Call::{Close, Delete, Kill, Open, Save};
    [
        Open,
        ADD,
        Kill,
        Delete,
        Open,
        ADD,
        Kill,
        Save,
        Open,
        ADD,
        ADD_ENOUGH_TO_FOLD,
        REMOVE,
        Kill,
        Open,
        UPSERT,
        Close,
        Open,
        ADD,
        Close,
    ]
};

/// What each image loads as, in the bytes of a save. An image with no file loads as none.
struct Loader {
    engine: Engine,
    folder: tempfile::TempDir,
    known: HashMap<Image, Vec<u8>>,
}

impl Loader {
    fn load(&mut self, image: Image) -> &Vec<u8> {
        self.known.entry(image).or_insert_with_key(|image| {
            let paths = NAMES.map(|name| self.folder.path().join(name));
            for (path, bytes) in paths.iter().zip(image) {
                let _ = fs::remove_file(path);
                bytes.iter().for_each(|bytes| fs::write(path, bytes).unwrap());
            }
            let load = |_| Collection::load(&self.engine, &paths[0]).unwrap().to_bytes().unwrap();
            image[0].as_ref().map(load).unwrap_or_default()
        })
    }
}

/// Makes the calls while these steps fail, but none after the first call that they hit. A call that
/// fails is made again. Gives the kinds of the steps that failed.
fn run(failing: std::ops::Range<usize>, loader: &mut Loader) -> Vec<&'static str> {
    let (folder, engine, fails_once) = (folder(), host(), failing.len() == 1);
    let path = folder.path().join(NAMES[0]);
    let disk =
        Rc::new(RefCell::new(Disk { folder: folder.path().into(), failing, ..Disk::default() }));
    let watched = disk.clone();
    WATCHER.set(Some(Box::new(move |step| watched.borrow_mut().take(step))));

    let empty = || Collection::new::<f32>(&engine, 2, Metric::Euclidean).unwrap();
    let (mut twin, mut open, mut before) = (empty(), None::<Collection>, Vec::new());
    for (nth, call) in CALLS.into_iter().enumerate() {
        match call {
            Call::Change(change) => change(&twin).unwrap(),
            Call::Save | Call::Delete => twin = empty(),
            _ => {}
        }
        let after =
            if matches!(call, Call::Delete) { Vec::new() } else { twin.to_bytes().unwrap() };
        loop {
            let outcome = match call {
                Call::Open => {
                    Collection::open(&engine, &path).columns(2).build().map(|new| open = Some(new))
                }
                Call::Change(change) => change(open.as_ref().unwrap()),
                Call::Close => open.take().map_or(Ok(()), |open| open.close()),
                Call::Save => twin.save_overwriting(&path),
                // A writer that has lost its lock leaves the files as they are.
                Call::Kill => {
                    fs::remove_file(folder.path().join(".clknn-lock-a.clknn")).unwrap();
                    open.take().unwrap().close().unwrap_err();
                    Ok(())
                }
                Call::Delete => {
                    let disk = &mut disk.borrow_mut();
                    disk.synced_names[0] = None;
                    fs::remove_file(&path).unwrap();
                    Ok(())
                }
            };
            let disk = &mut *disk.borrow_mut();
            let place =
                format!("call {nth} ({call:?}) gave {outcome:?} as {:?} failed", disk.failing);
            for image in disk.images.drain() {
                assert!([&before, &after].contains(&loader.load(image)), "during {place}");
            }
            let is_change = matches!(call, Call::Change(_));
            let allowed = match outcome {
                Ok(()) => vec![&after],
                Err(_) if is_change && fails_once => vec![&before],
                Err(_) => vec![&before, &after],
            };
            disk.cut_the_power();
            for image in disk.images.drain() {
                assert!(allowed.contains(&loader.load(image)), "after {place}");
            }
            open.iter()
                .for_each(|open| assert!(open.to_bytes().unwrap() == *allowed[0], "{place}"));
            let Err(error) = outcome else {
                disk.failing.end *= usize::from(disk.failed.is_empty());
                break;
            };
            assert!(error.kind() == ErrorKind::Io && !disk.failing.is_empty(), "{place}");
            disk.failing = 0..0;
        }
        before = after;
    }
    WATCHER.set(None);
    let failed = disk.take().failed;
    let names = fs::read_dir(folder.path()).unwrap().count();
    assert!(names == 1 || names == 2 && !failed.is_empty(), "{names} files are left");
    failed
}

#[test]
fn no_returned_change_is_lost_whichever_step_fails_and_wherever_the_power_is_cut() {
    let mut loader = Loader { engine: host(), folder: folder(), known: HashMap::new() };
    let mut kinds = HashSet::new();
    for step in 0.. {
        let Some(&kind) = run(step..step + 1, &mut loader).first() else { break };
        kinds.insert(kind);
        // The disk also refuses all that would undo the step.
        run(step..usize::MAX, &mut loader);
    }
    assert_eq!(kinds, HashSet::from(["write", "sync", "resize", "rename", "remove"]));
}

/// Eight changes arrive while the sync of a first one is held up. Gives the first one's outcome, the
/// others' ids, and the number of syncs that those took.
fn changes_behind_a_slow_sync(outcome: io::Result<()>) -> (Result<Vec<usize>>, Vec<usize>, usize) {
    let (folder, engine, row) = (folder(), host(), rows(1, 0.0));
    let path = folder.path().join(NAMES[0]);
    let collection = Collection::open(&engine, &path).columns(2).build().unwrap();
    collection.add(&row).unwrap();
    let ((in_sync, hears_of_sync), (release, released)) = (mpsc::channel(), mpsc::channel());
    let ((in_turn, hears_of_turn), syncs) = (mpsc::channel(), Arc::new(AtomicUsize::new(0)));
    let first = || {
        let mut once = Some((in_sync, released));
        WATCHER.set(Some(Box::new(move |step| {
            match once.take_if(|_| matches!(step, Step::Sync(_))) {
                Some((in_sync, released)) => {
                    in_sync.send(()).map(|()| released.recv().unwrap()).unwrap()
                }
                None => Ok(()),
            }
        })));
        collection.add(&row)
    };
    let other = || {
        let syncs = syncs.clone();
        WATCHER.set(Some(Box::new(move |step| {
            syncs.fetch_add(matches!(step, Step::Sync(_)).into(), SeqCst);
            Ok(())
        })));
        let tell = |_| {
            in_turn.send(()).unwrap();
            ControlFlow::Continue(())
        };
        collection.add_watched(NewRows::new(&row), tell).unwrap()[0]
    };
    let (first, mut ids) = thread::scope(|scope| {
        let first = scope.spawn(first);
        hears_of_sync.recv().unwrap();
        let others = [(); 8].map(|()| scope.spawn(other));
        hears_of_turn.iter().take(8).count();
        // This gets its turn once the last of them has been queued.
        collection.add_watched(NewRows::new(&row), |_| ControlFlow::Break(())).unwrap_err();
        assert_eq!(collection.ids(), [0], "a change is seen before it is on the disk");
        release.send(outcome).unwrap();
        (first.join().unwrap(), others.map(|other| other.join().unwrap()).to_vec())
    });
    assert_eq!(Collection::load(&engine, &path).unwrap().ids(), collection.ids());
    ids.sort_unstable();
    (first, ids, syncs.load(SeqCst))
}

#[test]
fn changes_that_arrive_during_a_sync_share_the_next() {
    let (first, ids, syncs) = changes_behind_a_slow_sync(Ok(()));
    assert_eq!((first.unwrap(), ids, syncs), (vec![1], Vec::from_iter(2..10), 1));
}

#[test]
fn changes_that_built_on_a_failed_one_start_again() {
    let (first, ids, _) = changes_behind_a_slow_sync(Err(io::ErrorKind::StorageFull.into()));
    assert_eq!((first.unwrap_err().kind(), ids), (ErrorKind::Io, Vec::from_iter(1..9)));
}
