//! Many threads on one collection.

use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;

use clknn::ndarray::{Array2, s};
use clknn::{Collection, Metric, NO_MATCH, NewRows};

use crate::support::{Site, assert_invalid, holding, host, uniform};

const THREADS: usize = 16;
const BLOCK: usize = 48;
const ROUNDS: usize = 40;

#[test]
fn sixteen_threads_see_only_states_that_existed() {
    change_and_search(&Collection::new::<f32>(&host(), 1, Metric::Euclidean).unwrap());
    let site = Site::new();
    let open = site.open().columns(1).build().unwrap();
    change_and_search(&open);
    assert_eq!(site.load().unwrap().to_bytes().unwrap(), open.to_bytes().unwrap());
}

/// Each thread owns a block of ids, which it replaces or removes as a whole. In round `r` its rows lie
/// at the distance `r` from the origin, so a search shows which round of each block it saw.
fn change_and_search(collection: &Collection) {
    let (origin, start) = (Array2::<f32>::zeros((1, 1)), Barrier::new(THREADS));
    let [begun, ended] = [(); 2].map(|()| [(); THREADS].map(|()| AtomicUsize::new(0)));
    let is_absent = |round: usize| round.is_multiple_of(5);
    let work = |own: usize| {
        let (ids, mut seen) = (Vec::from_iter((own..).step_by(THREADS).take(BLOCK)), Vec::new());
        start.wait();
        for round in 1..=ROUNDS {
            begun[own].store(round, SeqCst);
            if is_absent(round) {
                assert_eq!(collection.remove(&ids).unwrap(), BLOCK);
            } else {
                let rows = Array2::from_elem((BLOCK, 1), round as f32);
                collection.upsert(NewRows::new(&rows).ids(&ids)).unwrap();
            }
            ended[own].store(round, SeqCst);
            thread::yield_now();

            let least = ended.each_ref().map(|round| round.load(SeqCst));
            let found = collection.search(&origin, THREADS * BLOCK + 1).unwrap();
            let most = begun.each_ref().map(|round| round.load(SeqCst));
            let mut blocks = [const { Vec::new() }; THREADS];
            for (&id, &distance) in found.indices().iter().zip(found.distances()) {
                if id != NO_MATCH {
                    blocks[id % THREADS].push((id / THREADS, distance as usize));
                }
            }
            seen.push(std::array::from_fn(|owner| {
                let (block, mut possible) = (&blocks[owner], least[owner]..=most[owner]);
                let Some(&(_, round)) = block.first() else {
                    assert!(possible.any(is_absent), "block {owner} is missing");
                    return None;
                };
                assert!(possible.contains(&round), "round {round} is outside {possible:?}");
                assert_eq!(*block, Vec::from_iter((0..BLOCK).map(|nth| (nth, round))));
                Some(round)
            }));
        }
        seen
    };
    let states: Vec<[Option<usize>; THREADS]> = thread::scope(|scope| {
        let threads = Vec::from_iter((0..THREADS).map(|own| scope.spawn(move || work(own))));
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    // States that existed came one after another, so none is both ahead of another and behind it.
    let is_ahead = |one: &[Option<usize>], other: &[Option<usize>]| {
        one.iter().zip(other).any(|(own, theirs)| theirs.is_some() && own > theirs)
    };
    for (one, other) in states.iter().flat_map(|one| states.iter().map(move |other| (one, other))) {
        assert!(!(is_ahead(one, other) && is_ahead(other, one)), "{one:?} and {other:?}");
    }
    assert!(collection.is_empty());
}

/// The collection is large enough for its small searches to share passes.
#[test]
fn threads_that_share_passes_get_their_own_answers() {
    let (rows, queries) = (uniform(1, 9000, 256), uniform(2, 3, 256));
    let (collection, index) = (holding(&rows), host().index(&rows).build().unwrap());
    let edge = index.search(&queries, 2).unwrap().distances()[[0, 1]];
    let start = Barrier::new(THREADS);
    let work = |own: usize| {
        let (narrow, k) = (queries.slice(s![own % 3.., ..]), own + 1);
        let (wide, radius) = (narrow.mapv(f64::from), if own < 6 { edge } else { f64::INFINITY });
        let expected =
            index.query(narrow).max_distance(radius).nearest(k).map(|all| all.into_arrays());
        let (expected, bad) = (expected.unwrap(), Array2::from_elem((1, 256), f32::NAN));
        start.wait();
        for _ in 0..10 {
            let query =
                if own % 4 == 3 { collection.query(&wide) } else { collection.query(narrow) };
            assert_eq!(query.max_distance(radius).nearest(k).unwrap().into_arrays(), expected);
            assert_invalid(collection.search(&bad, 1), "row 0, column 0");
        }
    };
    thread::scope(|scope| (0..THREADS).for_each(|own| drop(scope.spawn(move || work(own)))));
}
