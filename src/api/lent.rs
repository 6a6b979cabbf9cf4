//! Lets an index that is used once read the caller's points where they lie.

use std::sync::Arc;

use crate::model::{PointSource, Points};

struct Lent(Points<'static>);

impl PointSource for Lent {
    fn points(&self) -> Points<'_> {
        self.0
    }
}

/// Ends a loan, also when the work panics.
struct Recall(Arc<Lent>);

impl Drop for Recall {
    fn drop(&mut self) {
        if Arc::get_mut(&mut self.0).is_none() {
            // A fault of this crate's. Going on would let a search read freed memory.
            std::process::abort();
        }
    }
}

/// `work` must keep no clone of the source. So the layers below need no lifetime in their types.
pub(super) fn lend<T>(points: Points<'_>, work: impl FnOnce(Arc<dyn PointSource>) -> T) -> T {
    // SAFETY: only the lifetime changes. The points are reached through borrows of the `Arc` alone, and
    // `Recall` does not let this function end while another clone of that exists.
    let lasting = unsafe { std::mem::transmute::<Points<'_>, Points<'static>>(points) };
    let recall = Recall(Arc::new(Lent(lasting)));
    work(recall.0.clone())
}
