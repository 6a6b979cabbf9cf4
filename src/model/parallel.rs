//! Scoped threads. A global pool would leave a forked child waiting for threads that it lacks.

use std::ops::Range;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::thread;

static THREADS: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));

/// Cuts `0..count` into a range for each thread, none costing much less than `least_cost`.
pub(crate) fn split(count: usize, cost_of_one: usize, least_cost: usize) -> Vec<Range<usize>> {
    let worthwhile = count.saturating_mul(cost_of_one) / least_cost;
    ranges(count, count.div_ceil(worthwhile.clamp(1, *THREADS))).collect()
}

/// Cuts `0..count` into ranges of `length`, the last one shorter.
pub(crate) fn ranges(count: usize, length: usize) -> impl Iterator<Item = Range<usize>> + Clone {
    (0..count).step_by(length.max(1)).map(move |start| start..count.min(start + length.max(1)))
}

/// Runs the jobs at once, on a thread each where the system allows, and keeps their order.
pub(crate) fn map<J: Send, R: Send>(jobs: Vec<J>, work: impl Fn(J) -> R + Sync) -> Vec<R> {
    let count = jobs.len();
    let waiting = Mutex::new(jobs.into_iter().enumerate());
    let done = Mutex::new(Vec::with_capacity(count));
    let drain = || {
        while let Some((position, job)) = { lock(&waiting).next() } {
            let result = work(job);
            lock(&done).push((position, result));
        }
    };
    thread::scope(|scope| {
        for _ in 1..count {
            // If a thread cannot start, the others take its job.
            let _ = thread::Builder::new().spawn_scoped(scope, drain);
        }
        drain();
    });
    let mut done = std::mem::take(&mut *lock(&done));
    done.sort_unstable_by_key(|&(position, _)| position);
    done.into_iter().map(|(_, result)| result).collect()
}

/// Locks whether or not another thread panicked: no lock here guards a half-made update.
pub(crate) fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `other` on another thread, where the system allows, while this one runs `own`.
pub(crate) fn join<A: Send, B>(
    other: impl FnOnce() -> A + Send,
    own: impl FnOnce() -> B,
) -> (A, B) {
    let (job, result) = (Mutex::new(Some(other)), Mutex::new(None));
    let attempt = || {
        if let Some(job) = { lock(&job).take() } {
            *lock(&result) = Some(job());
        }
    };
    let own = thread::scope(|scope| {
        let _ = thread::Builder::new().spawn_scoped(scope, attempt);
        let own = own();
        attempt();
        own
    });
    let Some(other) = lock(&result).take() else { unreachable!("one of the threads ran the job") };
    (other, own)
}
