//! The stored formats, damage to them, and saves that do not finish.

use std::io::{BufRead, BufReader};
use std::ops::ControlFlow;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use clknn::ndarray::array;
use clknn::{Collection, ErrorKind, Metric, NewRows};
use rand::RngExt;

use crate::support::{
    FORMAT_1, Site, assert_error, assert_invalid, holding, host, seeded, uniform,
};

fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

/// Replaces some bytes with as many others, and puts the checksum right.
fn edited(old: &[u8], new: &[u8]) -> Vec<u8> {
    let mut file = FORMAT_1[..FORMAT_1.len() - 4].to_vec();
    let at = file.windows(old.len()).position(|window| window == old).unwrap();
    file[at..at + old.len()].copy_from_slice(new);
    let checksum = crc32fast::hash(&file).to_le_bytes();
    [&file[..], &checksum].concat()
}

#[test]
fn the_kept_file_of_format_1_is_read() {
    let collection = Collection::from_bytes(&host(), FORMAT_1).unwrap();
    assert_eq!((collection.metric(), collection.element()), (Metric::Manhattan, "f32"));
    let ids = collection.ids();
    assert_eq!(ids, [2, 5, 1 << 40]);
    assert_eq!(collection.get::<f32>(&ids).unwrap(), array![[0.0, 0.5], [3.0, 4.0], [-1.0, 2.0]]);
    assert_eq!(collection.labels(&ids).unwrap(), [7, -1, 7]);
    assert_eq!(collection.add(&array![[0_f32, 0.0]]).unwrap(), [(1 << 40) + 10]);
}

#[test]
fn the_same_rows_give_the_same_file_whatever_their_history() {
    let collection = Collection::new::<f32>(&host(), 2, Metric::Manhattan).unwrap();
    let (others, rows) = (uniform(1, 500, 2), array![[-1_f32, 2.0], [0.0, 0.5], [3.0, 4.0]]);
    collection.add(&others).unwrap();
    collection.add(NewRows::new(&array![[0_f32, 0.0]]).ids(&[(1 << 40) + 9])).unwrap();
    collection.remove(&collection.ids()).unwrap();
    collection.add(NewRows::new(&rows).ids(&[1 << 40, 2, 5]).labels(&[7, 7, -1])).unwrap();
    assert_eq!(collection.to_bytes().unwrap(), FORMAT_1);
}

/// The kept file, with this in the place of its format's number.
fn with_entries(entries: &str) -> Vec<u8> {
    let end = 8 + usize::from(u16::from_le_bytes([FORMAT_1[0], FORMAT_1[1]]));
    let header = String::from_utf8_lossy(&FORMAT_1[8..end]).replace("\"1\"", entries);
    let length = (header.len() as u64).to_le_bytes();
    let file = [&length, header.as_bytes(), &FORMAT_1[end..FORMAT_1.len() - 4]].concat();
    [&file[..], &crc32fast::hash(&file).to_le_bytes()].concat()
}

