//! Remembers what pure functions have returned.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Mutex;

use super::lock;

/// With so many answers of one kind, it starts afresh.
const MOST_ANSWERS: usize = 512;

/// The types of a question and of its answer say which function it is put to.
#[derive(Default)]
pub(crate) struct Memo(Mutex<HashMap<TypeId, Box<dyn Any + Send>>>);

impl Memo {
    /// An error is not remembered. Threads that ask a new question at once may each work it out.
    pub fn answer<Q: Hash + Eq + Send + 'static, A: Clone + Send + 'static, E>(
        &self,
        question: Q,
        work_out: impl FnOnce() -> Result<A, E>,
    ) -> Result<A, E> {
        if let Some(known) =
            self.with(|answers: &mut HashMap<Q, A>| answers.get(&question).cloned())
        {
            return Ok(known);
        }
        let answer = work_out()?;
        self.with(|answers| {
            if answers.len() >= MOST_ANSWERS {
                answers.clear();
            }
            answers.insert(question, answer.clone());
        });
        Ok(answer)
    }

    fn with<Q: Send + 'static, A: Send + 'static, T>(
        &self,
        work: impl FnOnce(&mut HashMap<Q, A>) -> T,
    ) -> T {
        let mut kinds = lock(&self.0);
        let answers =
            kinds.entry(TypeId::of::<(Q, A)>()).or_insert_with(|| Box::new(HashMap::<Q, A>::new()));
        work(answers.downcast_mut().expect("it is kept under its own type"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_keeps_answers_by_kind_but_no_errors_and_not_too_many() {
        let memo = Memo::default();
        let ask = |question: usize, answer: Result<u8, ()>| memo.answer(question, || answer);
        assert_eq!([Err(()), Ok(1), Ok(2)].map(|answer| ask(0, answer)), [Err(()), Ok(1), Ok(1)]);
        assert_eq!(memo.answer(0_usize, || Ok::<_, ()>("another kind")), Ok("another kind"));
        (1..=MOST_ANSWERS).for_each(|question| assert_eq!(ask(question, Ok(3)), Ok(3)));
        assert_eq!(ask(0, Ok(4)), Ok(4));
    }
}
