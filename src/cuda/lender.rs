//! Takes a call's buffers from the caller's allocator, which is slower to ask than a launch is.

use std::cell::RefCell;
use std::rc::Rc;

use super::buffer::{Buffer, Memory};
use crate::model::{Error, Result};

/// What `cuMemAlloc` aligns to, and so what the parts of one allocation are aligned to.
const ALIGNMENT: usize = 256;

/// It holds all the buffers of a small search, and the small ones of a large search.
const SLAB_BYTES: usize = 8 << 20;

/// The caller's source of memory.
pub trait Allocator {
    /// So many bytes, aligned to 256, or `None` if there is no room. They are dropped while commands
    /// on the call's stream may still use them, so only that stream may get them next.
    fn allocate(&self, bytes: usize) -> Option<Memory>;
}

/// Whether any of a call's buffers outlast it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lifetime {
    /// None does, so they may share allocations, which are freed only with their last part.
    Brief,
    Lasting,
}

pub(super) struct Lender {
    allocator: Rc<dyn Allocator>,
    lifetime: Lifetime,
    /// What is left of the latest slab.
    rest: RefCell<Buffer>,
}

impl Lender {
    pub fn new(allocator: Rc<dyn Allocator>, lifetime: Lifetime) -> Self {
        Self { allocator, lifetime, rest: Buffer::empty().into() }
    }

    /// Buffers of these sizes, in one allocation.
    pub fn lend<const N: usize>(&self, sizes: [usize; N]) -> Result<[Buffer; N]> {
        let room = |bytes: usize| bytes.max(1).div_ceil(ALIGNMENT).saturating_mul(ALIGNMENT);
        let total = sizes.iter().fold(0_usize, |total, &bytes| total.saturating_add(room(bytes)));
        let mut whole = self.take(total).ok_or_else(|| {
            Error::out_of_memory(format!("the caller's allocator has no room for {total} bytes"))
        })?;
        Ok(sizes.map(|bytes| whole.take_front(room(bytes)).take_front(bytes)))
    }

    fn take(&self, bytes: usize) -> Option<Buffer> {
        let allocate = |bytes| Some(Buffer::over(self.allocator.allocate(bytes)?, bytes));
        let mut rest = self.rest.borrow_mut();
        if bytes > rest.bytes() {
            let shares = self.lifetime == Lifetime::Brief && bytes <= SLAB_BYTES / 2;
            match shares.then(|| allocate(SLAB_BYTES)).flatten() {
                Some(slab) => *rest = slab,
                None => return allocate(bytes),
            }
        }
        Some(rest.take_front(bytes))
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;
    use crate::model::ErrorKind;

    /// Hands out addresses one after another, for allocations of up to `most` bytes.
    struct Counter {
        most: usize,
        next: Cell<u64>,
        calls: Cell<usize>,
    }

    impl Allocator for Counter {
        fn allocate(&self, bytes: usize) -> Option<Memory> {
            (bytes <= self.most).then_some(())?;
            self.calls.set(self.calls.get() + 1);
            // SAFETY: no card is given the address.
            Some(unsafe { Memory::new(self.next.replace(self.next.get() + bytes as u64), ()) })
        }
    }

    #[test]
    fn buffers_are_aligned_and_apart_and_only_brief_ones_share_slabs() {
        let sets = [[0, 1], [300, 256], [SLAB_BYTES, 5], [3 << 20, 0], [3 << 20, 7], [3 << 20, 9]];
        for (lifetime, expected_calls) in [(Lifetime::Brief, 3), (Lifetime::Lasting, sets.len())] {
            let counter = Rc::new(Counter { most: usize::MAX, next: 0.into(), calls: 0.into() });
            let lender = Lender::new(counter.clone(), lifetime);
            let mut lent = sets.map(|sizes| lender.lend(sizes).unwrap()).concat();
            assert!(lent.iter().map(Buffer::bytes).eq(sets.concat()));
            lent.sort_by_key(|buffer| *buffer.address());
            let end = |buffer: &Buffer| buffer.address() + buffer.bytes().max(1) as u64;
            assert!(lent.windows(2).all(|pair| end(&pair[0]) <= *pair[1].address()));
            assert!(lent.iter().all(|each| each.address() % 256 == 0));
            assert!(end(&lent[lent.len() - 1]) <= counter.next.get());
            assert_eq!(counter.calls.get(), expected_calls);
        }
    }

    #[test]
    fn with_no_room_for_a_slab_it_asks_for_what_it_needs() {
        let counter = Rc::new(Counter { most: 1024, next: 0.into(), calls: 0.into() });
        let lender = Lender::new(counter, Lifetime::Brief);
        assert!(lender.lend([1000]).is_ok());
        for sizes in [[1000, 1], [usize::MAX; 2]] {
            assert_eq!(lender.lend(sizes).err().unwrap().kind(), ErrorKind::OutOfMemory);
        }
    }
}
