//! Memory on a card: the caller's, or CUDA's own.

use std::sync::Arc;

use super::card::Card;
use crate::model::{Error, Result};

/// What `cuMemAlloc` aligns to, and so what the parts of one allocation are aligned to.
const ALIGNMENT: usize = 256;

/// An address on a card, and what keeps the memory there allocated.
#[derive(Clone)]
pub struct Memory {
    address: u64,
    _owner: Arc<dyn Send + Sync>,
}

impl Memory {
    /// # Safety
    /// For as long as `owner` lives, the address is that of as many bytes of the card's memory as
    /// the call that is given them needs, and nothing else writes to those once the stream has
    /// come to that call.
    pub unsafe fn new(address: u64, owner: impl Send + Sync + 'static) -> Self {
        Self { address, _owner: Arc::new(owner) }
    }

    pub(crate) fn address(&self) -> u64 {
        self.address
    }
}

/// The caller's source of memory.
pub trait Allocator {
    /// So many bytes, aligned to 256, or `None` if there is no room. They are dropped while commands
    /// on the call's stream may still use them, so only that stream may get them next.
    fn allocate(&self, bytes: usize) -> Option<Memory>;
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

    /// Buffers of these sizes in one allocation, since asking the caller takes longer than a launch.
    pub(super) fn lent_by<const N: usize>(
        allocator: &dyn Allocator,
        sizes: [usize; N],
    ) -> Result<[Self; N]> {
        let room = |bytes: usize| bytes.max(1).div_ceil(ALIGNMENT).saturating_mul(ALIGNMENT);
        let total = sizes.iter().fold(0_usize, |total, &bytes| total.saturating_add(room(bytes)));
        let mut rest = allocator.allocate(total).ok_or_else(|| {
            Error::out_of_memory(format!("the caller's allocator has no room for {total} bytes"))
        })?;
        Ok(sizes.map(|bytes| {
            let part = Self::over(rest.clone(), bytes);
            rest.address += room(bytes) as u64;
            part
        }))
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
