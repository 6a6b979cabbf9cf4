//! A collection that lives in its file: its log, damage to that, and kills.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::{env, fs, thread};

use clknn::ndarray::{Array2, array};
use clknn::{Collection, Metric, NewRows, Result};
use rand::RngExt;

use crate::support::{FORMAT_1, Site, assert_invalid, host, seeded, uniform};

/// It follows `FORMAT_1`, with two changes in its first record and one in its second. Every later
/// release must read it, so it is never written again.
const LOG_1: &[u8] = include_bytes!("format-1.clknn-wal");

fn with_log(site: &Site, log: &[u8]) -> Result<Collection> {
    fs::write(site.log(), log).unwrap();
    site.load()
}

fn kept_files() -> Site {
    let site = Site::new();
    fs::write(&site.path, FORMAT_1).and_then(|()| fs::write(site.log(), LOG_1)).unwrap();
    site
}

#[test]
fn the_kept_log_of_format_1_is_read_in_every_way() {
    let site = kept_files();
    for collection in [site.load(), site.open().read_only(true).build(), site.open().build()] {
        let collection = collection.unwrap();
        let ids = collection.ids();
        assert_eq!(ids, [3, 5, 1 << 40]);
        assert_eq!(
            collection.get::<f32>(&ids).unwrap(),
            array![[8.0, 9.0], [6.0, 7.0], [-1.0, 2.0]]
        );
        assert_eq!(collection.labels(&ids).unwrap(), [-4, 1, 7]);
        assert_eq!(collection.column_names().unwrap(), ["x", "y"]);
        assert_eq!(
            collection.search(&array![[3.0, 4.0]], 2).unwrap().indices(),
            array![[5, 1 << 40]]
        );
    }
    assert_eq!(site.names(), ["a.clknn"]);
    assert_eq!(site.load().unwrap().add(&array![[0_f32, 0.0]]).unwrap(), [(1 << 40) + 21]);
}

/// Where each record of a log ends, with the header as the first.
fn ends_of(log: &[u8]) -> Vec<usize> {
    let next = |&end: &usize| {
        let length = u64::from_le_bytes(*log.get(end + 8..)?.first_chunk()?) as usize;
        (length > 0).then_some(end + 24 + length)
    };
    std::iter::successors(Some(40), next).collect()
}

#[test]
fn a_log_that_is_cut_at_any_byte_keeps_its_whole_records_and_takes_more() {
    let (site, copy) = (Site::new(), Site::in_memory());
    let collection = site.open().columns(3).element::<u8>().build().unwrap();
    let (mut states, rows) =
        (vec![collection.to_bytes().unwrap()], array![[1_u8, 2, 3], [4, 5, 6]]);
    let changes: [&dyn Fn() -> Result<()>; 3] = [
        &|| collection.add(NewRows::new(&rows).column_names(["r", "g", "b"])).map(drop),
        &|| collection.upsert(NewRows::new(&rows).ids(&[7, 0]).labels(&[1, 2])),
        &|| collection.remove(&[7, 1]).map(drop),
    ];
    states.extend(changes.map(|change| change().and_then(|()| collection.to_bytes()).unwrap()));
    let log = fs::read(site.log()).unwrap();
    let ends = ends_of(&log);
    assert_eq!(ends.len(), states.len());
    for cut in 0..=ends[3] {
        let expected = &states[ends.partition_point(|&end| end <= cut).saturating_sub(1)];
        fs::write(&copy.path, &states[0]).unwrap();
        // A power cut may also keep the length, or the end of a record and not its start.
        if let Some(next) = ends.iter().position(|&end| end > cut).filter(|&next| next > 0) {
            let (start, end) = (ends[next - 1], ends[next]);
            for lost in [cut..end, start..cut + 1] {
                let mut torn = log[..end].to_vec();
                torn[lost].fill(0);
                let expected = if torn == log[..end] { &states[next] } else { expected };
                assert_eq!(
                    &with_log(&copy, &torn).unwrap().to_bytes().unwrap(),
                    expected,
                    "at {cut}"
                );
            }
        }
        assert_eq!(
            &with_log(&copy, &log[..cut]).unwrap().to_bytes().unwrap(),
            expected,
            "at {cut}"
        );
        let reopened = copy.open().build().unwrap();
        reopened.add(&rows).unwrap();
        assert_eq!(copy.load().unwrap().to_bytes().unwrap(), reopened.to_bytes().unwrap());
    }
}

#[test]
fn damage_before_the_last_record_is_an_error_and_stays_as_it_is() {
    let (site, last) = (kept_files(), ends_of(LOG_1)[1]);
    let without_last = with_log(&site, &LOG_1[..last]).unwrap().to_bytes().unwrap();
    for at in 0..LOG_1.len() {
        let mut log = LOG_1.to_vec();
        log[at] ^= 1 << (at / 8 % 8);
        if at < last {
            assert_invalid(with_log(&site, &log), "log is damaged");
            assert_invalid(site.open().build(), "log is damaged");
            assert_eq!(fs::read(site.log()).unwrap(), log);
        } else {
            assert_eq!(with_log(&site, &log).unwrap().to_bytes().unwrap(), without_last);
        }
    }
    assert_invalid(with_log(&site, &[&LOG_1[..8], &[2], &LOG_1[9..]].concat()), "newer format 2");
}

