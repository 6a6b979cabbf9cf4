//! Pipes, signals, links and permissions.

use std::fs::{self, Permissions};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use crate::support::Folder;

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let folder = Folder::new();
    folder.write("many.csv", "1,1\n".repeat(50_000));
    let mut command = folder.command("search points.csv many.csv -k 6");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let first = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    assert_eq!(first, "query,rank,index,distance");
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &*output.stderr), (Some(0), &b""[..]));
}

/// Sends Ctrl-C once the log shows `cue`. Left alone, the work would not end for minutes.
fn interrupt(folder: &Folder, queries: &str, cue: &str) {
    folder.write("i.npy", "old");
    let before = folder.names();
    let arguments = format!("search big.fbin {queries} -k 1 -v --indices i.npy --distances d.npy");
    let mut command = folder.command(&arguments);
    let mut child = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let _open_stdin = child.stdin.take();
    let mut log = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(log.any(|line| line.unwrap().contains(cue)));
    assert_eq!(folder.names().len(), before.len() + 2, "the temporary files exist");

    let kill = Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status();
    assert!(kill.unwrap().success());
    assert_eq!(child.wait().unwrap().signal(), Some(2));
    assert_eq!(folder.names(), before);
    assert_eq!(folder.read("i.npy"), b"old");
}

#[test]
fn ctrl_c_stops_a_read_or_a_search_and_leaves_no_partial_file() {
    let folder = Folder::new();
    let values: Vec<_> = (0..4_000_000u32).map(|i| (i % 9973) as f32).collect();
    folder.write_fbin("big.fbin", 16, &values);
    folder.write_fbin("queries.fbin", 16, &values);
    interrupt(&folder, "-", "250000 points");
    interrupt(&folder, "queries.fbin", "250000 queries");
}

#[test]
fn an_output_keeps_its_link_and_its_permissions() {
    let folder = Folder::new();
    folder.write("real.csv", "old");
    fs::set_permissions(folder.path("real.csv"), Permissions::from_mode(0o640)).unwrap();
    symlink("real.csv", folder.path("link.csv")).unwrap();
    folder.run("search points.csv queries.csv -k 1 --indices link.csv --distances new.csv");

    let mode = |name| fs::metadata(folder.path(name)).unwrap().permissions().mode() & 0o777;
    assert_eq!(folder.read("real.csv"), b"0\n1\n");
    assert_eq!((mode("real.csv"), mode("new.csv")), (0o640, mode("points.csv")));
}

#[test]
fn an_output_may_be_a_pipe() {
    let folder = Folder::new();
    assert!(Command::new("mkfifo").arg(folder.path("pipe.csv")).status().unwrap().success());
    let pipe = folder.path("pipe.csv");
    let reader = std::thread::spawn(|| fs::read(pipe).unwrap());
    folder.run("search points.csv queries.csv -k 1 --indices pipe.csv");
    assert!(!folder.path("pipe.csv").is_file());
    assert_eq!(reader.join().unwrap(), b"0\n1\n");
}
