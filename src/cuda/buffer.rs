//! Memory on a card: the caller's, or CUDA's own.

use std::panic::{AssertUnwindSafe, RefUnwindSafe};
use std::sync::Arc;

use super::card::Card;
use crate::model::Result;

/// An address on a card, and what keeps the memory there allocated.
#[derive(Clone)]
pub struct Memory {
    address: u64,
    _owner: Arc<dyn Send + Sync + RefUnwindSafe>,
}

impl Memory {
    /// # Safety
    /// For as long as `owner` lives, the address is that of as many bytes of the card's memory as
    /// the call that is given them needs, and nothing else writes to those once the stream has
    /// come to that call.
    pub unsafe fn new(address: u64, owner: impl Send + Sync + 'static) -> Self {
        // The owner is only ever dropped, so nothing can see it in a broken state.
        Self { address, _owner: Arc::new(AssertUnwindSafe(owner)) }
    }

    pub(crate) fn address(&self) -> u64 {
        self.address
    }
}

/// Untyped memory. It may be dropped while queued commands still use it.
#[derive(Clone)]
pub(crate) struct Buffer {
    memory: Memory,
    bytes: usize,
}

struct Allocation {
    card: Arc<Card>,
    address: u64,
    counted_bytes: u64,
}

impl Buffer {
    pub(crate) fn over(memory: Memory, bytes: usize) -> Self {
        Self { memory, bytes }
    }

    pub(crate) fn empty() -> Self {
        Self::over(Memory { address: 0, _owner: Arc::new(()) }, 0)
    }

    pub(super) fn allocate(card: &Arc<Card>, bytes: usize, is_counted: bool) -> Result<Self> {
        // SAFETY: the pointer is to a live address. CUDA has no empty allocations.
        let address = card.value("cuMemAlloc", |driver, address| unsafe {
            (driver.cuMemAlloc_v2)(address, bytes.max(1))
        })?;
        let counted_bytes = if is_counted { bytes as u64 } else { 0 };
        card.usage.add(counted_bytes);
        let owner = Arc::new(Allocation { card: card.clone(), address, counted_bytes });
        Ok(Self::over(Memory { address, _owner: owner }, bytes))
    }

    /// Splits off its first bytes.
    pub(super) fn take_front(&mut self, bytes: usize) -> Self {
        let front = Self::over(self.memory.clone(), bytes);
        (self.memory.address, self.bytes) =
            (self.memory.address + bytes as u64, self.bytes - bytes);
        front
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(crate) fn address(&self) -> &u64 {
        &self.memory.address
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: this owns the allocation, and the call waits for the commands that use it.
        self.card.clean_up("cuMemFree", |driver| unsafe { (driver.cuMemFree_v2)(self.address) });
        self.card.usage.subtract(self.counted_bytes);
    }
}
