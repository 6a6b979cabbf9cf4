//! Public data sets and other programs' files, read from the folder that `CLKNN_DATA` names.

use std::fs;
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
    let stdout = on("auto");
    assert!(stdout == on("host"), "the device and the host differ");
    neighbours(&stdout)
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
    ];
    let refused = [
        ("npyz_c-order.npy", "3-D, of shape [2, 3, 4]"),
        ("npyz_f-order.npy", "3-D, of shape [2, 3, 4]"),
        ("npyz_plain.npy", "1-D, of length 4"),
        ("npyz_structured.npy", "structured"),
        ("python3.npy", "1-D, of length 2"),
        ("win64python2.npy", "1-D, of length 2"),
    ];
    assert_eq!(fs::read_dir(data("formats")).unwrap().count(), readable.len() + refused.len());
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
    let text = fs::read_to_string(data("cities.csv")).unwrap();
    // Counted from the end, since a name may hold a comma.
    let cell = |line: &str, n| line.rsplit(',').nth(n).unwrap().parse::<f64>().unwrap();
    let cities: Vec<_> = text.lines().skip(1).map(|line| (cell(line, 3), cell(line, 2))).collect();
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
