use std::fs::File;

use serde_json::Value;

use crate::support::{Folder, expect_status};

fn json_rows(stdout: &str) -> Vec<Value> {
    stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn a_row_of_json_for_each_kind_of_data_and_strategy() {
    let stdout = Folder::new().run(
        "bench -n 2000 -m 30 -d 8 -k 5 --data normal,clustered,sorted,duplicates,outliers \
         --strategy auto,direct --device cpu --repeats 1 --check 20 --json",
    );
    let rows = json_rows(&stdout);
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
fn self_searches_batches_and_metrics_are_checked() {
    for (arguments, m, data, metric) in [
        ("", 600, "uniform", "euclidean"),
        ("--data equal", 600, "equal", "euclidean"),
        ("--batch 4", 600, "uniform", "euclidean"),
        ("-m 500 --metric hamming", 500, "normal", "hamming"),
    ] {
        let shape = "-n 600 -d 3 -k 4 --device cpu --repeats 1 --check 400 --json";
        let row = &json_rows(&Folder::new().run(&format!("bench {shape} {arguments}")))[0];
        assert!(row["m"] == m && row["data"] == data && row["metric"] == metric, "{row}");
        assert!(row["checked_queries"] == 400 && row["identical"] == true, "{row}");
    }
}

#[test]
fn a_file_alone_is_searched_for_its_own_points() {
    let folder = Folder::new();
    folder.write("p.csv", "0,0\n2,2\n3,0\n4,1\n");
    for (arguments, expected) in [
        ("", "0,1\n1,2\n2,3\n3,2\n"),
        ("--metric manhattan", "0,2\n1,2\n2,3\n3,2\n"),
        ("--batch 2", "0,1\n1,0\n0,1\n1,0\n"),
    ] {
        folder.run(&format!("bench --points p.csv -k 2 --indices i.csv {arguments}"));
        assert_eq!(folder.read("i.csv"), expected.as_bytes(), "{arguments}");
    }
}

#[test]
fn points_that_the_metric_refuses_fail_only_their_own_row() {
    let folder = Folder::new();
    let arguments = "bench -n 200 -m 2 -d 2 -k 1 --metric cosine --data duplicates,normal --json";
    let (stdout, stderr) = expect_status(&mut folder.command(arguments), 1);
    assert_eq!(json_rows(&stdout)[0]["data"], "normal");
    assert!(stderr.contains("is zero") && stderr.contains("1 of 2 rows failed"), "{stderr}");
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
fn one_engine_runs_many_workloads_and_outlives_a_failed_row() {
    let folder = Folder::new();
    let arguments =
        "bench tiny seed-test --one-engine --time-limit 0 --strategy tensor,auto --json";
    let (stdout, stderr) = expect_status(&mut folder.command(arguments), 1);
    let rows = json_rows(&stdout);
    assert_eq!(rows.iter().map(|row| &row["workload"]).collect::<Vec<_>>(), ["tiny", "seed-test"]);
    assert!(rows.iter().all(|row| row["identical"] == true && row["peak_memory_bytes"].is_null()));
    assert!(stderr.contains("2 of 4 rows failed"), "{stderr}");
}

#[test]
fn the_sweep_has_a_hundred_shapes_of_every_kind_within_its_limits() {
    let mut sweep = json_rows(&Folder::new().run("bench --list"));
    sweep.retain(|workload| workload["sets"][0] == "sweep");
    assert_eq!(sweep.len(), 100);
    for workload in &sweep {
        let [n, m, d, k] = ["n", "m", "d", "k"].map(|key| workload[key].as_f64().unwrap());
        let size = n / workload["clouds"].as_f64().unwrap_or(1.0);
        assert!(n.max(m) <= 1e6 && (2.0..=8192.0).contains(&d), "{workload}");
        assert!(k <= size.min(1024.0) && size * m * d <= 1e13, "{workload}");
    }
    for (key, value) in
        [("metric", "cosine"), ("metric", "dot"), ("element", "f16"), ("element", "u8")]
    {
        assert!(sweep.iter().filter(|workload| workload[key] == value).count() >= 5, "{value}");
    }
    assert!(sweep.iter().filter(|workload| workload["clouds"].is_u64()).count() >= 5);
}

#[test]
fn a_script_is_served_the_arrays_that_were_searched() {
    let folder = Folder::new();
    let request = |name, strategy| {
        format!(r#"{{"workload":"{name}","data":"normal","strategy":"{strategy}","rows":[7]}}"#)
    };
    let requests = [request("seed-test", "tensor"), "?".into(), request("tiny", "auto")];
    folder.write("requests", requests.join("\n"));
    let mut command = folder.command("bench --serve . --repeats 1");
    let replies =
        json_rows(&expect_status(command.stdin(File::open(folder.path("requests")).unwrap()), 0).0);
    assert!(replies[0]["is_unsupported"] == true && replies[1]["is_unsupported"] == false);
    assert_eq!(replies[2]["workload"], "tiny");

    for (name, rows) in [("points", 1000u32), ("queries", 100)] {
        let header = [rows.to_le_bytes(), 16u32.to_le_bytes()].concat();
        folder.write(&format!("{name}.fbin"), [header, folder.read(name)].concat());
    }
    folder.run("search points.fbin queries.fbin -k 5 --indices i.npy");
    assert_eq!(folder.read("indices"), folder.read("i.npy")[128 + 7 * 40..][..40]);
}

#[test]
fn wrong_usage() {
    let folder = Folder::new();
    let files = "--points points.csv --queries queries.csv";
    for (arguments, cause) in [
        ("no-such-workload", "dense-128"),
        ("-n 10 -m 1 -k 1", "-d"),
        ("-k 5", "-n"),
        ("small -k 5", "cannot be used with"),
        ("small --metric dot", "cannot be used with"),
        ("-n 10 -m 2 -d 1 -k 1 --batch 2", "cannot be used with"),
        (files, "-k"),
        (&format!("{files} -k 1 --data sorted"), "cannot be used with"),
        (&format!("{files} -k 1 --indices i.npy --strategy auto,exact"), "one strategy"),
    ] {
        folder.fails(&format!("bench {arguments}"), 2, cause);
    }
    folder.fails("bench -n 4000000000 -m 1 -d 16000000 -k 1", 1, "no room");
}
