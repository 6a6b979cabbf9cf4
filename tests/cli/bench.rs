use serde_json::Value;

use crate::support::{Folder, expect_status};

#[test]
fn a_row_of_json_for_each_kind_of_data_and_strategy() {
    let stdout = Folder::new().run(
        "bench -n 2000 -m 30 -d 8 -k 5 --data normal,clustered,sorted,duplicates,outliers \
         --strategy auto,direct --device auto --repeats 1 --check 20 --json",
    );
    let rows: Vec<Value> = stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(rows.len(), 10);
    assert_eq!((&rows[9]["data"], &rows[9]["strategy"]), (&"outliers".into(), &"direct".into()));
    for row in rows {
        assert_eq!(row["checked_queries"], 20);
        assert_eq!(row["wrong_sets"], 0);
        assert_eq!(row["identical"], true);
        for key in ["on_device_ms", "host_to_host_ms", "first_call_ms", "peak_memory_bytes"] {
            assert!(row[key].as_f64().unwrap() > 0.0, "{key} in {row}");
        }
    }
}

#[test]
fn own_files_give_a_table_and_the_indices() {
    let folder = Folder::new();
    let stdout = folder.run("bench --points points.csv --queries queries.csv -k 3 --indices i.csv");
    let row = stdout.lines().last().unwrap();
    assert!(row.starts_with("custom") && row.contains("same"), "{stdout}");
    assert_eq!(folder.read("i.csv"), b"0,3,4\n1,2,5\n");
}

#[test]
fn a_strategy_that_cannot_run_fails_only_its_own_row() {
    let folder = Folder::new();
    let mut command = folder.command("bench -n 50 -m 2 -d 2 -k 1 --strategy tensor,auto --json");
    let (stdout, stderr) = expect_status(&mut command, 1);
    assert_eq!(stdout.lines().count(), 1);
    assert!(stderr.contains("1 of 2 rows failed"), "{stderr}");
}

#[test]
fn wrong_usage() {
    let folder = Folder::new();
    let files = "--points points.csv --queries queries.csv";
    for (arguments, cause) in [
        ("tiny", "dense-128"),
        ("-n 10 -m 1 -k 1", "-d"),
        ("-k 5", "-n"),
        ("small -k 5", "cannot be used with"),
        (files, "-k"),
        (&format!("{files} -k 1 --data sorted"), "cannot be used with"),
        (&format!("{files} -k 1 --indices i.npy --strategy auto,exact"), "one strategy"),
    ] {
        folder.fails(&format!("bench {arguments}"), 2, cause);
    }
    folder.fails("bench -n 4000000000 -m 1 -d 16000000 -k 1", 1, "no room");
}
