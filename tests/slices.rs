//! Slices, and slices of arrays, as points, queries and results.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use clknn::ndarray::array;
use clknn::{Engine, Error, ErrorKind, Input, Metric, Points};
use rand::rngs::Xoshiro256PlusPlus as Generator;
use rand::{RngExt, SeedableRng};

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: it passes each call on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller has the same duties.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

const POINTS: [[f32; 2]; 3] = [[6.0, 8.0], [0.0, 1.0], [3.0, 4.0]];
const QUERIES: [[f32; 2]; 2] = [[0.0, 0.0], [6.0, 8.0]];

fn host() -> Engine {
    Engine::new("host".parse().unwrap()).unwrap()
}

fn assert_finds_the_nearest<'a>(points: impl Into<Input<'a>>, queries: impl Into<Input<'a>>) {
    let found = host().index(points).build().unwrap().search(queries.into(), 2).unwrap();
    assert_eq!(found.indices(), array![[1, 2], [0, 2]]);
    assert_eq!(found.distances(), array![[1.0, 5.0], [0.0, 5.0]]);
}

fn assert_invalid(error: Error, words: &str) {
    assert_eq!(error.kind(), ErrorKind::InvalidInput);
    assert!(error.to_string().contains(words), "{error}");
}

#[test]
fn each_inner_array_is_a_row() {
    let (points, queries) = (Vec::from(POINTS), Vec::from(QUERIES));
    assert_finds_the_nearest(&POINTS, &QUERIES);
    assert_finds_the_nearest(&points, &queries);
    assert_finds_the_nearest(points.as_slice(), queries.as_slice());
    assert_finds_the_nearest(&[[6_u8, 8], [0, 1], [3, 4]], &[[0.0, 0.0], [6.0, 8.0]]);
}

#[test]
fn a_flat_slice_lies_row_after_row() {
    let points = Points::from_slice(POINTS.as_flattened(), 2).unwrap();
    let queries = Points::from_slice(QUERIES.as_flattened(), 2).unwrap();
    assert_finds_the_nearest(points, queries);
}

#[test]
fn an_empty_slice_is_no_queries() {
    let index = host().index(&POINTS).build().unwrap();
    assert_eq!(index.search(&QUERIES[..0], 1).unwrap().indices().dim(), (0, 1));
}

#[test]
fn a_slice_must_hold_whole_rows() {
    let refusal = |columns| Points::from_slice(&[0.0_f32; 7], columns).unwrap_err();
    assert_invalid(refusal(3), "7 values do not fill whole rows of 3");
    assert_invalid(refusal(8), "7 values do not fill whole rows of 8");
    assert_invalid(refusal(0), "0 dimensions");
    assert_invalid(refusal(usize::MAX), "dimensions");
    assert_invalid(host().index(&[[0.0_f32; 0]; 2]).build().unwrap_err(), "0 dimensions");
}

#[test]
fn a_tree_answers_one_query_into_slices_with_no_allocation() {
    let mut random = Generator::seed_from_u64(0);
    // So coarse a lattice has ties and duplicates.
    let mut place = || [(); 3].map(|()| (random.random::<f32>() * 40.0).round());
    let [mut points, queries] =
        [30_000, 20].map(|count| Vec::from_iter((0..count).map(|_| place())));
    points[7][1] = f32::NAN;
    let builders = [
        host().index(&points),
        host().index(&points).metric(Metric::Manhattan).periodic(&[40.0; 3]),
        Engine::new("auto".parse().unwrap()).unwrap().index(&points).metric(Metric::Chebyshev),
    ];
    for builder in builders {
        let index = builder.skip_invalid(true).build().unwrap();
        index.prepare(1, 10).unwrap();
        for k in [1, 16, 17, 1024] {
            let expected = index.search(&queries, k).unwrap();
            let (mut indices, mut distances) = (vec![0; k], vec![0.0; k]);
            for (row, query) in queries.iter().enumerate() {
                let before = ALLOCATIONS.get();
                index.search_into(query, &mut indices, &mut distances).unwrap();
                assert_eq!(ALLOCATIONS.get(), before, "{index:?}, k = {k}");
                assert_eq!(indices, expected.indices().row(row).to_vec());
                assert_eq!(distances, expected.distances().row(row).to_vec());
            }
        }
    }
}

#[test]
fn a_search_into_slices_refuses_what_any_search_does() {
    let index = host().index(&POINTS).periodic(&[10.0; 2]).build().unwrap();
    let search = |query: &[f64], k: usize, room: usize| {
        let (mut indices, mut distances) = (vec![0; k], vec![0.0; room]);
        let before = ALLOCATIONS.get();
        index.search_into(query, &mut indices, &mut distances)?;
        Ok::<_, Error>((ALLOCATIONS.get() > before, indices, distances))
    };
    // So few points get their tree from the calls themselves.
    for has_tree in [false, true] {
        assert_eq!(search(&[0.0, 0.0], 1, 1).unwrap(), (!has_tree, vec![1], vec![1.0]));
        assert_invalid(
            search(&[0.0, f64::NAN], 1, 1).unwrap_err(),
            "row 0, column 1 of the queries",
        );
        assert_invalid(search(&[0.0, 11.0], 1, 1).unwrap_err(), "outside the box");
        assert_invalid(search(&[0.0], 1, 1).unwrap_err(), "1 dimensions");
        assert_invalid(search(&[], 1, 1).unwrap_err(), "0 dimensions");
        assert_invalid(search(&[0.0, 0.0], 0, 0).unwrap_err(), "k is 0");
        assert_invalid(search(&[0.0, 0.0], 4, 4).unwrap_err(), "k is 4");
        assert_invalid(search(&[0.0, 0.0], 2, 1).unwrap_err(), "room for 2 indices and for 1");
    }
}
