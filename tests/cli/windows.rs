//! Consoles, pipes and device names on Windows.

use std::io::{BufRead, BufReader};
use std::os::windows::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, thread};

use windows_sys::Win32::Foundation::STATUS_CONTROL_C_EXIT;
use windows_sys::Win32::System::Console::{
    CTRL_C_EVENT, GenerateConsoleCtrlEvent, SetConsoleCtrlHandler,
};
use windows_sys::Win32::System::Threading::CREATE_NO_WINDOW;

use crate::support::{EXAMPLE_ANSWER, Folder, expect_status};

/// Runs `check` in a new process with its own console, since Ctrl-C reaches all who share one.
fn in_own_console(test: &str, check: impl FnOnce()) {
    const INSIDE: &str = "CLKNN_TEST_INSIDE";
    if env::var_os(INSIDE).is_some() {
        return check();
    }
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", test]).env(INSIDE, "1").creation_flags(CREATE_NO_WINDOW);
    assert!(expect_status(&mut command, 0).0.contains("1 passed"));
}

/// A child inherits this setting as it is when the child starts.
fn ignore_ctrl_c(ignore: bool) {
    // SAFETY: with no handler, the call only sets a flag.
    assert_ne!(unsafe { SetConsoleCtrlHandler(None, ignore.into()) }, 0);
}

#[test]
fn ctrl_c_leaves_no_partial_file() {
    in_own_console("windows::ctrl_c_leaves_no_partial_file", || {
        let folder = Folder::new();
        let before = folder.names();
        ignore_ctrl_c(false);
        let mut command = folder.command("search points.csv - -k 1 -v --indices i.csv");
        let mut child = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut log = BufReader::new(child.stderr.as_mut().unwrap()).lines();
        assert!(log.any(|line| line.unwrap().contains("6 points")));
        assert_ne!(folder.names(), before);

        ignore_ctrl_c(true);
        // SAFETY: it takes no pointers.
        assert_ne!(unsafe { GenerateConsoleCtrlEvent(CTRL_C_EVENT, 0) }, 0);
        // If the event is lost, the end of stdin ends the search.
        let stdin = child.stdin.take();
        thread::spawn(move || {
            thread::sleep(Duration::from_secs(30));
            drop(stdin);
        });
        assert_eq!(child.wait().unwrap().code(), Some(STATUS_CONTROL_C_EXIT));
        assert_eq!(folder.names(), before);
    });
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let folder = Folder::new();
    folder.write("many.csv", "1,1\n".repeat(20_000));
    let mut command = folder.command("search points.csv many.csv -k 6");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let first = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    assert_eq!(first, "query,rank,index,distance");
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}

#[test]
fn an_output_may_go_to_the_null_device() {
    let folder = Folder::new();
    assert_eq!(folder.run("search points.csv queries.csv -k 3 --report NUL"), EXAMPLE_ANSWER);
    assert_eq!(folder.names(), ["points.csv", "queries.csv"]);
}
