//! The signals of Unix.

use std::ffi::c_int;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use std::{io, thread};

use signal_hook::{flag, low_level};

/// Runs `clean_up` when such a signal comes, and hands it the function that then ends the process.
///
/// It runs on a thread of its own, since the main one may be deep in a read or in a driver.
pub fn on_ending_signal(clean_up: impl FnOnce(&dyn Fn()) + Send + 'static) -> io::Result<()> {
    let caught = Arc::new(AtomicUsize::new(0));
    for &signal in ending_signals() {
        flag::register_usize(signal, Arc::clone(&caught), signal as usize)?;
    }
    // With a handler, a write past the limit on a file's size fails like any other.
    flag::register(libc::SIGXFSZ, Arc::default())?;
    thread::Builder::new().spawn(move || {
        while caught.load(Ordering::Relaxed) == 0 {
            thread::sleep(Duration::from_millis(50));
        }
        let signal = caught.load(Ordering::Relaxed) as c_int;
        // Dying of the signal, unlike `exit`, runs no driver's destructors under its threads.
        clean_up(&|| drop(low_level::emulate_default_handler(signal)));
    })?;
    Ok(())
}

/// What terminals, timers and job schedulers send. One that is ignored must stay so, as SIGHUP is under
/// `nohup`, and SIGINT in a script's background job. Call it once before a driver puts in its handlers.
pub fn ending_signals() -> &'static [c_int] {
    use libc::{SIGALRM, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGVTALRM, SIGXCPU};

    static FOUND: OnceLock<Vec<c_int>> = OnceLock::new();
    let has_default_action = |&signal: &c_int| {
        // SAFETY: zeros are a valid `sigaction`, and with no new action the call only reads.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut action) == 0
                && action.sa_sigaction == libc::SIG_DFL
        }
    };
    let signals = [SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGALRM, SIGVTALRM, SIGXCPU, SIGUSR1, SIGUSR2];
    FOUND.get_or_init(|| signals.into_iter().filter(has_default_action).collect())
}
