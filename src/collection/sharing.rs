//! Lets threads that ask at about the same time share one pass over the rows.
//!
//! A thread that finds a pass under way waits. When that pass ends, one of the waiting threads
//! leads the next, for all of them. So there is no thread of the collection's own.

use std::collections::HashMap;
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::system::lock;

/// The threads that a pass has answered tend to ask again at once. The next pass waits for them, for
/// at most a part of the time that the last one took.
const PASS_PER_PATIENCE: u32 = 4;
const MOST_PATIENCE: Duration = Duration::from_millis(2);

pub(super) struct Sharing<Q, A> {
    queue: Mutex<Queue<Q, A>>,
    pass_ended: Condvar,
    all_came: Condvar,
}

struct Queue<Q, A> {
    /// The process whose threads are in it.
    process: u32,
    /// The questions that no pass has taken. Their tickets count up from `first_waiting`.
    waiting: Vec<Q>,
    first_waiting: u64,
    /// By ticket. `None` if the pass failed.
    answers: HashMap<u64, Option<A>>,
    passes: usize,
    /// Whether a leader is waiting for `expected` questions.
    is_gathering: bool,
    expected: usize,
    patience: Duration,
}

/// Hands out the answers when it is dropped, so that a leader's panic leaves no thread waiting.
struct Pass<'a, Q, A> {
    sharing: &'a Sharing<Q, A>,
    tickets: std::ops::Range<u64>,
    answers: Vec<A>,
    started: Instant,
}

impl<Q, A> Queue<Q, A> {
    fn new(process: u32) -> Self {
        Self {
            process,
            waiting: Vec::new(),
            first_waiting: 0,
            answers: HashMap::new(),
            passes: 0,
            is_gathering: false,
            expected: 0,
            patience: Duration::ZERO,
        }
    }
}

impl<Q, A> Sharing<Q, A> {
    pub fn new() -> Self {
        let queue = Mutex::new(Queue::new(std::process::id()));
        Self { queue, pass_ended: Condvar::new(), all_came: Condvar::new() }
    }

    /// Has the question answered by some thread's `answer_all`, which starts after this call does,
    /// and gives an answer for each question or none at all. At most `most_passes` run at once.
    ///
    /// With `None`, the caller must search alone, and so meets any error as its own.
    pub fn ask(
        &self,
        question: Q,
        most_passes: usize,
        answer_all: impl FnOnce(&[Q]) -> Vec<A>,
    ) -> Option<A> {
        let (process, mut queue) = (std::process::id(), lock(&self.queue));
        // A forked child would wait for a leader that it does not have.
        if queue.process != process {
            *queue = Queue::new(process);
        }
        let ticket = queue.first_waiting + queue.waiting.len() as u64;
        queue.waiting.push(question);
        if queue.is_gathering && queue.waiting.len() >= queue.expected {
            self.all_came.notify_one();
        }
        while ticket < queue.first_waiting || queue.is_gathering || queue.passes >= most_passes {
            queue = self.pass_ended.wait(queue).unwrap_or_else(PoisonError::into_inner);
            if let Some(answer) = queue.answers.remove(&ticket) {
                return answer;
            }
        }

        if most_passes == 1 && queue.waiting.len() < queue.expected {
            queue.is_gathering = true;
            let (patience, lacks_some) =
                (queue.patience, |queue: &mut Queue<Q, A>| queue.waiting.len() < queue.expected);
            let waited = self.all_came.wait_timeout_while(queue, patience, lacks_some);
            queue = waited.unwrap_or_else(PoisonError::into_inner).0;
            queue.is_gathering = false;
        }
        let questions = std::mem::take(&mut queue.waiting);
        let tickets = queue.first_waiting..queue.first_waiting + questions.len() as u64;
        (queue.first_waiting, queue.passes) = (tickets.end, queue.passes + 1);
        drop(queue);

        let mut pass =
            Pass { sharing: self, tickets, answers: Vec::new(), started: Instant::now() };
        pass.answers = answer_all(&questions);
        drop(pass);
        lock(&self.queue).answers.remove(&ticket).flatten()
    }
}

impl<Q, A> Drop for Pass<'_, Q, A> {
    fn drop(&mut self) {
        let (mut queue, mut answers) = (lock(&self.sharing.queue), self.answers.drain(..));
        queue.answers.extend(self.tickets.clone().map(|ticket| (ticket, answers.next())));
        queue.expected = self.tickets.clone().count() + queue.waiting.len();
        queue.patience = (self.started.elapsed() / PASS_PER_PATIENCE).min(MOST_PATIENCE);
        queue.passes -= 1;
        drop(queue);
        self.sharing.pass_ended.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    type Numbers = Sharing<usize, (usize, usize)>;

    /// Each answer is its question, and the number of questions in its pass.
    fn echo(questions: &[usize]) -> Vec<(usize, usize)> {
        questions.iter().map(|&question| (question, questions.len())).collect()
    }

    /// Eight threads ask while another's pass is under way. `None` stands for a panic too.
    fn ask_behind_a_pass(
        answer_all: fn(&[usize]) -> Vec<(usize, usize)>,
    ) -> Vec<Option<(usize, usize)>> {
        let sharing = &Numbers::new();
        thread::scope(|scope| {
            let mut others = Vec::new();
            let own = sharing.ask(100, 1, |questions| {
                others
                    .extend((0..8).map(|nth| scope.spawn(move || sharing.ask(nth, 1, answer_all))));
                while lock(&sharing.queue).waiting.len() < 8 {
                    thread::yield_now();
                }
                echo(questions)
            });
            assert_eq!(own, Some((100, 1)));
            others.into_iter().map(|other| other.join().ok().flatten()).collect()
        })
    }

    #[test]
    fn the_threads_that_waited_share_the_next_pass() {
        assert_eq!(ask_behind_a_pass(echo), Vec::from_iter((0..8).map(|nth| Some((nth, 8)))));
    }

    #[test]
    fn a_pass_that_fails_or_panics_lets_its_threads_go() {
        assert_eq!(ask_behind_a_pass(|_| Vec::new()), [None; 8]);
        assert_eq!(ask_behind_a_pass(|_| panic!("as the test intends")), [None; 8]);
    }
}
