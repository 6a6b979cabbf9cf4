//! Public data sets and other programs' files, read from the folder that `CLKNN_DATA` names.

use std::fs;
use std::ops::{BitOr, BitXor};
use std::path::PathBuf;

use crate::support::{Folder, expect_status, neighbours};

fn data(name: &str) -> PathBuf {
    let folder = std::env::var_os("CLKNN_DATA").expect("CLKNN_DATA must name the data folder");
    fs::canonicalize(folder).unwrap().join(name)
}

/// Returns stdout and stderr.
fn search(points: &str, queries: &str, flags: &str, status: i32) -> (String, String) {
    let folder = Folder::new();
    let mut command = folder.command(&format!("search {flags}"));
    expect_status(command.args([data(points), data(queries)]), status)
}

/// The default device's answer, which must be the host's to the byte.
fn search_on_both(points: &str, queries: &str, flags: &str) -> Vec<(usize, f64)> {
    let on = |device| search(points, queries, &format!("{flags} --device {device}"), 0).0;
    let stdout = on("cpu");
    assert!(stdout == on("host"), "the device and the host differ");
    neighbours(&stdout)
}

fn cities() -> Vec<(f64, f64)> {
    let text = fs::read_to_string(data("cities.csv")).unwrap();
    // Counted from the end, since a name may hold a comma.
    let cell = |line: &str, n| line.rsplit(',').nth(n).unwrap().parse::<f64>().unwrap();
    text.lines().skip(1).map(|line| (cell(line, 3), cell(line, 2))).collect()
}

fn byte_rows(name: &str, d: usize) -> Vec<Vec<u8>> {
    let (header, prefix) = if name.ends_with("vecs") { (0, 4) } else { (8, 0) };
    let file = fs::read(data(name)).unwrap();
    file[header..].chunks(prefix + d).map(|row| row[prefix..].to_vec()).collect()
}

/// Publishers order ties as they like, so each rank must agree on the distance.
fn assert_matches_truth(set: &str, extension: &str, d: usize) {
    let [base, query] = ["base", "query"].map(|part| format!("{set}_{part}.{extension}"));
    let found = search_on_both(&base, &query, "-k 100");
    let (points, queries) = (byte_rows(&base, d), byte_rows(&query, d));
    let truth = byte_rows(&format!("{set}_groundtruth.ivecs"), 400);
    assert_eq!(found.len(), truth.len() * 100);
    for ((found, truth), query) in found.chunks(100).zip(truth).zip(queries) {
        let distance_to = |index: usize| {
            let squares = points[index].iter().zip(&query).map(|(a, b)| f64::from(a.abs_diff(*b)));
            squares.map(|difference| difference * difference).sum::<f64>().sqrt()
        };
        for (&(index, distance), published) in found.iter().zip(truth.as_chunks().0) {
            assert_eq!(distance, distance_to(index));
            assert_eq!(distance, distance_to(u32::from_le_bytes(*published) as usize));
        }
        assert!(found.is_sorted_by(|a, b| (a.1, a.0) < (b.1, b.0)));
    }
}

#[test]
#[ignore = "needs CLKNN_DATA"]
fn bigann_matches_the_published_truth() {
    assert_matches_truth("bigann10k", "bvecs", 128);
}

#[test]
#[ignore = "needs CLKNN_DATA"]
fn fashion_mnist_matches_the_published_truth() {
    assert_matches_truth("fmnist", "u8bin", 784);
}

