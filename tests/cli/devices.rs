use serde_json::Value;

use crate::support::{EXAMPLE_ANSWER, Folder, expect_status};

#[test]
fn every_listed_selector_can_be_pasted_back() {
    let folder = Folder::new();
    let devices: Vec<Value> = serde_json::from_str(&folder.run("devices --json")).unwrap();
    assert_eq!(devices.last().unwrap()["selector"], "host");
    let listing = folder.run("devices");
    for device in devices.iter().filter(|device| device["unusable_reason"].is_null()) {
        let [selector, name] = ["selector", "name"].map(|key| device[key].as_str().unwrap());
        assert!(listing.contains(name));
        let search =
            format!("search points.csv queries.csv -k 3 --device {selector} --report r.json");
        assert_eq!(folder.run(&search), EXAMPLE_ANSWER);
        let report: Value = serde_json::from_slice(&folder.read("r.json")).unwrap();
        assert!(report["device"].as_str().unwrap().contains(name), "{report}");
    }
}

#[test]
fn the_host_knows_its_memory() {
    let devices: Vec<Value> = serde_json::from_str(&Folder::new().run("devices --json")).unwrap();
    let bytes = devices.last().unwrap()["memory_bytes"].as_u64().unwrap();
    assert!((1 << 28..1 << 48).contains(&bytes), "{bytes}");
}

#[test]
fn the_flag_wins_over_the_variable() {
    let folder = Folder::new();
    let run = |variable, flag, status| {
        let mut command = folder.command(&format!("search points.csv queries.csv -k 3 {flag}"));
        expect_status(command.env("CLKNN_DEVICE", variable), status)
    };
    assert!(run("name:no-such-card", "", 1).1.contains("no-such-card"));
    assert_eq!(run("name:no-such-card", "--device host", 0).0, EXAMPLE_ANSWER);
    assert_eq!(run("", "", 0).0, EXAMPLE_ANSWER);
}

#[test]
#[cfg(target_os = "linux")]
fn with_no_driver_it_searches_on_the_host_and_says_what_a_gpu_would_need() {
    let folder = Folder::new();
    std::fs::create_dir(folder.path("vendors")).unwrap();
    let run = |arguments, status| {
        let mut command = folder.command(arguments);
        command.env("OCL_ICD_VENDORS", folder.path("vendors")).env_remove("OCL_ICD_FILENAMES");
        let (stdout, stderr) = expect_status(command.env_remove("CLKNN_DEVICE"), status);
        (stdout, stderr.to_lowercase().contains("install"))
    };
    assert_eq!(run("search points.csv queries.csv -k 3", 0), (EXAMPLE_ANSWER.to_owned(), false));
    assert_eq!(run("search points.csv queries.csv -k 3 --device gpu", 1), (String::new(), true));
    let (listing, has_hint) = run("devices --json", 0);
    assert_eq!((serde_json::from_str::<Vec<Value>>(&listing).unwrap().len(), has_hint), (1, true));
}

#[test]
fn auto_answers_a_small_job_on_the_host_unless_a_strategy_is_forced() {
    let folder = Folder::new();
    for (flags, is_on_host) in [("", true), ("--threads 1", true), ("--strategy exact", false)] {
        let search =
            format!("search points.csv queries.csv -k 3 --device auto --report r.json {flags}");
        assert_eq!(folder.run(&search), EXAMPLE_ANSWER);
        let report: Value = serde_json::from_slice(&folder.read("r.json")).unwrap();
        assert_eq!(report["device"].as_str().unwrap().starts_with("host"), is_on_host, "{report}");
    }
    folder.fails("search points.csv queries.csv -k 3 --threads many", 2, "--threads");
    folder.fails("search points.csv queries.csv -k 3 --threads 5000", 1, "4096");
}

#[test]
fn selftest_passes_and_describes_the_device() {
    let stdout = Folder::new().run("selftest --device auto");
    assert!(stdout.starts_with(concat!("clknn ", env!("CARGO_PKG_VERSION"))), "{stdout}");
    assert!(stdout.contains("driver"), "{stdout}");
    let passes = |line: &str| line.starts_with("direct") && line.contains("ok");
    assert!(stdout.lines().any(passes), "{stdout}");
}
