//! Engines in the caller's own OpenCL context, and rows in the caller's own buffers.

use std::sync::Arc;

use crate::api::device_points::DevicePoints;
use crate::api::engine::Engine;
use crate::compute::{Accelerator, Buffer, Context, Devices, Resident};
use crate::device::devices;
use crate::index::{ResidentRows, Rows};
use crate::model::{Element, Error, ErrorKind, PointSource, Points, Result, check_shape, zeroed};
use crate::opencl::{Access, CallersEvent, CommandQueue, ForeignQueue, Mem};

/// The host's copy of wrapped rows.
struct Copied {
    rows: Arc<dyn PointSource>,
    /// Keeps the buffer claimed, so that what is refused on one device is refused on all.
    _buffer: Resident,
}

impl PointSource for Copied {
    fn points(&self) -> Points<'_> {
        self.rows.points()
    }
}

impl Engine {
    /// Makes an engine on the device and in the context of the caller's queue, such as an
    /// [`ocl::Queue`](crate::ocl::Queue). It needs the `interop` feature.
    ///
    /// The engine retains both, and runs its kernels on queues of its own in that context.
    /// `memory_limit` is as for [`EngineBuilder`](crate::EngineBuilder::memory_limit), and does not
    /// count the caller's buffers.
    ///
    /// # Errors
    /// If the device is unusable or a sub-device, the limit is too small, or the driver fails.
    pub fn from_queue(queue: &CommandQueue, memory_limit: Option<u64>) -> Result<Self> {
        let queue = ForeignQueue::new(queue)?;
        let is_its_id = queue.recogniser()?;
        let device =
            devices().into_iter().find(|device| device.has_id(&is_its_id)).ok_or_else(|| {
                let message =
                    "the queue's device is not one that clknn lists; a sub-device will not do";
                Error::new(ErrorKind::NoDevice, message)
            })?;
        let context = queue.context(device.usable_id()?, device.limits())?;
        let accelerator = Accelerator::in_context(Context::OpenCl(context), device, memory_limit)?;
        let engine = Self::on(Devices::on(accelerator.into(), memory_limit));
        Ok(Self { foreign_queue: Some(queue.into()), ..engine })
    }

    /// Takes the start of a buffer, such as an [`ocl::Buffer`](crate::ocl::Buffer), as points or queries of type `T`
    /// that lie row after row. It needs an engine [from a queue](Self::from_queue).
    ///
    /// It blocks until the events, and the commands on that queue, have ended. It retains the
    /// buffer and copies nothing, unless the device lacks fp64. Each use checks the values.
    ///
    /// # Safety
    /// Nothing may write to these rows while the result, or an index built from it, lives: kernels
    /// rely on the values that were checked. To refill a buffer, drop those and wrap it again.
    ///
    /// # Errors
    /// If the buffer or an event is of another context; if the buffer is too short, misaligned or
    /// write-only; if the shape is past a limit; or if an event or the driver fails.
    pub unsafe fn wrap<T: Element>(
        &self,
        buffer: &Mem,
        (rows, columns): (usize, usize),
        after: &[CallersEvent],
    ) -> Result<DevicePoints> {
        let (queue, accelerator) = self.require_queue()?;
        check_shape((rows, columns), "wrapped rows")?;
        let element = Points::from(&zeroed::<T>(0, columns)?).element_type();
        let bytes = rows.saturating_mul(columns * element.bytes());
        let what = "the wrapped buffer";
        let context = accelerator.context.in_opencl()?;
        let buffer = queue.buffer(context, buffer, what, bytes, Access::Read)?;
        let buffer = Resident::unmetered(Buffer::OpenCl(buffer));
        queue.wait(after)?;

        let resident = ResidentRows::new(accelerator, buffer, element, (rows, columns));
        let data = if self.sole_accelerator()?.is_some() && rows > 0 {
            Rows::Device(resident)
        } else {
            let copied = Copied { rows: resident.read(0..rows)?, _buffer: resident.buffer };
            Rows::from(Arc::new(copied) as Arc<dyn PointSource>)
        };
        Ok(DevicePoints::unchecked(self, data))
    }

    pub(super) fn require_queue(&self) -> Result<(&ForeignQueue, &Arc<Accelerator>)> {
        self.foreign_queue.as_deref().zip(self.accelerators().next()).ok_or_else(|| {
            let message = "the engine has a context of its own, so it cannot use the caller's \
                           buffers; make it with Engine::from_queue";
            Error::new(ErrorKind::WrongEngine, message)
        })
    }
}
