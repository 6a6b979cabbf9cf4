//! The few bytes through which a queue's kernels reach each other and the host.

use std::ptr::with_exposed_provenance_mut;
use std::sync::Arc;

use super::buffer::{Buffer, Memory};
use super::card::Card;
use super::driver::Driver;
use crate::model::Result;

/// The most bytes that one read can bring through the page.
pub(super) const READ_BYTES: usize = 16 << 10;

/// `CU_MEMHOSTALLOC_DEVICEMAP`
const MAPPED: u32 = 2;

/// It is slow to allocate, so queues hand it on. It changes hands with both its words at 0.
pub(super) struct Mailbox {
    /// A word on the card. Once a kernel has set it, every guarded kernel ends as it starts.
    pub halt: Buffer,
    /// A word of the page, as kernels see it. Whoever sets `halt` sets this too, so that the host
    /// learns of a halt with no copy.
    pub notice: Buffer,
    page: Arc<Page>,
}

/// Pinned memory: room for a read, and then the notice.
struct Page {
    card: Arc<Card>,
    address: usize,
}

impl Mailbox {
    /// The queue that gets it first has to clear `halt`.
    pub fn new(card: &Arc<Card>) -> Result<Self> {
        // SAFETY: the pointer is to a live address.
        let address = card.value("cuMemHostAlloc", |driver, address| unsafe {
            (driver.cuMemHostAlloc)(address, READ_BYTES + 4, MAPPED)
        })?;
        let page = Arc::new(Page { card: card.clone(), address });
        // SAFETY: the pointer is to a live address, and the page was allocated as mapped.
        let on_card: u64 = card.value("cuMemHostGetDevicePointer", |driver, on_card| unsafe {
            (driver.cuMemHostGetDevicePointer_v2)(on_card, address, 0)
        })?;
        // SAFETY: the page holds the word, and lives as long as the memory does.
        let notice = unsafe { Memory::new(on_card + READ_BYTES as u64, page.clone()) };
        let halt = Buffer::allocate(card, 4, false)?;
        let mailbox = Self { halt, notice: Buffer::over(notice, 4), page };
        mailbox.clear_notice();
        Ok(mailbox)
    }

    /// The start of the room for a read.
    pub fn inbox(&self) -> *mut u8 {
        with_exposed_provenance_mut(self.page.address)
    }

    /// To be asked once the queue's commands have ended.
    pub fn has_notice(&self) -> bool {
        // SAFETY: the word is in the page, and aligned.
        unsafe { self.inbox().add(READ_BYTES).cast::<u32>().read_volatile() != 0 }
    }

    pub fn clear_notice(&self) {
        // SAFETY: as above.
        unsafe { self.inbox().add(READ_BYTES).cast::<u32>().write_volatile(0) }
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        // SAFETY: this owns the allocation, and the call waits for the commands that use it.
        let free = |driver: &Driver| unsafe { (driver.cuMemFreeHost)(self.address) };
        self.card.clean_up("cuMemFreeHost", free);
    }
}