#[test]
#[ignore = "needs CLKNN_DATA"]
fn other_programs_files_are_read_or_refused_clearly() {
    let readable = [
        ("siftsmall_learn_256pts.fbin", 256),
        ("siftsmall_query.fvecs", 100),
        ("svs_known_f32.fvecs", 5),
        ("pdal_autzen.pts", 10),
        ("pdal_fields.npy", 1065),
    ];
    let refused = [
        ("npyz_plain.npy", "1-D, of length 4"),
        ("npyz_structured.npy", "--columns: no column is named \"x\""),
        ("damaged_chunk_size.h5", "a chunk lies outside it"),
        ("python3.npy", "1-D, of length 2"),
        ("win64python2.npy", "1-D, of length 2"),
    ];
    let batches = ["npyz_c-order.npy", "npyz_f-order.npy"].map(|name| format!("formats/{name}"));
    let count = readable.len() + refused.len() + batches.len();
    assert_eq!(fs::read_dir(data("formats")).unwrap().count(), count);
    // The same two clouds of three points, in C's order and in Fortran's.
    let themselves = (0..6).map(|row| format!("{},{1},0,{1},0.0", row / 3, row % 3));
    assert!(search(&batches[0], &batches[1], "-k 1", 0).0.lines().skip(1).eq(themselves));
    for (name, rows) in readable {
        let file = format!("formats/{name}");
        let themselves: Vec<_> = (0..rows).map(|row| (row, 0.0)).collect();
        assert_eq!(search_on_both(&file, &file, "-k 1"), themselves);
    }
    for (name, cause) in refused {
        let file = format!("formats/{name}");
        let (_, stderr) = search(&file, &file, "-k 1", 1);
        assert!(stderr.contains(name) && stderr.contains(cause), "{stderr}");
    }
}

#[test]
#[ignore = "needs CLKNN_DATA"]
fn a_digit_is_nearest_to_its_own_kind() {
    let text = fs::read_to_string(data("digits.csv")).unwrap();
    let labels: Vec<_> = text.lines().map(|line| line.rsplit(',').next()).collect();
    let found = search_on_both("digits.csv", "digits.csv", "-k 2 --columns 0-63");
    let agreeing = found.chunks(2).zip(&labels).filter(|(row, label)| labels[row[1].0] == **label);
    assert_eq!((found.len() / 2, agreeing.count()), (1797, 1776));
}

#[test]
#[ignore = "needs CLKNN_DATA"]
fn cities_by_column_name_match_brute_force() {
    let cities = cities();
    let found = search_on_both("cities.csv", "cities.csv", "-k 2 --columns lat,lon");
    assert_eq!(found.len(), 2 * 6204);
    for (row, from) in found.chunks(2).zip(&cities).step_by(20) {
        let mut all: Vec<_> =
            cities.iter().map(|to| (to.0 - from.0).hypot(to.1 - from.1)).collect();
        all.sort_by(f64::total_cmp);
        assert!((row[1].1 - all[1]).abs() < 1e-12);
    }
    assert!(search("cities.csv", "cities.csv", "-k 2", 1).1.contains("--columns"));
}

/// The rows of `size` bytes that follow a header's last line.
fn rows_after<T>(name: &str, header_end: &str, size: usize, row: impl Fn(&[u8]) -> T) -> Vec<T> {
    let (file, end) = (fs::read(data(name)).unwrap(), header_end.as_bytes());
    let start = file.windows(end.len()).position(|bytes| bytes == end).unwrap() + end.len();
    file[start..].chunks(size).map(row).collect()
}

fn float32s(bytes: &[u8]) -> Vec<f64> {
    bytes.as_chunks().0.iter().map(|&value| f32::from_le_bytes(value).into()).collect()
}

/// Checks about 200 rows of a file's graph against a sort of all distances.
///
/// With no tolerance the indices must agree too, since ties then fall in one way only.
fn assert_graph<P>(
    (name, flags): (&str, &str),
    points: &[P],
    tolerance: f64,
    distance: impl Fn(&P, &P) -> f64,
) {
    const K: usize = 8;
    let folder = Folder::new();
    let mut command = folder.command(&format!("graph -k {K} --device cpu {flags}"));
    let found = neighbours(&expect_status(command.arg(data(name)), 0).0);
    assert_eq!(found.len(), points.len() * K);
    for (query, row) in found.chunks(K).enumerate().step_by(points.len() / 200) {
        let all: Vec<_> = points.iter().map(|point| distance(&points[query], point)).collect();
        let mut others: Vec<_> = (0..points.len()).filter(|&index| index != query).collect();
        others.sort_by(|&a, &b| all[a].total_cmp(&all[b]));
        for (rank, (&(index, distance), &best)) in row.iter().zip(&others).enumerate() {
            let is_close = |index: usize| (all[index] - distance).abs() <= tolerance;
            let is_new = index != query && row[..rank].iter().all(|earlier| earlier.0 != index);
            assert!(
                is_new && is_close(index) && is_close(best) && (tolerance > 0.0 || index == best),
                "{flags}: query {query} has {index} at {distance}, expected {best} at {}",
                all[best]
            );
        }
    }
}

