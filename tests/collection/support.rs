use std::fmt::Debug;

use clknn::ndarray::Array2;
use clknn::{Collection, Engine, ErrorKind, Metric, Selector};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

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
