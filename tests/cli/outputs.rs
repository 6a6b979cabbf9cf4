use serde_json::Value;

use crate::support::{EXAMPLE_ANSWER, Folder, neighbours, npy};

const SEARCH: &str = "search points.csv queries.csv -k 3";

fn vecs(values: Vec<u8>) -> Vec<u8> {
    values.chunks(values.len() / 2).flat_map(|row| [&[3, 0, 0, 0], row].concat()).collect()
}

fn bin(values: Vec<u8>) -> Vec<u8> {
    [vec![2, 0, 0, 0, 3, 0, 0, 0], values].concat()
}

fn encoded<const N: usize>(encode: impl Fn((usize, f64)) -> [u8; N]) -> Vec<u8> {
    neighbours(EXAMPLE_ANSWER).into_iter().flat_map(encode).collect()
}

#[test]
fn every_format_holds_the_answer() {
    let folder = Folder::new();
    let int32 = || encoded(|(index, _)| (index as i32).to_le_bytes());
    let int8 = || encoded(|(index, _)| [index as u8]);
    let float32 = || encoded(|(_, distance)| (distance as f32).to_le_bytes());
    let digits = "0.0,1.4142135623730951,2.0615528128088303\n3.0,4.0,4.272001872658765\n";
    for (flag, name, expected) in [
        (
            "indices",
            "i.npy",
            npy("<i8", "(2, 3)", encoded(|(index, _)| (index as i64).to_le_bytes())),
        ),
        ("indices", "i.ivecs", vecs(int32())),
        ("indices", "i.bvecs", vecs(int8())),
        ("indices", "i.fvecs", vecs(encoded(|(index, _)| (index as f32).to_le_bytes()))),
        ("indices", "i.IBIN", bin(int32())),
        ("indices", "i.i8bin", bin(int8())),
        ("indices", "i.csv", "0,3,4\n1,2,5\n".into()),
        ("indices", "i.tsv", "0\t3\t4\n1\t2\t5\n".into()),
        (
            "distances",
            "d.npy",
            npy("<f8", "(2, 3)", encoded(|(_, distance)| distance.to_le_bytes())),
        ),
        ("distances", "d.fvecs", vecs(float32())),
        ("distances", "d.fbin", bin(float32())),
        ("distances", "d.csv", digits.into()),
    ] {
        assert_eq!(folder.run(&format!("{SEARCH} --{flag} {name}")), "");
        assert_eq!(folder.read(name), expected, "{name}");
    }
}

#[test]
fn bad_names_are_refused_and_nothing_is_left() {
    let folder = Folder::new();
    folder.write("many.csv", "1,1\n".repeat(257));
    let before = folder.names();
    for (flags, status, cause) in [
        ("--indices out.xlsx", 2, "out.xlsx: unknown file type"),
        ("--distances out.ivecs", 2, "holds integers"),
        ("--indices ./points.csv", 2, "an input cannot also be an output"),
        ("--report queries.csv", 2, "an input cannot also be an output"),
        ("--indices out.npy --distances ./out.npy", 2, "two outputs have this name"),
        ("--indices out.npy --distances no/out.npy", 1, "no/out.npy: cannot open its folder"),
    ] {
        folder.fails(&format!("{SEARCH} {flags}"), status, cause);
    }
    folder.fails("search many.csv queries.csv -k 1 --indices out.bvecs", 1, "indices up to 255");
    assert_eq!(folder.names(), before);
}

#[test]
#[cfg(any(windows, target_os = "macos"))]
fn names_that_differ_only_in_case_are_one_name() {
    let folder = Folder::new();
    folder.fails(&format!("{SEARCH} --indices out.npy --distances OUT.npy"), 2, "two outputs");
    folder.fails(&format!("{SEARCH} --indices POINTS.csv"), 2, "an input cannot also be an output");
    assert_eq!(folder.names(), ["points.csv", "queries.csv"]);
}

#[test]
fn an_existing_output_is_replaced() {
    let folder = Folder::new();
    folder.write("i.csv", "an older and longer answer");
    folder.run(&format!("{SEARCH} --indices i.csv"));
    assert_eq!(folder.text("i.csv"), "0,3,4\n1,2,5\n");
    assert_eq!(folder.names(), ["i.csv", "points.csv", "queries.csv"]);
}

#[test]
fn a_late_failure_leaves_existing_outputs_as_they_were() {
    let folder = Folder::new();
    folder.write("far.csv", "0,0\n1e100,0\n");
    let outputs = ["i.npy", "d.fvecs", "r.json"];
    outputs.iter().for_each(|name| folder.write(name, "old"));
    let before = folder.names();
    let arguments =
        "search points.csv far.csv -k 1 --indices i.npy --distances d.fvecs --report r.json";
    folder.fails(arguments, 1, "d.fvecs: the distance 1e100 is too large for float32");
    assert_eq!(folder.names(), before);
    assert!(outputs.iter().all(|name| folder.read(name) == b"old"));
}

#[test]
fn a_distance_that_float32_would_make_zero_is_refused() {
    let folder = Folder::new();
    folder.write("near.csv", "1e-60,0\n");
    let arguments = "search points.csv near.csv -k 1 --distances d.fbin";
    folder.fails(arguments, 1, "d.fbin: the distance 1e-60 is too small for float32");
}

#[test]
fn a_dash_is_stdout_for_one_output() {
    let folder = Folder::new();
    let report = folder.run(&format!("{SEARCH} --report - --indices i.csv"));
    assert_eq!(serde_json::from_str::<Value>(&report).unwrap()["k"], 3);
    assert_eq!(folder.run(&format!("{SEARCH} --indices -")), folder.text("i.csv"));
    let radius = "radius points.csv queries.csv -r 3";
    assert_eq!(folder.run(&format!("{radius} --offsets -")), "0\n3\n4\n");
    assert!(folder.run(&format!("{radius} --distances -")).ends_with("\n3.0\n"));
    for (arguments, cause) in [
        (&*format!("{SEARCH} --report -"), "stdout is taken by the results"),
        (&format!("{SEARCH} --indices - --report -"), "stdout is taken by another output"),
        (&format!("{SEARCH} --indices - --distances -"), "stdout is taken by another output"),
        ("bench --points points.csv -k 1 --indices -", "stdout is taken by the timings"),
    ] {
        folder.fails(arguments, 2, cause);
    }
    assert_eq!(folder.names(), ["i.csv", "points.csv", "queries.csv"]);
}
