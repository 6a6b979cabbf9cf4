use std::fs;

use crate::support::{EXAMPLE_ANSWER, Folder, expect_status};

#[test]
fn tune_keeps_its_rates_and_a_damaged_file_is_ignored() {
    let folder = Folder::new();
    let run = |arguments, status| {
        expect_status(folder.command(arguments).env("CLKNN_CACHE", folder.path("cache")), status)
    };
    let (stdout, _) = run("tune --device cpu --seconds 1", 0);
    let direct = stdout.lines().find(|line| line.starts_with("direct")).expect(&stdout);
    let factor: f64 = direct.split_whitespace().last().unwrap().parse().unwrap();
    let path = stdout.lines().last().unwrap().strip_prefix("kept in ").expect(&stdout);
    assert_eq!(fs::read_dir(folder.path("cache")).unwrap().count(), 1);
    let kept = fs::read_to_string(path).unwrap();
    let in_file = kept.lines().find_map(|line| line.strip_prefix("direct ")).expect(&kept);
    assert!((in_file.parse::<f64>().unwrap() - factor).abs() < 0.01, "{stdout}{kept}");

    for (contents, is_damaged) in
        [(&kept[..], false), (&kept[..kept.len() / 2], true), ("\0", true)]
    {
        fs::write(path, contents).unwrap();
        let (answer, log) = run("search points.csv queries.csv -k 3 --device cpu -v", 0);
        assert_eq!(answer, EXAMPLE_ANSWER);
        assert_eq!(log.contains("damaged"), is_damaged, "{log}");
        assert_eq!(log.contains("as `clknn tune` measured"), !is_damaged, "{log}");
    }
}

#[test]
fn tune_names_what_keeps_it_from_working() {
    let folder = Folder::new();
    let refusal = |arguments, cache, status| {
        expect_status(folder.command(arguments).env("CLKNN_CACHE", folder.path(cache)), status).1
    };
    assert!(refusal("tune --device host", "cache", 1).contains("only an OpenCL device"));
    assert!(refusal("tune --seconds 0", "cache", 2).contains("--seconds"));
    assert!(refusal("tune --device cpu", "points.csv", 1).contains("cannot write"));
    assert_eq!(folder.names(), ["points.csv", "queries.csv"]);
}
