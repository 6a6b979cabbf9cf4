//! A collection in a process that runs out of memory, or forks.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use clknn::ndarray::{Array2, s};
use clknn::{Collection, Engine, ErrorKind, Metric, NewRows, Result};

use crate::{allow_memory, alone, in_a_fork, in_a_new_process};

/// The allocator then keeps no large reserve, which would hide a limit.
const LEAN: [(&str, &str); 2] = [("MALLOC_ARENA_MAX", "1"), ("MALLOC_MMAP_THRESHOLD_", "65536")];

fn rows(count: usize, columns: usize) -> Array2<f32> {
    Array2::from_shape_fn((count, columns), |(row, column)| (row * (column + 1) % 9973) as f32)
}

fn empty(columns: usize) -> Collection {
    let engine = Engine::new("host".parse().unwrap()).unwrap();
    Collection::new::<f32>(&engine, columns, Metric::Euclidean).unwrap()
}

/// Whether the call succeeded. It may fail only for want of memory.
fn had_room<T>(outcome: Result<T>) -> bool {
    if let Some(error) = outcome.as_ref().err().filter(|it| it.kind() != ErrorKind::OutOfMemory) {
        eprintln!("{error}");
        std::process::abort();
    }
    outcome.is_ok()
}

#[test]
fn rows_that_fill_the_memory_can_be_saved() {
    let None = in_a_new_process(&LEAN) else { return };
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("full.clknn");
    for (columns, batch) in [(3, 10_000), (16, 10_000), (128, 1000), (1024, 1)] {
        for cap in [12 << 20, 15 << 20, 21 << 20] {
            let (collection, batch) = (empty(columns), rows(batch, columns));
            let child = || {
                allow_memory(Some(cap));
                let added = (0..).take_while(|_| had_room(collection.add(&batch))).count();
                collection.save(&path).unwrap();
                allow_memory(None);
                let loaded = Collection::load(collection.engine(), &path).unwrap();
                let all = loaded.get::<f32>(&Vec::from_iter(0..loaded.len())).unwrap();
                let whole = all.exact_chunks(batch.dim()).into_iter().filter(|each| each == batch);
                added > 0 && whole.count() == added && loaded.len() == added * batch.nrows()
            };
            assert_eq!(in_a_fork(child), 0, "{columns} columns in {cap} bytes");
        }
    }
}

#[test]
fn each_operation_survives_each_limit_on_memory() {
    const ROWS: usize = 150_000;
    let None = in_a_new_process(&LEAN) else { return };
    let folder = tempfile::tempdir().unwrap();
    let (path, points, collection) = (folder.path().join("a.clknn"), rows(ROWS, 3), empty(3));
    let (ids, labels) = (Vec::from_iter(0..ROWS), Vec::from_iter((0..ROWS as i64).map(|n| n % 3)));
    collection.add(NewRows::new(&points).labels(&labels)).unwrap();
    collection.save(&path).unwrap();
    let (before, moved) = (collection.to_bytes().unwrap(), &points + 1.0);
    let (engine, query) = (collection.engine(), || collection.query(points.slice(s![..20, ..])));
    let operations: [(&str, &dyn Fn() -> bool); 14] = [
        ("add", &|| had_room(collection.add(&points))),
        ("upsert", &|| had_room(collection.upsert(NewRows::new(&moved).ids(&ids)))),
        ("remove", &|| had_room(collection.remove(&ids[..ROWS / 2]))),
        ("ids", &|| had_room(collection.try_ids())),
        ("get", &|| had_room(collection.get::<f32>(&ids))),
        ("labels", &|| had_room(collection.labels(&ids))),
        ("save", &|| had_room(collection.save(&path))),
        ("load", &|| had_room(Collection::load(engine, &path))),
        ("to_bytes", &|| had_room(collection.to_bytes())),
        ("from_bytes", &|| had_room(Collection::from_bytes(engine, &before))),
        ("nearest", &|| had_room(query().nearest(5))),
        ("within", &|| had_room(query().within(50.0))),
        ("only", &|| had_room(query().only(&ids[1..]).nearest(5))),
        ("same_label", &|| had_room(query().same_label(&labels[..20]).nearest(5))),
    ];
    let mut faults = Vec::new();
    for (name, operation) in operations {
        // Each limit is a quarter above the last, until one is enough.
        let caps = std::iter::successors(Some(1 << 20), |cap| Some(cap + cap / 4));
        let enough = caps.take(24).find(|&cap| {
            let child = || {
                allow_memory(Some(cap));
                let succeeded = operation();
                allow_memory(None);
                if !succeeded && collection.to_bytes().unwrap() != before {
                    std::process::abort();
                }
                succeeded
            };
            let status = in_a_fork(child);
            faults.extend(libc::WIFSIGNALED(status).then_some((name, cap)));
            status == 0
        });
        assert!(enough.is_some(), "{name} never succeeded");
    }
    assert_eq!(faults, [], "these aborted, or failed and changed the rows");
}

#[test]
fn a_child_that_is_forked_during_a_change_has_whole_rows_and_cannot_change_them() {
    let _alone = alone();
    let (collection, batch, is_over) = (empty(2), rows(10, 2), AtomicBool::new(false));
    let child = || {
        let is_whole = collection.len() % 10 == 0 && collection.search(&batch, 1).is_ok();
        is_whole
            && collection.remove(&[0]).map_or_else(|e| e.to_string().contains("forked"), |_| true)
    };
    let statuses = thread::scope(|scope| {
        scope.spawn(|| {
            while !is_over.load(Ordering::Relaxed) {
                collection.remove(&collection.add(&batch).unwrap()).unwrap();
            }
        });
        let statuses = Vec::from_iter((0..100).map(|_| in_a_fork(child)));
        is_over.store(true, Ordering::Relaxed);
        statuses
    });
    assert_eq!(statuses, [0; 100]);
}

#[test]
fn a_forked_child_neither_writes_to_an_open_collection_nor_closes_it() {
    let _alone = alone();
    let (folder, engine) = (tempfile::tempdir().unwrap(), empty(2).engine().clone());
    let open = || Collection::open(&engine, folder.path().join("a.clknn")).columns(2).build();
    let mut inherited = Some(open().unwrap());
    inherited.iter().for_each(|collection| _ = collection.add(&rows(3, 2)).unwrap());
    let child = || {
        let collection = inherited.take().unwrap();
        let refused = collection.add(&rows(1, 2)).unwrap_err().to_string();
        refused.contains("forked") && collection.search(&rows(1, 2), 1).is_ok()
    };
    assert_eq!(in_a_fork(child), 0);
    assert_eq!(open().unwrap_err().kind(), ErrorKind::Locked);
    assert!(folder.path().join("a.clknn-wal").exists());
    assert_eq!(inherited.unwrap().add(&rows(1, 2)).unwrap(), [3]);
}
