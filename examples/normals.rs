//! Estimates the surface normals of a scan, from a plane through each point's neighbours.
//!
//! Run it with `cargo run --example normals`.

use clknn::ndarray::{Array1, Array2, Axis, array};
use clknn::{Engine, Selector};

const POINTS: usize = 20_000;
const K: usize = 12;

/// Map coordinates, in metres. f32 could not tell neighbours apart so far from zero.
const ORIGIN: [f64; 3] = [494_000.0, 4_877_000.0, 130.0];

/// A place on rolling ground, and the true normal there.
fn ground(point: usize) -> ([f64; 3], Array1<f64>) {
    // Irrational steps cover the square evenly, with no random numbers.
    let [x, y] = [0.754_877_666, 0.569_840_291].map(|step| 4.0 * (point as f64 * step).fract());
    let place = [ORIGIN[0] + x, ORIGIN[1] + y, ORIGIN[2] + 0.5 * x.sin() * y.cos()];
    (place, unit(array![-0.5 * x.cos() * y.cos(), 0.5 * x.sin() * y.sin(), 1.0]))
}

/// The upward direction in which the rows vary least: their last principal component.
fn normal_of(patch: Array2<f64>) -> Array1<f64> {
    let centred = &patch - patch.sum_axis(Axis(0)) / patch.nrows() as f64;
    let scatter = centred.t().dot(&centred);
    // Power iteration finds the largest eigenvalue, and this makes the smallest one the largest.
    let reversed = Array2::eye(3) * scatter.diag().sum() - scatter;
    (0..32).fold(array![0.0, 0.0, 1.0], |normal, _| unit(reversed.dot(&normal)))
}

fn unit(vector: Array1<f64>) -> Array1<f64> {
    &vector / vector.dot(&vector).sqrt()
}

fn main() -> clknn::Result<()> {
    let (places, true_normals): (Vec<_>, Vec<_>) = (0..POINTS).map(ground).unzip();
    let scan = Array2::from(places);

    let graph = Engine::new(Selector::from_env()?)?.index(&scan).build()?.graph(K)?;

    let mut worst_degrees = 0.0_f64;
    for (neighbours, truth) in graph.indices().rows().into_iter().zip(true_normals) {
        let normal = normal_of(scan.select(Axis(0), &neighbours.to_vec()));
        let degrees = normal.dot(&truth).clamp(-1.0, 1.0).acos().to_degrees();
        assert!(degrees < 3.0, "a normal is {degrees} degrees off");
        worst_degrees = worst_degrees.max(degrees);
    }
    println!("All {POINTS} normals are within {worst_degrees:.2} degrees of the true ones.");
    Ok(())
}
