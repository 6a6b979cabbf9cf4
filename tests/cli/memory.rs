//! Every command under a limit on its address space.

use std::fmt::Write;
use std::os::unix::process::CommandExt;
use std::process::Output;

use crate::support::{Folder, int64};

const MIB: u64 = 1 << 20;

fn under_a_cap(folder: &Folder, arguments: &str, bytes: u64) -> Output {
    let mut command = folder.command(arguments);
    // No driver is loaded, since what one does for want of memory is its own affair.
    command.env("OCL_ICD_VENDORS", folder.path("")).env_remove("OCL_ICD_FILENAMES");
    let limit = libc::rlimit { rlim_cur: bytes, rlim_max: bytes };
    // SAFETY: `setrlimit` may be called between a fork and an exec, and only reads its argument.
    unsafe {
        command.pre_exec(move || match libc::setrlimit(libc::RLIMIT_AS, &limit) {
            0 => Ok(()),
            _ => Err(std::io::Error::last_os_error()),
        })
    };
    command.output().unwrap()
}

/// The outputs of a success, which are then removed. A failure must be clean, and gives `None`.
#[track_caller]
fn outcome(folder: &Folder, arguments: &str, bytes: u64) -> Option<Vec<Vec<u8>>> {
    let before = folder.names();
    let Output { status, stdout, stderr } = under_a_cap(folder, arguments, bytes);
    let stderr = String::from_utf8_lossy(&stderr);
    let new: Vec<_> = folder.names().into_iter().filter(|name| !before.contains(name)).collect();
    if !status.success() {
        let is_clean = status.code() == Some(1) && stderr.contains("error: ") && new.is_empty();
        assert!(is_clean, "{arguments}, in {} KiB: {status}, {new:?}\n{stderr}", bytes >> 10);
        return None;
    }
    let files = new.iter().map(|name| folder.read(name)).chain([stdout]).collect();
    new.iter().for_each(|name| std::fs::remove_file(folder.path(name)).unwrap());
    Some(files)
}

/// Seeded values with no ties to speak of.
fn values(count: usize) -> Vec<f32> {
    (0..count as u64)
        .map(|nth| (nth * nth % 1_000_003 * 2_654_435_761 % 1_000_003) as f32 / 1e4)
        .collect()
}

#[test]
fn each_command_answers_or_fails_cleanly_under_any_cap() {
    const ROWS: usize = 100_000;
    let folder = Folder::new();
    let points = values(ROWS * 3);
    folder.write_fbin("p.fbin", 3, &points);
    folder.write_fbin("few.fbin", 3, &points[..60]);
    folder.write_fbin("wide.fbin", 100, &points);
    let lines = points.chunks(3).map(|row| format!("{},{},{}\n", row[0], row[1], row[2]));
    folder.write("p.csv", String::from_iter(lines));
    folder.write("labels.npy", int64(&format!("({ROWS},)"), &Vec::from_iter(0..ROWS as i64)));
    folder.write("found.npy", int64("(20, 5000)", &Vec::from_iter(0..ROWS as i64)));
    folder.write("asked.txt", "7\n".repeat(20));

    // Below this, the program is not even loaded, or has no room for its first small values.
    let starts =
        |&bytes: &u64| under_a_cap(&folder, "graph points.csv -k 1", bytes).status.success();
    let least = (8..).map(|count| count * 2 * MIB).find(starts).unwrap() + MIB;
    let commands = [
        "search p.csv few.fbin -k 3",
        "search p.fbin p.fbin few.fbin -k 3 --columns 2,0",
        "search p.fbin few.fbin -k 20000 --truth t.bin",
        "search p.fbin few.fbin -k 1 --point-labels labels.npy --query-labels asked.txt",
        "graph p.fbin --rows 10000 -k 30 --indices i.npy",
        "graph wide.fbin -k 2 --metric cosine --distances d.npy",
        "radius p.fbin few.fbin -r 40 --indices i.npy --offsets o.npy",
        "radius p.fbin --rows 5000 -r 9 --pairs --indices i.npy",
        "radius p.fbin --rows 5000 -r 9 --count --counts c.npy",
        "recall p.fbin few.fbin found.npy",
        #[cfg(feature = "hdf5")]
        "search p.fbin few.fbin -k 5000 --truth t.hdf5",
    ];
    let mut failures = 0;
    for arguments in commands {
        let expected = outcome(&folder, arguments, libc::RLIM_INFINITY).expect(arguments);
        let mut successes = 0;
        for bytes in (0..).map(|step| least + step * (step + 4) * MIB / 8) {
            match outcome(&folder, arguments, bytes) {
                Some(found) => {
                    assert!(found == expected, "{arguments} is wrong in {bytes} bytes");
                    successes += 1;
                }
                None => failures += 1,
            }
            if successes == 2 {
                break;
            }
        }
    }
    assert!(failures > commands.len(), "the caps were too high to test anything");
}

#[test]
fn a_result_that_must_be_held_and_cannot_be_is_refused() {
    let folder = Folder::new();
    folder.write_fbin("many.fbin", 2, &values(2 * 30_000));
    let mut listing = "query,rank,index,distance\n".to_owned();
    (0..30_000).for_each(|rank| writeln!(listing, "0,{rank},{rank},0.0").unwrap());
    folder.write("listing.csv", listing);
    for (arguments, cause) in [
        (
            "search points.csv many.fbin -k 1000000 --pad --truth t.bin",
            "t.bin: ground truth is held",
        ),
        ("recall many.fbin many.fbin listing.csv", "listing.csv: -k can score fewer"),
    ] {
        let Output { status, stderr, .. } = under_a_cap(&folder, arguments, 1024 * MIB);
        let stderr = String::from_utf8_lossy(&stderr);
        assert!(status.code() == Some(1) && stderr.contains(cause), "{arguments}: {stderr}");
    }
    assert!(outcome(&folder, "recall many.fbin many.fbin listing.csv -k 1", 1024 * MIB).is_some());
}

#[test]
fn no_more_threads_start_than_there_is_room_for() {
    let folder = Folder::new();
    folder.write_fbin("p.fbin", 3, &values(3 * 50_000));
    let graph = "graph p.fbin -k 2 --indices i.npy";
    let expected = outcome(&folder, graph, libc::RLIM_INFINITY);
    for mib in [300, 512, 1024, 2048] {
        let found = outcome(&folder, &format!("{graph} --threads 4096"), mib * MIB);
        assert!(found.is_some() && found == expected, "{mib} MiB");
    }
}