#[test]
fn format_2_has_names_and_room_for_later_entries() {
    let read = |entries| Collection::from_bytes(&host(), &with_entries(entries));
    let named = read(r#""2","column_names":"[\"x\",\"y\"]""#).unwrap();
    assert_eq!(named.column_names().unwrap(), ["x", "y"]);
    assert_eq!(read(r#""2","kind":"later""#).unwrap().to_bytes().unwrap(), FORMAT_1);
    assert_invalid(read(r#""2","required_log":"7""#), "\"required_log\", which needs a newer");
    assert_invalid(read(r#""2","column_names":"[\"x\"]""#), "damaged");
    assert_invalid(read(r#""1","kind":"later""#), "damaged");
}

#[test]
fn names_come_with_rows_and_are_stored() {
    let (collection, rows) = (holding(&uniform(1, 3, 2)), uniform(2, 1, 2));
    let long = "é\"\\\n".repeat(20_000);
    let named = |names: &[&str]| NewRows::new(&rows).column_names(names.iter().copied());
    assert_invalid(collection.add(named(&["x"])), "1 names for 2 columns");
    assert_invalid(collection.add(named(&["u", "v"]).ids(&[0])), "exists");
    assert_eq!(collection.column_names(), None);
    collection.add(named(&["x", &long])).unwrap();
    collection.add(&uniform(3, 600, 2)).unwrap();
    let loaded = Collection::from_bytes(&host(), &collection.to_bytes().unwrap()).unwrap();
    assert_eq!(loaded.column_names().unwrap(), ["x", &long]);
    assert_invalid(loaded.add(named(&["y", "x"])), "column 0 is \"y\" in the points and \"x\"");
    assert_eq!(loaded.add(named(&["x", &long])).unwrap(), [604]);
}

#[test]
fn a_file_that_is_cut_damaged_or_newer_says_which() {
    let engine = host();
    let read = |file: &[u8]| Collection::from_bytes(&engine, file);
    for length in 0..FORMAT_1.len() {
        assert_invalid(read(&FORMAT_1[..length]), "cut short");
    }
    let version = FORMAT_1.windows(3).position(|window| window == b"\"1\"").unwrap() + 1;
    for (at, bit) in (0..FORMAT_1.len()).flat_map(|at| (0..8).map(move |bit| (at, bit))) {
        let mut file = FORMAT_1.to_vec();
        file[at] ^= 1 << bit;
        // A wrong length or number may be that of a cut or a newer file.
        assert_invalid(read(&file), if at < 8 || at == version { "the file" } else { "damaged" });
    }
    assert_invalid(read(&[FORMAT_1, b"\n"].concat()), "damaged");
    assert_invalid(read(&edited(b"\"1\"", b"\"3\"")), "the newer format 3");
    assert_invalid(read(include_bytes!("main.rs")), "not a clknn collection");
    assert_invalid(read(&edited(&5_i64.to_le_bytes(), &2_i64.to_le_bytes())), "ids do not ascend");
    assert_invalid(read(&edited(&3_f32.to_le_bytes(), &f32::NAN.to_le_bytes())), "is NaN");
}

#[test]
fn a_mapped_file_is_checked_as_a_loaded_one_is() {
    let map = |file: &[u8]| {
        let site = Site::new();
        fs::write(&site.path, file).unwrap();
        site.open().read_only(true).build().and_then(|mapped| mapped.to_bytes())
    };
    assert_invalid(map(&[]), "cut short");
    assert_invalid(map(&FORMAT_1[..FORMAT_1.len() - 1]), "cut short");
    assert_invalid(map(&edited(&5_i64.to_le_bytes(), &2_i64.to_le_bytes())), "ids do not ascend");
    assert_invalid(map(&edited(&3_f32.to_le_bytes(), &f32::NAN.to_le_bytes())), "row 1, column 0");
    // One more blank in its header leaves the rows unaligned.
    assert_eq!(map(&with_entries(r#""1" "#)).unwrap(), FORMAT_1);

    // Several threads check this one.
    let large = holding(&uniform(1, 4500, 500)).to_bytes().unwrap();
    assert!(map(&large).unwrap() == large);
    for at in [40_000, 5 << 20, large.len() - 8] {
        let mut file = large.clone();
        file[at..at + 4].fill(0xff);
        assert_invalid(map(&file), "checksum does not match");
    }
    let mut file = large[..large.len() - 8].to_vec();
    file.extend(f32::INFINITY.to_le_bytes());
    file.extend(crc32fast::hash(&file).to_le_bytes());
    assert_invalid(map(&file), "row 4499, column 499");
}

#[test]
fn a_save_that_fails_leaves_the_old_file_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let (path, collection) = (folder.path().join("a.clknn"), holding(&uniform(1, 4000, 100)));
    assert_error(Collection::load(&host(), &path), ErrorKind::Io, "a.clknn");
    assert_error(collection.save(folder.path().join("no/a.clknn")), ErrorKind::Io, "a.clknn");
    assert_invalid(collection.save(folder.path()), "not a regular file");
    assert_invalid(Collection::load(&host(), folder.path()), "not a regular file");

    fs::write(&path, FORMAT_1).unwrap();
    let halfway =
        |share| if share > 0.5 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
    assert_error(collection.save_with_progress(&path, halfway), ErrorKind::Cancelled, "cancelled");
    let at_the_end =
        |share| if share == 1.0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
    assert_error(collection.save_with_progress(&path, at_the_end), ErrorKind::Cancelled, "cancel");
    assert_eq!(fs::read(&path).unwrap(), FORMAT_1);
    assert_eq!(names_in(folder.path()), ["a.clknn"]);
}

#[test]
fn a_slow_save_does_not_undo_a_later_one() {
    let folder = tempfile::tempdir().unwrap();
    let (path, collection) = (folder.path().join("a.clknn"), holding(&uniform(1, 3, 2)));
    let change_and_save = |_| {
        collection.remove(&[0]).unwrap();
        collection.save(&path).unwrap();
        ControlFlow::Continue(())
    };
    collection.save_with_progress(&path, change_and_save).unwrap();
    assert_eq!(Collection::load(&host(), &path).unwrap().ids(), [1, 2]);
    assert_eq!(names_in(folder.path()), ["a.clknn"]);
}

#[cfg(unix)]
#[test]
fn a_save_keeps_a_link_and_the_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = tempfile::tempdir().unwrap();
    let [real, link] = ["real.clknn", "link.clknn"].map(|name| folder.path().join(name));
    fs::write(&real, FORMAT_1).unwrap();
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&real, &link).unwrap();
    holding(&uniform(1, 9, 2)).save(&link).unwrap();
    assert!(link.is_symlink());
    assert_eq!(Collection::load(&host(), &real).unwrap().len(), 9);
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[cfg(unix)]
#[test]
fn a_save_makes_the_file_of_a_dangling_link_and_keeps_an_owner() {
    use std::os::unix::fs::{MetadataExt, chown, symlink};

    let (folder, collection) = (tempfile::tempdir().unwrap(), holding(&uniform(1, 9, 2)));
    let [real, inner, outer] = ["real", "inner", "outer"].map(|name| folder.path().join(name));
    symlink("real", &inner).unwrap();
    symlink(&inner, &outer).unwrap();
    collection.save(&outer).unwrap();
    assert!(outer.is_symlink() && inner.is_symlink() && real.is_file());

    let owner = || real.metadata().map(|found| (found.uid(), found.gid())).unwrap();
    // Only root can give a file away. Any other user's stays their own.
    let expected = if owner().0 == 0 { (1234, 4321) } else { owner() };
    chown(&real, Some(expected.0), Some(expected.1)).unwrap();
    collection.save(&outer).unwrap();
    assert_eq!(owner(), expected);

    symlink("circle", folder.path().join("circle")).unwrap();
    assert_error(collection.save(folder.path().join("circle")), ErrorKind::Io, "circle");
}

/// The test starts its own program as the saver, which writes two collections in turn.
#[test]
fn a_process_that_is_killed_while_it_saves_leaves_a_whole_file() {
    const NAME: &str = "files::a_process_that_is_killed_while_it_saves_leaves_a_whole_file";
    const SAVE_TO: &str = "CLKNN_TEST_SAVE_TO";
    let both = [(1, 2500), (2, 3000)].map(|(seed, rows)| holding(&uniform(seed, rows, 100)));
    if let Some(path) = env::var_os(SAVE_TO) {
        println!("\nsaving");
        // It ends by itself if the test that started it has gone.
        return both
            .iter()
            .cycle()
            .take(5000)
            .for_each(|each| each.save_overwriting(&path).unwrap());
    }

    let folder = tempfile::tempdir().unwrap();
    let (path, started) = (folder.path().join("a.clknn"), Instant::now());
    both.iter().for_each(|each| each.save(&path).unwrap());
    let span = started.elapsed().min(Duration::from_millis(40));
    let (whole, mut random) = (both.map(|each| each.to_bytes().unwrap()), seeded(1));
    for _ in 0..100 {
        let mut command = Command::new(env::current_exe().unwrap());
        command.args(["--exact", NAME, "--nocapture"]).env(SAVE_TO, &path).stdout(Stdio::piped());
        let mut saver = command.spawn().unwrap();
        let mut lines = BufReader::new(saver.stdout.take().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap() == "saving"));
        thread::sleep(span.mul_f64(random.random()));
        saver.kill().unwrap();
        saver.wait().unwrap();
        assert!(whole.contains(&fs::read(&path).unwrap()), "the file is neither of the two");
    }
    // Each unfinished file is that of a save which the kill interrupted.
    assert!(names_in(folder.path()).len() > 10, "few of the kills fell within a save");
}
