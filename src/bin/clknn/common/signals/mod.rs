//! A last chance to clean up when a signal is about to end the program.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub use unix::{ending_signals, on_ending_signal};
#[cfg(windows)]
pub use windows::on_ending_signal;
