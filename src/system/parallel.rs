//! Shares work among threads.

use std::ops::Range;
use std::sync::Mutex;
use std::thread;

use super::pool::{lock, threads, with_helpers};

/// Cuts `0..count` into a range for each thread, none costing much less than `least_cost`.
pub(crate) fn split(count: usize, cost_of_one: usize, least_cost: usize) -> Vec<Range<usize>> {
    ranges(count, share_length(count, cost_of_one, least_cost)).collect()
}

/// The length of those ranges, for cutting a slice into chunks. It is never 0.
pub(crate) fn share_length(count: usize, cost_of_one: usize, least_cost: usize) -> usize {
    let worthwhile = count.saturating_mul(cost_of_one) / least_cost;
    count.div_ceil(worthwhile.clamp(1, threads())).max(1)
}

/// Cuts `0..count` into ranges of `length`, the last one shorter.
pub(crate) fn ranges(count: usize, length: usize) -> impl Iterator<Item = Range<usize>> + Clone {
    (0..count).step_by(length.max(1)).map(move |start| start..count.min(start + length.max(1)))
}

/// Runs the jobs on this thread and on the pool's, and keeps their order.
pub(crate) fn map<J: Send, R: Send>(jobs: Vec<J>, work: impl Fn(J) -> R + Sync) -> Vec<R> {
    map_on(threads(), jobs, work)
}

/// The same on at most so many threads. With one, the pool is not touched.
pub(crate) fn map_on<J: Send, R: Send>(
    threads: usize,
    jobs: Vec<J>,
    work: impl Fn(J) -> R + Sync,
) -> Vec<R> {
    map_with(threads, jobs, work, with_helpers)
}

/// Runs the jobs at once, on a new thread each where the system allows. It is for jobs that mostly
/// wait for a device, and so should neither count among the host's threads nor hold one up.
pub(crate) fn map_apart<J: Send, R: Send>(jobs: Vec<J>, work: impl Fn(J) -> R + Sync) -> Vec<R> {
    map_with(usize::MAX, jobs, work, |others, drain| {
        thread::scope(|scope| {
            for _ in 0..others {
                // If a thread cannot start, the others take its job.
                let _ = thread::Builder::new().spawn_scoped(scope, drain);
            }
            drain();
        });
    })
}

/// `run` calls a function on this thread, and on up to so many others.
fn map_with<J: Send, R: Send>(
    threads: usize,
    jobs: Vec<J>,
    work: impl Fn(J) -> R + Sync,
    run: impl FnOnce(usize, &(dyn Fn() + Sync)),
) -> Vec<R> {
    let count = jobs.len();
    if threads.min(count) <= 1 {
        return jobs.into_iter().map(work).collect();
    }
    let waiting = Mutex::new(jobs.into_iter().enumerate());
    let done = Mutex::new(Vec::with_capacity(count));
    run(threads.min(count) - 1, &|| {
        while let Some((position, job)) = { lock(&waiting).next() } {
            let result = work(job);
            lock(&done).push((position, result));
        }
    });
    let mut done = std::mem::take(&mut *lock(&done));
    done.sort_unstable_by_key(|&(position, _)| position);
    done.into_iter().map(|(_, result)| result).collect()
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

#[cfg(test)]
mod tests {
    use std::panic::catch_unwind;

    use super::*;

    #[test]
    fn nested_calls_from_many_threads_keep_their_order() {
        let sum_below = |end: usize| map((0..end).collect(), |number| number).iter().sum::<usize>();
        let expected: Vec<usize> =
            (0..50_usize).map(|end| end * end.saturating_sub(1) / 2).collect();
        let found = map_apart(vec![(); 8], |()| map((0..50).collect(), sum_below));
        assert!(found.iter().all(|sums| *sums == expected));
    }

    #[test]
    fn a_panic_reaches_the_caller_and_the_pool_works_on() {
        for culprit in 0..20 {
            let call = || map((0..20).collect(), |job| assert_ne!(job, culprit));
            assert!(catch_unwind(call).is_err());
        }
        assert_eq!(map(vec![1, 2, 3], |job| job * 2), [2, 4, 6]);
    }
}
