//! Pipes, signals, links and permissions.

use std::fs::{self, Permissions};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::Duration;

use crate::support::{Folder, expect_status};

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
    // A shell starts a background job with Ctrl-C ignored, and the program would keep to that.
    // SAFETY: `signal` is safe to call between a fork and an exec.
    unsafe {
        command.pre_exec(|| {
            libc::signal(libc::SIGINT, libc::SIG_DFL);
            Ok(())
        });
    }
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

/// The program, under a limit that the shell's `ulimit` sets.
fn limited(folder: &Folder, limit: &str, arguments: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", &format!("ulimit {limit} && exec \"$0\" {arguments} --device host")]);
    command.arg(env!("CARGO_BIN_EXE_clknn")).current_dir(folder.path("")).env_remove("RUST_LOG");
    // No driver is loaded, since the LLVM in one swallows SIGUSR1 and a first SIGQUIT or SIGXCPU.
    command.env("OCL_ICD_VENDORS", folder.path("")).env_remove("OCL_ICD_FILENAMES");
    command
}

/// Sends `signal` to a search that has made its files and waits for its queries on stdin.
fn signal_a_search(folder: &Folder, signal: i32, action: libc::sighandler_t) -> Child {
    let mut command = limited(folder, "-c 0", "search points.csv - -k 1 -v --indices i.csv");
    // SAFETY: `signal` may be called between fork and exec.
    unsafe {
        command.pre_exec(move || {
            libc::signal(signal, action);
            Ok(())
        });
    }
    let mut child = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut log = BufReader::new(child.stderr.as_mut().unwrap()).lines();
    assert!(log.any(|line| line.unwrap().contains("6 points")));
    let kill = Command::new("sh").args(["-c", &format!("kill -{signal} {}", child.id())]).status();
    assert!(kill.unwrap().success());
    child
}

#[test]
fn no_signal_that_can_be_caught_leaves_a_partial_file() {
    use libc::{SIGALRM, SIGHUP, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGVTALRM, SIGXCPU};

    let folder = Folder::new();
    let before = folder.names();
    for signal in [SIGTERM, SIGHUP, SIGQUIT, SIGALRM, SIGVTALRM, SIGXCPU, SIGUSR1, SIGUSR2] {
        let mut child = signal_a_search(&folder, signal, libc::SIG_DFL);
        // If the signal is lost, the end of stdin ends the search.
        let stdin = child.stdin.take();
        thread::spawn(move || {
            thread::sleep(Duration::from_secs(30));
            drop(stdin);
        });
        assert_eq!(child.wait().unwrap().signal(), Some(signal));
        assert_eq!(folder.names(), before, "signal {signal}");
    }
}

#[test]
fn a_signal_that_the_parent_ignores_stays_ignored() {
    for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGTERM] {
        let folder = Folder::new();
        let mut child = signal_a_search(&folder, signal, libc::SIG_IGN);
        // A caught signal would be acted on within this time.
        thread::sleep(Duration::from_millis(200));
        child.stdin.take().unwrap().write_all(b"3,4\n").unwrap();
        assert!(child.wait().unwrap().success());
        assert_eq!(folder.text("i.csv"), "1\n");
    }
}

#[test]
fn a_log_that_the_shell_has_opened_is_appended_to() {
    let folder = Folder::new();
    for report in ["/dev/stdout >>", "/dev/stderr 2>>", "/dev/fd/3 3>>", "job.log >>"] {
        folder.write("job.log", "earlier\n");
        let arguments = format!("graph points.csv -k 1 --report {report} job.log");
        expect_status(&mut limited(&folder, "-c 0", &arguments), 0);
        let log = folder.text("job.log");
        assert!(log.starts_with("earlier\n") && log.contains("\"strategy\""), "{report}: {log}");
        assert_eq!(log.contains("query,rank"), report.ends_with(" >>"), "{report}: {log}");
    }
}

#[test]
fn an_input_is_no_output_through_a_stream_either() {
    let folder = Folder::new();
    let before = folder.text("points.csv");
    for files in [
        "- --indices points.csv < points.csv",
        "/dev/stdin --format csv --indices points.csv < points.csv",
        "points.csv --indices - >> points.csv",
        "points.csv --report /dev/stdout >> points.csv",
    ] {
        let (_, stderr) =
            expect_status(&mut limited(&folder, "-c 0", &format!("graph -k 1 {files}")), 2);
        assert!(stderr.contains("an input cannot also be an output"), "{files}: {stderr}");
        assert_eq!(folder.text("points.csv"), before);
    }
}

#[test]
fn a_limit_on_file_size_is_an_error_that_leaves_no_partial_file() {
    let folder = Folder::new();
    folder.write("many.csv", "1,1\n".repeat(1000));
    let before = folder.names();
    let mut command = limited(&folder, "-f 1", "search points.csv many.csv -k 6 --indices i.npy");
    assert!(expect_status(&mut command, 1).1.contains("i.npy: "));
    assert_eq!(folder.names(), before);
}

#[test]
fn a_huge_line_is_refused_in_little_memory() {
    let folder = Folder::new();
    for cell in ["1,", "0.123456789 ", "word"] {
        folder.write("line.csv", format!("x,y\n{}", cell.repeat(50_000_000 / cell.len())));
        let mut command = limited(&folder, "-d 40000", "search line.csv queries.csv -k 1");
        let (_, stderr) = expect_status(&mut command, 1);
        assert!(stderr.contains("line.csv: line 2 is longer than the limit of 32 MiB"), "{stderr}");
    }
}

#[test]
fn a_closed_pipe_is_an_error_if_files_are_lost_with_it() {
    let folder = Folder::new();
    folder.write("many.csv", "1,1\n".repeat(200_000));
    for (flags, status) in [("", 0), ("--distances d.npy", 1)] {
        let mut command =
            folder.command(&format!("search points.csv many.csv -k 6 --indices - {flags}"));
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        drop(child.stdout.take());
        assert_eq!(child.wait().unwrap().code(), Some(status), "{flags}");
    }
}

#[test]
fn an_output_keeps_its_link_and_its_permissions() {
    let folder = Folder::new();
    folder.write("real.csv", "old");
    fs::set_permissions(folder.path("real.csv"), Permissions::from_mode(0o640)).unwrap();
    symlink("real.csv", folder.path("link.csv")).unwrap();
    symlink("new.csv", folder.path("dangling.csv")).unwrap();
    folder.run("search points.csv queries.csv -k 1 --indices link.csv --distances dangling.csv");

    let mode = |name| fs::metadata(folder.path(name)).unwrap().permissions().mode() & 0o777;
    assert_eq!(folder.read("real.csv"), b"0\n1\n");
    assert_eq!((mode("real.csv"), mode("new.csv")), (0o640, mode("points.csv")));
}

#[test]
fn an_output_may_be_a_pipe() {
    let folder = Folder::new();
    assert!(Command::new("mkfifo").arg(folder.path("pipe.csv")).status().unwrap().success());
    let pipe = folder.path("pipe.csv");
    let reader = thread::spawn(|| fs::read(pipe).unwrap());
    folder.run("search points.csv queries.csv -k 1 --indices pipe.csv");
    assert!(!folder.path("pipe.csv").is_file());
    assert_eq!(reader.join().unwrap(), b"0\n1\n");
}
