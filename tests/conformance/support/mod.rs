//! What the topics share: data, the oracle, the devices under test and the runner.

mod case;
pub mod data;
mod distance;
mod oracle;
mod targets;
mod terms;

pub use case::Case;
pub use distance::EARTH_RADIUS;
pub use oracle::Answer;
pub use targets::{
    MIB, Target, default_target, hook_targets, opencl_targets, targets, under_limit,
};

use std::fmt::Debug;

use clknn::ErrorKind;

/// Picks by `CLKNN_TEST_SIZE`. A simulator runs about a thousandth of the pairs in the same time.
pub fn sized<T>(full: T, small: T) -> T {
    match std::env::var("CLKNN_TEST_SIZE").unwrap_or_default().as_str() {
        "" | "full" | "long" => full,
        "small" => small,
        other => panic!("CLKNN_TEST_SIZE is {other:?}; use full, long or small"),
    }
}

/// The seeds of a random test. Nearly each needs new kernels, so only a `long` run takes them all.
pub fn seeds(long: u64, small: u64) -> std::ops::Range<u64> {
    let is_long = std::env::var("CLKNN_TEST_SIZE").is_ok_and(|size| size == "long");
    0..sized(if is_long { long } else { long / 3 }, small)
}

/// Expects an error of this kind whose message holds each of `words`.
#[track_caller]
pub fn assert_error<T: Debug>(result: clknn::Result<T>, kind: ErrorKind, words: &[&str]) {
    let error = result.expect_err("this should fail");
    assert_eq!(error.kind(), kind, "{error}");
    for word in words {
        assert!(error.to_string().contains(word), "{word:?} is missing from: {error}");
    }
}
