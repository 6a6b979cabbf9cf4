//! The signals of Unix.

use std::ffi::c_int;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;
use std::{io, thread};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{flag, low_level};

/// Runs `clean_up` when such a signal comes, and hands it the function that then ends the process.
///
/// It runs on a thread of its own, since the main one may be deep in a read or in a driver.
pub fn on_ending_signal(clean_up: impl FnOnce(&dyn Fn()) + Send + 'static) -> io::Result<()> {
    let caught = Arc::new(AtomicUsize::new(0));
    for signal in [SIGINT, SIGTERM].into_iter().chain(other_ending_signals()) {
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

/// What terminals, timers and job schedulers send. One that is ignored, as `nohup` has SIGHUP
/// ignored, must stay so.
fn other_ending_signals() -> Vec<c_int> {
    use libc::{SIGALRM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGVTALRM, SIGXCPU};

    let has_default_action = |&signal: &c_int| {
        // SAFETY: zeros are a valid `sigaction`, and with no new action the call only reads.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut action) == 0
                && action.sa_sigaction == libc::SIG_DFL
        }
    };
    let signals = [SIGHUP, SIGQUIT, SIGALRM, SIGVTALRM, SIGXCPU, SIGUSR1, SIGUSR2];
    signals.into_iter().filter(has_default_action).collect()
}