fn great_circle(from: &(f64, f64), to: &(f64, f64)) -> f64 {
    let haversine = |degrees: f64| (degrees.to_radians() / 2.0).sin().powi(2);
    let cosines = from.0.to_radians().cos() * to.0.to_radians().cos();
    2.0 * 6_371_008.8
        * (haversine(to.0 - from.0) + cosines * haversine(to.1 - from.1)).sqrt().asin()
}

#[test]
#[ignore = "needs CLKNN_DATA"]
fn cities_match_the_textbook_haversine() {
    let (cities, flags) = (cities(), "--columns lat,lon --metric haversine");
    assert_graph(("cities.csv", flags), &cities, 1e-6, great_circle);

    let folder = Folder::new();
    let mut command = folder.command(&format!("radius -r 50000 --device cpu {flags}"));
    let (stdout, _) = expect_status(command.args([data("cities.csv"), data("cities.csv")]), 0);
    let pairs = cities.iter().flat_map(|from| cities.iter().map(move |to| great_circle(from, to)));
    assert_eq!(neighbours(&stdout).len(), pairs.filter(|&metres| metres <= 50_000.0).count());
}

#[test]
#[ignore = "needs CLKNN_DATA"]
fn emoji_match_brute_force_by_cosine_and_dot() {
    let name = "emoji2vec.npy";
    let vectors = rows_after(name, "\n", 300 * 4, float32s);
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    assert_graph((name, "--metric dot"), &vectors, 1e-12, |a, b| -dot(a, b));
    assert_graph((name, "--metric cosine"), &vectors, 1e-12, |a, b| {
        1.0 - dot(a, b) / (dot(a, a) * dot(b, b)).sqrt()
    });
}

#[test]
#[ignore = "needs CLKNN_DATA"]
fn fingerprints_match_brute_force_by_hamming_and_jaccard() {
    let name = "nci_morgan2048_packed.npy";
    let prints = rows_after(name, "\n", 256, <[u8]>::to_vec);
    let count = |a: &[u8], b: &[u8], combine: fn(u8, u8) -> u8| {
        f64::from(a.iter().zip(b).map(|(&a, &b)| combine(a, b).count_ones()).sum::<u32>())
    };
    assert_graph((name, "--metric hamming"), &prints, 0.0, |a, b| count(a, b, BitXor::bitxor));
    assert_graph((name, "--metric jaccard"), &prints, 0.0, |a, b| {
        count(a, b, BitXor::bitxor) / count(a, b, BitOr::bitor)
    });
}

fn euclidean(query: &[f64], point: &[f64]) -> f64 {
    point.iter().zip(query).map(|(p, q)| p - q).fold(0.0, |sum, t| t.mul_add(t, sum)).sqrt()
}

#[test]
#[ignore = "needs CLKNN_DATA"]
fn an_aerial_scan_in_map_coordinates_matches_brute_force() {
    let name = "autzen_xyz_f64.npy";
    let points = rows_after(name, "\n", 3 * 8, |row| {
        row.as_chunks().0.iter().copied().map(f64::from_le_bytes).collect::<Vec<_>>()
    });
    assert_graph((name, ""), &points, 0.0, |a, b| euclidean(a, b));
}

#[test]
#[ignore = "needs CLKNN_DATA"]
fn a_lidar_frame_with_many_equal_points_matches_brute_force() {
    let name = "lidar_source.ply";
    // The fourth float is an intensity.
    let points = rows_after(name, "end_header\n", 4 * 4, |row| float32s(&row[..12]));
    assert_graph((name, ""), &points, 0.0, |a, b| euclidean(a, b));
}

#[test]
#[ignore = "needs CLKNN_DATA"]
fn named_fields_from_pdal_match_brute_force() {
    let name = "formats/pdal_fields.npy";
    let points = rows_after(name, "\n", 34, |row| {
        Vec::from_iter(row[..12].as_chunks().0.iter().map(|&word| i32::from_le_bytes(word).into()))
    });
    assert_graph((name, ""), &points, 0.0, |a, b| euclidean(a, b));
}
