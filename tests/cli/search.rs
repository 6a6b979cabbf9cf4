use std::fs::File;

use serde_json::Value;

use crate::support::{EXAMPLE_ANSWER, Folder, expect_status};

#[test]
fn the_example_has_one_answer_on_the_host_and_the_default_device() {
    let folder = Folder::new();
    assert_eq!(folder.run("search points.csv queries.csv -k 3"), EXAMPLE_ANSWER);
    assert_eq!(folder.run("search points.csv queries.csv -k 3 --device cpu"), EXAMPLE_ANSWER);
}

#[test]
fn queries_in_another_format_another_column_order_or_on_stdin() {
    let folder = Folder::new();
    folder.write_fbin("queries.FBIN", 2, &[0.0, 0.0, 6.0, 4.0]);
    folder.write("swapped.csv", "Y,X\n0,0\n4,6\n");
    folder.write("labelled.csv", "name;y;x\nhome;0;0\nwork;4,0;6\n");
    for queries in ["queries.FBIN", "swapped.csv", "labelled.csv --columns x,y"] {
        assert_eq!(folder.run(&format!("search points.csv {queries} -k 3")), EXAMPLE_ANSWER);
    }
    let mut command = folder.command("search points.csv - -k 3");
    command.stdin(File::open(folder.path("queries.csv")).unwrap());
    assert_eq!(expect_status(&mut command, 0).0, EXAMPLE_ANSWER);
}

#[test]
fn no_queries_give_an_empty_result() {
    let folder = Folder::new();
    for name in ["none.csv", "none.fvecs"] {
        folder.write(name, "");
        let stdout = folder.run(&format!("search points.csv {name} -k 3"));
        assert_eq!(stdout, "query,rank,index,distance\n");
    }
}

#[test]
fn queries_beyond_one_chunk_keep_their_order() {
    // 16 bytes a neighbour make this two chunks.
    let (k, queries) = (127, 140_000);
    let folder = Folder::new();
    folder.write_fbin("p.fbin", 1, &(0..k).map(|i| i as f32).collect::<Vec<_>>());
    folder.write_fbin("q.fbin", 1, &(0..queries).map(|i| (i % k) as f32).collect::<Vec<_>>());
    folder.run(&format!("search p.fbin q.fbin -k {k} --indices found.u8bin"));
    let found = folder.read("found.u8bin");
    assert_eq!(found.len(), 8 + queries * k);
    assert!(found[8..].chunks(k).enumerate().all(|(query, row)| usize::from(row[0]) == query % k));
}

#[test]
fn the_report_says_what_ran() {
    let folder = Folder::new();
    let arguments = "search points.csv queries.csv -k 3 --report report.json --device cpu \
        --strategy direct --memory-limit 512MiB";
    assert_eq!(folder.run(arguments), EXAMPLE_ANSWER);
    let report: Value = serde_json::from_slice(&folder.read("report.json")).unwrap();
    assert_eq!(report["strategy"], "direct");
    assert_eq!(["n", "m", "d", "k"].map(|key| report[key].as_u64().unwrap()), [6, 2, 2, 3]);
    assert!(report["rescored"].as_u64().unwrap() >= 6);
    assert!(!report["kernel_ms"].as_object().unwrap().is_empty());
}

#[test]
fn only_verbose_runs_write_to_stderr() {
    let folder = Folder::new();
    let stderr = |flag| {
        expect_status(&mut folder.command(&format!("search points.csv queries.csv -k 1 {flag}")), 0)
            .1
    };
    assert_eq!(stderr(""), "");
    assert!(stderr("-v").contains("points.csv: 6 points of 2 dimensions"));
}

#[test]
fn bad_input_is_status_1_and_names_the_file() {
    let folder = Folder::new();
    folder.write_fbin("nan.fbin", 2, &[0.0, 0.0, 0.0, 0.0, 0.0, f32::NAN]);
    folder.write("wide.csv", "1,2,3\n");
    folder.write("empty.csv", "");
    folder.write("cut.fvecs", [2, 0, 0, 0, 0]);
    for (arguments, cause) in [
        ("points.csv queries.csv -k 7", "k is 7, but points.csv holds only 6"),
        ("missing.csv queries.csv -k 1", "missing.csv: "),
        ("points.csv wide.csv -k 1", "points.csv has 2 columns, but wide.csv has 3"),
        ("empty.csv queries.csv -k 1", "empty.csv: the file holds no points"),
        ("cut.fvecs queries.csv -k 1", "cut.fvecs: the file is cut short at byte 5"),
        ("nan.fbin queries.csv -k 1", "nan.fbin: "),
        ("nan.fbin queries.csv -k 1", "row 2, column 1"),
        ("points.csv nan.fbin -k 1", "nan.fbin: "),
        ("points.csv nan.fbin -k 1", "row 2, column 1"),
        ("points.csv queries.csv -k 1 --device name:no-such-card", "no-such-card"),
    ] {
        folder.fails(&format!("search {arguments}"), 1, cause);
    }
}

#[test]
fn wrong_usage_is_status_2() {
    let folder = Folder::new();
    folder.fails("", 2, "Usage");
    for (arguments, cause) in [
        ("", "-k"),
        ("-k 0", "at least 1"),
        ("-k 1 --metric nearest", "euclidean"),
        ("-k 1 --strategy fastest", "direct"),
        ("-k 1 --device what?", "--device"),
        ("-k 1 --memory-limit lots", "--memory-limit"),
        ("-k 1 --columns x,,y", "--columns"),
    ] {
        folder.fails(&format!("search points.csv queries.csv {arguments}"), 2, cause);
    }
}
