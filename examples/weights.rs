//! Tries several feature weights on one index, with a pre hook that is compiled once.
//!
//! Run it with `cargo run --example weights`. Hooks need an OpenCL device with fp64.

use clknn::ndarray::{Array2, array};
use clknn::{Engine, Hook, Selector};

const SAMPLES: usize = 3000;
const CLASSES: usize = 3;

/// The first feature gives the class away. The others say nothing, on a far larger scale.
fn features(sample: usize) -> [f64; 3] {
    let noise = |step: f64| (sample as f64 * step).sin();
    [(sample % CLASSES) as f64 + 0.2 * noise(1.0), 900.0 * noise(2.3), 900.0 * noise(3.71)]
}

fn main() -> clknn::Result<()> {
    let samples = Array2::from((0..SAMPLES).map(features).collect::<Vec<_>>());
    let engine = Engine::new(Selector::from_env()?)?;
    let index = engine.index(&samples).build()?;
    // SAFETY: each search below gives it a weight for each column.
    let mut hook = unsafe { Hook::new("return value * weights[column];") };

    let mut accuracies = Vec::new();
    for weights in [array![1.0, 1.0, 1.0], array![1.0, 0.02, 0.02], array![1.0, 0.001, 0.001]] {
        hook.set("weights", &weights);
        let found = index.query_self().pre_hook(&hook).nearest(1)?;

        let scaled_first = engine.index(&(&samples * &weights)).build()?.graph(1)?;
        assert_eq!(found.distances(), scaled_first.distances());

        let pairs = found.indices().into_iter().enumerate();
        let right = pairs.filter(|&(sample, nearest)| sample % CLASSES == nearest % CLASSES);
        let accuracy = right.count() as f64 / SAMPLES as f64;
        println!("With the weights {weights}, {accuracy:.2} of neighbours have the right class.");
        accuracies.push(accuracy);
    }
    assert!(accuracies[0] < 0.9 && accuracies[2] == 1.0);
    Ok(())
}
