//! Measures how far apart two scans are, by their Chamfer distance.
//!
//! Run it with `cargo run --example chamfer`.

use clknn::ndarray::Array2;
use clknn::{Engine, Selector};

/// Points spread evenly over a sphere, along a spiral.
fn scan_of_sphere(radius: f32, points: usize) -> Array2<f32> {
    let golden_angle = std::f32::consts::PI * (3.0 - 5_f32.sqrt());
    let place = |point: usize| {
        let height = 1.0 - (2 * point + 1) as f32 / points as f32;
        let (across, angle) = ((1.0 - height * height).sqrt(), point as f32 * golden_angle);
        [across * angle.cos(), across * angle.sin(), height].map(|value| value * radius)
    };
    (0..points).map(place).collect::<Vec<_>>().into()
}

/// The mean distance from each point of `from` to the nearest point of `to`.
fn mean_gap(engine: &Engine, from: &Array2<f32>, to: &Array2<f32>) -> clknn::Result<f64> {
    let nearest = engine.index(to).build()?.search(from, 1)?;
    Ok(nearest.distances().sum() / from.nrows() as f64)
}

/// Some authors sum squared distances instead, which `Metric::SqEuclidean` gives.
fn chamfer(engine: &Engine, one: &Array2<f32>, other: &Array2<f32>) -> clknn::Result<f64> {
    Ok(mean_gap(engine, one, other)? + mean_gap(engine, other, one)?)
}

fn main() -> clknn::Result<()> {
    let engine = Engine::new(Selector::from_env()?)?;
    let (inner, outer) = (scan_of_sphere(1.0, 20_000), scan_of_sphere(1.1, 15_000));

    let distance = chamfer(&engine, &inner, &outer)?;
    // Each way is the gap of 0.1, and a little more because the scans sample different places.
    assert!((0.2..0.203).contains(&distance), "the distance is {distance}");
    assert_eq!(chamfer(&engine, &inner, &inner)?, 0.0);
    println!("The Chamfer distance between spheres of radius 1 and 1.1 is {distance:.4}.");
    Ok(())
}
