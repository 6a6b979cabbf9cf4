//! Damages valid files at random. No reader may panic, or allocate much more than the file holds.
//!
//! `CLKNN_FUZZ_ROUNDS` sets the number of damaged copies of each file.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use rand::rngs::Xoshiro256PlusPlus as Generator;
use rand::{RngExt, SeedableRng};

use super::tests::{bin_file, encoded, npy_file, read_bytes, values, vecs_file};
use super::{CSV, Format, Part, npy::Npy, ply};

const ALLOCATION_LIMIT: usize = 1 << 20;

const FRAGMENTS: &[&[u8]] = &[
    b"\xff\xff\xff\xff",
    b"\xff\xff\xff\x7f",
    b"\0\0\0\0",
    b"\xef\xbb\xbf",
    b"\xff\xfe",
    b"\xe2\x88\x92",
    b"4294967296",
    b"18446744073709551615",
    b"1e999",
    b"0",
    b"\"",
    b"\n",
    b"\r",
    b"\n#",
    b",",
    b";",
    b"\t",
    b" ",
];

thread_local! {
    static LARGEST_ALLOCATION: Cell<usize> = const { Cell::new(0) };
}

struct Watched;

#[global_allocator]
static ALLOCATOR: Watched = Watched;

// SAFETY: every request goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Watched {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LARGEST_ALLOCATION.set(LARGEST_ALLOCATION.get().max(layout.size()));
        // SAFETY: the caller's promises are the ones that `System` needs.
        unsafe { System.alloc(layout) }
    }

    /// The library's other tests count on zeroed pages that are never touched.
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        LARGEST_ALLOCATION.set(LARGEST_ALLOCATION.get().max(layout.size()));
        // SAFETY: as in `alloc`.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: `System` allocated this block, with this layout.
        unsafe { System.dealloc(pointer, layout) }
    }
}

fn damage(file: &mut Vec<u8>, random: &mut Generator) {
    let start = random.random_range(0..=file.len());
    let end = |length: usize| file.len().min(start + length);
    let fragment = FRAGMENTS[random.random_range(0..FRAGMENTS.len())].to_vec();
    let (end, replacement) = match random.random_range(0..10) {
        0 => (file.len(), Vec::new()),
        1 => (end(random.random_range(1..9)), Vec::new()),
        2 => (start, file[start..end(16)].to_vec()),
        3 | 4 => (end(1), vec![random.random()]),
        5 | 6 => (start, fragment),
        _ => (end(fragment.len()), fragment),
    };
    file.splice(start..end, replacement);
}

fn fuzz(extension: &str, valid: &[u8]) {
    let choices = [None, Some("1,2"), Some("x")];
    let is_valid = choices.iter().any(|&columns| read_bytes(extension, valid, columns).is_ok());
    assert!(is_valid, "the undamaged file is refused");
    fuzz_with(valid, |file| {
        for columns in choices {
            let _ = read_bytes(extension, file, columns).map(|table| values(&table));
        }
    });
}

fn fuzz_with(valid: &[u8], read: impl Fn(&[u8])) {
    let rounds = std::env::var("CLKNN_FUZZ_ROUNDS").map_or(3000, |text| text.parse().unwrap());
    for seed in 0..rounds {
        let mut random = Generator::seed_from_u64(seed);
        let mut file = valid.to_vec();
        for _ in 0..random.random_range(1..6) {
            damage(&mut file, &mut random);
        }
        LARGEST_ALLOCATION.set(0);
        let outcome = catch_unwind(AssertUnwindSafe(|| read(&file)));
        let file = file.escape_ascii();
        assert!(outcome.is_ok(), "a panic on {file}");
        assert!(LARGEST_ALLOCATION.get() < ALLOCATION_LIMIT, "a large allocation on {file}");
    }
}

#[test]
fn npy() {
    let words = encoded(|x| [x, 0, 0, x]);
    fuzz("npy", &npy_file("'<f4'", "False", "(2, 3)", &words));
    fuzz("npy", &npy_file("'>i4'", "True", "(2, 3)", &words));
    fuzz("npy", &npy_file("'<f2'", "True", "(0, 3)", &[]));
    fuzz("npy", &npy_file("'<f2'", "True", "(2, 2, 3)", &words));
    let fields = "[('x', '<f4'), ('', '|V2'), ('y', '|u1', (2,)), ('w', '<U1')]";
    fuzz("npy", &npy_file(fields, "False", "(2,)", &words));
}

#[test]
fn vecs() {
    fuzz("fvecs", &vecs_file(&encoded(|x| [x, 0, 0, x])));
    fuzz("ivecs", &vecs_file(&encoded(|x| [x, 0, 0, 0])));
    fuzz("bvecs", &vecs_file(&encoded(|x| [x])));
}

#[test]
fn bin() {
    fuzz("fbin", &bin_file(2, 3, &encoded(|x| [x, 0, 0, x])));
    fuzz("ibin", &bin_file(0, 3, &[]));
    fuzz("i8bin", &bin_file(2, 3, &encoded(|x| [x])));
}

#[test]
fn text() {
    fuzz("csv", "Title\nname,x,y\n\"Å, b\",1.5,2\n\nc,3,4e1\n".as_bytes());
    fuzz("csv", b",x,y,\r\n,1,2,\r\n");
    fuzz("csv", b"x;y;z\r\n1,5;2;3\r\n4;5,25;6\r\n");
    fuzz("csv", b"\"u\" \"v\"\n\"1\" 0 0.5\n\"2\" 1 2\n");
    fuzz("txt", b"# x y z\n 1  2\t3\n4 5 6");
}

#[test]
fn xyz() {
    fuzz("xyz", b"//X Y Z R\n2\n1 2 3 4\n5 6 7 8\n");
    fuzz("xyz", b"2\nsalt\nNa 1 2 3\nCl 4 5 6\n");
    fuzz("xyz", b"1\nProperties=species:S:1:pos:R:3\nNa 1 2 3\n");
}

#[test]
fn ply() {
    for encoding in ply::tests::ENCODINGS {
        fuzz("ply", &ply::tests::mesh(encoding, "float"));
    }
}

#[test]
fn masks_and_labels() {
    for (format, valid) in [
        (&Npy as &dyn Format, npy_file("'>i2'", "True", "(2, 3)", &encoded(|x| [x, x]))),
        (&Npy, npy_file("'|b1'", "False", "(6,)", &encoded(|x| [x % 2]))),
        (CSV, b"label\n1\n-2\nTrue\n# c\n4e0\n5\n6".to_vec()),
    ] {
        let read = |file: &[u8]| {
            format.read_labels(Box::new(file.to_vec()), Part::default(), &[2, 3], &mut |_| Ok(()))
        };
        read(&valid).expect("the undamaged file is valid");
        fuzz_with(&valid, |file| drop(read(file)));
    }
}