#[test]
fn an_entry_that_cannot_be_is_an_error_whatever_its_checksum() {
    let (site, end) = (kept_files(), ends_of(LOG_1)[1]);
    // These are the first entry's next id, its three counts, its one id and the values of its row.
    for word in [7, 8, 9, 10, 11, 13] {
        let mut log = LOG_1[..end - 8].to_vec();
        log[8 * word..][..8].fill(0xff);
        let checksum = crc32fast::hash(&[&log[..36], &log[40..]].concat());
        log.extend(u64::from(checksum).to_le_bytes());
        let cause = if word == 13 { "is NaN" } else { "does not describe a change" };
        assert_invalid(with_log(&site, &log), cause);
    }
}

#[test]
fn a_change_writes_by_its_own_size_and_the_log_is_folded_as_it_grows() {
    let (site, rows) = (Site::new(), uniform(1, 100, 1000));
    let collection = site.open().columns(1000).build().unwrap();
    let length = |path: &Path| path.metadata().map_or(0, |found| found.len());
    let (mut lengths, ids) = (BTreeSet::new(), Vec::from_iter(0..100));
    for round in 0..25 {
        let logged = length(&site.log());
        collection.upsert(NewRows::new(&(&rows + round as f32)).ids(&ids)).unwrap();
        assert!(length(&site.log()) < (logged + 410_000).min(4 << 20));
        lengths.insert(length(&site.path));
    }
    assert_eq!(lengths.len(), 2, "the file is empty at first, and then has the rows");
    let mapped = site.open().read_only(true).build().unwrap();
    collection.remove(&ids).and_then(|_| collection.close()).unwrap();
    assert_eq!(
        (site.names(), fs::read(&site.path).unwrap()),
        (vec!["a.clknn".into()], collection.to_bytes().unwrap())
    );
    assert_eq!(mapped.get::<f32>(&ids).unwrap(), &rows + 24.0);
}

#[test]
fn a_reader_has_every_change_that_returned_before_it_began() {
    const ADDS: usize = 150;
    let (site, returned) = (Site::new(), AtomicUsize::new(0));
    site.open().columns(1).build().unwrap();
    thread::scope(|scope| {
        let writer = scope.spawn(|| {
            for _ in 0..ADDS / 5 {
                let collection = site.open().build().unwrap();
                for _ in 0..5 {
                    collection.add(&array![[0_f32], [1.0]]).unwrap();
                    returned.fetch_add(2, SeqCst);
                }
            }
        });
        while !writer.is_finished() {
            let (least, rows) =
                (returned.load(SeqCst), site.open().read_only(true).build().unwrap().len());
            assert!(rows >= least && rows % 2 == 0, "{rows} rows of {least}");
        }
    });
    assert_eq!(site.load().unwrap().len(), 2 * ADDS);
}

/// The test starts its own program as the writer. Its threads add two rows at a time, and remove the
/// second, and the rows are wide enough for the log to be folded now and then.
#[test]
fn a_writer_that_is_killed_loses_no_returned_change_and_gives_no_id_twice() {
    const NAME: &str =
        "logs::a_writer_that_is_killed_loses_no_returned_change_and_gives_no_id_twice";
    const WRITE_TO: &str = "CLKNN_TEST_WRITE_TO";
    const COLUMNS: usize = 8000;
    if let Some(path) = env::var_os(WRITE_TO).map(PathBuf::from) {
        let collection =
            Collection::open(&host(), path).columns(COLUMNS).metric(Metric::Dot).build().unwrap();
        // It ends by itself if the test that started it has gone.
        let work = || {
            for _ in 0..500 {
                let ids = collection.add(&Array2::<f32>::ones((2, COLUMNS))).unwrap();
                println!("\nadded {}", ids[0]);
                collection.remove(&ids[1..]).unwrap();
                println!("\nremoved {}", ids[1]);
            }
        };
        return thread::scope(|scope| (0..3).for_each(|_| drop(scope.spawn(work))));
    }

    let (site, mut random) = (Site::new(), seeded(1));
    let (mut added, mut removed) = (BTreeSet::new(), BTreeSet::new());
    for _ in 0..20 {
        let mut command = Command::new(env::current_exe().unwrap());
        command.args(["--exact", NAME, "--nocapture"]).env(WRITE_TO, &site.path);
        let mut writer = command.stdout(Stdio::piped()).spawn().unwrap();
        let enough = added.len() + random.random_range(1..15);
        for line in BufReader::new(writer.stdout.take().unwrap()).lines() {
            match line.unwrap().split_once(' ') {
                Some(("added", id)) => {
                    assert!(added.insert(id.parse::<usize>().unwrap()), "{id} twice")
                }
                Some(("removed", id)) => _ = removed.insert(id.parse::<usize>().unwrap()),
                _ => {}
            }
            if added.len() >= enough {
                writer.kill().unwrap();
            }
        }
        assert!(!writer.wait().unwrap().success() && added.len() >= enough);
        let ids = BTreeSet::from_iter(site.open().read_only(true).build().unwrap().ids());
        assert!(ids.is_superset(&added) && ids.is_disjoint(&removed));
        assert!(ids.iter().all(|id| ids.contains(&(id / 2 * 2))), "half of a change is there");
    }
    assert!(site.path.metadata().unwrap().len() > 1 << 20, "the log was never folded");
    site.open().build().unwrap().close().unwrap();
    assert_eq!(site.names(), ["a.clknn"]);
}
