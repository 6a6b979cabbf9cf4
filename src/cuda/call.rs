//! A call on the caller's stream, with the caller's memory.
//!
//! While it lasts, every queue and buffer that its thread asks of the card's context is the
//! caller's. So the layers above need not pass a stream down, or know that there is one.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use super::card::Card;
use super::driver::Handle;
use super::lender::{Allocator, Lender, Lifetime};
use super::queue::{IdleMailboxes, Queue};
use crate::model::Result;

/// `CU_STREAM_CAPTURE_MODE_RELAXED`
const RELAXED: u32 = 2;

/// Where a call does its work.
pub struct Stream {
    handle: Handle,
    allocator: Rc<dyn Allocator>,
}

impl Stream {
    /// # Safety
    /// The handle is a `CUstream` of the card's primary context, or 0 for its default stream, and
    /// outlives the call.
    pub unsafe fn new(handle: usize, allocator: Rc<dyn Allocator>) -> Self {
        Self { handle, allocator }
    }
}

pub(super) struct Current {
    card: Arc<Card>,
    pub queue: Arc<Queue>,
    pub lender: Lender,
}

thread_local! {
    static CURRENT: RefCell<Option<Rc<Current>>> = const { RefCell::new(None) };
}

/// The call that this thread is making on the card, if there is one.
pub(super) fn current(card: &Arc<Card>) -> Option<Rc<Current>> {
    CURRENT.with_borrow(Clone::clone).filter(|call| Arc::ptr_eq(&call.card, card))
}

/// If this thread is making a call that is being captured, `work` gets queues and buffers as if it were not.
pub(crate) fn outside_capture<T>(work: impl FnOnce() -> T) -> T {
    let captured = CURRENT.with_borrow_mut(|call| call.take_if(|own| own.queue.is_captured()));
    let worked = work();
    if captured.is_some() {
        CURRENT.set(captured);
    }
    worked
}

/// It ends when it is dropped.
pub(crate) struct Call {
    own: Rc<Current>,
    /// A log handler or a signal's handler may search in the middle of a call.
    interrupted: Option<Rc<Current>>,
    _relaxed: Relaxed,
}

impl Call {
    pub(super) fn begin(
        card: &Arc<Card>,
        stream: Stream,
        lifetime: Lifetime,
        idle: &IdleMailboxes,
    ) -> Result<Self> {
        let Stream { handle, allocator } = stream;
        let _relaxed = Relaxed::enter(card)?;
        let queue = Queue::new(card, Some(handle), idle)?.into();
        let lender = Lender::new(allocator, lifetime);
        let own = Rc::new(Current { card: card.clone(), queue, lender });
        Ok(Self { interrupted: CURRENT.replace(Some(own.clone())), own, _relaxed })
    }

    pub(crate) fn queue(&self) -> &Queue {
        &self.own.queue
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        CURRENT.set(self.interrupted.take());
    }
}

/// By default, a wait or an allocation on any thread spoils a capture that another has begun.
pub(crate) struct Relaxed {
    card: Arc<Card>,
    callers_mode: u32,
}

impl Relaxed {
    pub(super) fn enter(card: &Arc<Card>) -> Result<Self> {
        Ok(Self { callers_mode: exchange_capture_mode(card, RELAXED)?, card: card.clone() })
    }
}

impl Drop for Relaxed {
    fn drop(&mut self) {
        let _ = exchange_capture_mode(&self.card, self.callers_mode);
    }
}

fn exchange_capture_mode(card: &Card, mut mode: u32) -> Result<u32> {
    // SAFETY: the pointer is to a live integer, which holds a mode.
    card.call("cuThreadExchangeStreamCaptureMode", |driver| unsafe {
        (driver.cuThreadExchangeStreamCaptureMode)(&mut mode)
    })?;
    Ok(mode)
}
