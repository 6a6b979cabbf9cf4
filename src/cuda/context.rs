//! One card's launcher, from which every other object is made.

use std::sync::Arc;

use super::buffer::Buffer;
use super::call::{Call, Relaxed, Stream, current};
use super::card::Card;
use super::lender::Lifetime;
use super::program::Program;
use super::queue::{IdleMailboxes, Queue};
use crate::model::Result;
use crate::opencl::{self, ProgramCache, Source};

pub(crate) struct Context {
    programs: ProgramCache<Program>,
    idle_mailboxes: IdleMailboxes,
    card: Arc<Card>,
    /// The same card under OpenCL, which only compiles.
    compiler: opencl::Context,
}

impl Context {
    pub(crate) fn new(ordinal: usize, compiler: opencl::Context) -> Result<Self> {
        let (programs, idle_mailboxes) = Default::default();
        Ok(Self { programs, idle_mailboxes, card: Card::open(ordinal)?.into(), compiler })
    }

    pub(crate) fn begin_call(&self, stream: Stream, lifetime: Lifetime) -> Result<Call> {
        Call::begin(&self.card, stream, lifetime, &self.idle_mailboxes)
    }

    /// Until that is dropped, work on this thread's own queues spoils no capture.
    pub(crate) fn relax(&self) -> Result<Relaxed> {
        Relaxed::enter(&self.card)
    }

    /// The queue of the call that this thread is making, if it is making one.
    pub(crate) fn callers_queue(&self) -> Option<Arc<Queue>> {
        current(&self.card).map(|call| call.queue.clone())
    }

    /// Buffers from the caller's allocator, if this thread is making a call.
    pub(crate) fn callers_buffers<const N: usize>(
        &self,
        sizes: [usize; N],
    ) -> Option<Result<[Buffer; N]>> {
        current(&self.card).map(|call| call.lender.lend(sizes))
    }

    pub(crate) fn queue(&self) -> Result<Queue> {
        Queue::new(&self.card, None, &self.idle_mailboxes)
    }

    /// If it `is_counted`, it is part of [`peak_bytes`](Self::peak_bytes).
    pub(crate) fn buffer(&self, bytes: usize, is_counted: bool) -> Result<Buffer> {
        Buffer::allocate(&self.card, bytes, is_counted)
    }

    /// Builds `source`, or gives the outcome of the earlier build.
    pub(crate) fn program(&self, source: &Source) -> Result<Arc<Program>> {
        self.programs.get_or_build(source, || {
            let source = source.clone().define("HAS_ADDRESSES", "");
            Program::load(&self.card, &self.compiler.compile_to_text(&source)?)
        })
    }

    pub(crate) fn has_built(&self, source: &Source) -> bool {
        self.programs.has(source)
    }

    /// The most bytes that were in its own buffers at once.
    pub(crate) fn peak_bytes(&self) -> u64 {
        self.card.usage.peak()
    }
}
