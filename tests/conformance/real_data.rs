//! Public data sets, read from the folder that `CLKNN_DATA` names.

use std::fs;
use std::path::Path;

use clknn::ndarray::{Array2, s};

use crate::support::Case;

fn read(name: &str) -> Vec<u8> {
    let folder = std::env::var_os("CLKNN_DATA").expect("CLKNN_DATA must name the data folder");
    fs::read(Path::new(&folder).join(name)).unwrap()
}

/// The little-endian values that end a file, after a header that must hold `marker`.
fn table<T, const BYTES: usize>(
    (name, marker): (&str, &str),
    shape: (usize, usize),
    decode: fn([u8; BYTES]) -> T,
) -> Array2<T> {
    let file = read(name);
    let (header, values) = file.split_at(file.len() - shape.0 * shape.1 * BYTES);
    assert!(String::from_utf8_lossy(header).contains(marker), "{name} lacks {marker:?}");
    let values = values.as_chunks().0.iter().copied().map(decode).collect();
    Array2::from_shape_vec(shape, values).unwrap()
}

#[test]
#[ignore = "needs CLKNN_DATA"]
fn aerial_lidar_keeps_its_f64_precision() {
    let points = table(("autzen_xyz_f64.npy", "(110000, 3)"), (110_000, 3), f64::from_le_bytes);
    let answer = Case::new(&points, points.slice(s![..;110, ..])).k(10).check();

    // The data must be such that a cast would show.
    let rounded = points.mapv(|value| value as f32);
    let after_cast = Case::new(&rounded, rounded.slice(s![..;110, ..])).k(10).check();
    let differs = |&row: &usize| {
        answer.row(row).iter().zip(after_cast.row(row)).any(|(exact, cast)| exact.0 != cast.0)
    };
    assert!((0..1000).filter(differs).count() > 20);
}

#[test]
#[ignore = "needs CLKNN_DATA"]
fn a_lidar_frame_with_thousands_of_points_at_the_origin() {
    let file = ("lidar_source.ply", "element vertex 69792");
    let with_intensity = table(file, (69_792, 4), f32::from_le_bytes);
    let points = with_intensity.slice(s![.., ..3]);
    let at_origin = points.rows().into_iter().filter(|row| row.iter().all(|&value| value == 0.0));
    assert_eq!(at_origin.count(), 5107);
    Case::new(points, points.slice(s![..;70, ..])).k(10).check();
}

#[test]
#[ignore = "needs CLKNN_DATA"]
fn word_embeddings_are_ordinary() {
    let points = table(("emoji2vec.npy", "(1661, 300)"), (1661, 300), f32::from_le_bytes);
    Case::new(&points, points.slice(s![..;5, ..])).k(20).ordinary().check();
}

#[test]
#[ignore = "needs CLKNN_DATA"]
fn sift_descriptors_are_ordinary() {
    let [points, queries] = ["bigann10k_base.bvecs", "bigann10k_query.bvecs"].map(|name| {
        let file = read(name);
        Array2::from_shape_vec((file.len() / 132, 132), file).unwrap().slice_move(s![.., 4..])
    });
    Case::new(&points, &queries).ks([1, 100]).ordinary().check();
}
