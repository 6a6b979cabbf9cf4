//! A progress bar on stderr, for work that turns out to be long.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

const QUIET_START: Duration = Duration::from_millis(500);
const STEPS: u64 = 10_000;

pub struct Progress {
    bar: ProgressBar,
    started: Instant,
}

impl Progress {
    /// indicatif draws nothing unless stderr is a terminal.
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("searching {wide_bar} {percent:>3}%, {eta} left");
        let bar = ProgressBar::with_draw_target(Some(STEPS), ProgressDrawTarget::hidden())
            .with_style(style.expect("the template is valid"))
            .with_finish(ProgressFinish::AndClear);
        Self { bar, started: Instant::now() }
    }

    pub fn set(&self, share_done: f64) {
        if self.bar.is_hidden() && self.started.elapsed() > QUIET_START {
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        self.bar.set_position((share_done * STEPS as f64) as u64);
    }

    /// Takes the bar off the terminal while `write` prints.
    pub fn suspend<T>(&self, write: impl FnOnce() -> T) -> T {
        self.bar.suspend(write)
    }
}
