//! Queries that stay on the device between calls.

use std::fmt;
use std::sync::Arc;

use crate::accelerator::{Accelerator, Reservation};
use crate::points::{ElementType, typed, zeroed};
use crate::runtime::Buffer;
use crate::{Element, Engine, PointSource, Points, Result};

/// Checked queries that live on an engine, from [`Engine::upload`].
///
/// They are in device memory if the engine has one device and it has fp64, and otherwise on the host.
pub struct DevicePoints {
    engine: Engine,
    shape: (usize, usize),
    pub(crate) storage: Storage,
}

type ReadBack = fn(&Accelerator, &Buffer, (usize, usize)) -> Result<Arc<dyn PointSource>>;

pub(crate) enum Storage {
    Device {
        accelerator: Arc<Accelerator>,
        buffer: Buffer,
        element: ElementType,
        read_back: ReadBack,
        _reservation: Reservation,
    },
    Host(Arc<dyn PointSource>),
}

impl DevicePoints {
    pub(crate) fn new(engine: &Engine, points: Points<'_>) -> Result<Self> {
        engine.check_process()?;
        points.check("queries")?;
        let storage = match engine.accelerators() {
            [Some(accelerator)] if accelerator.limits().fp64 && points.rows() > 0 => {
                let bytes = points.rows() * points.row_bytes();
                let reservation = accelerator.reserve(bytes)?;
                let buffer = accelerator.context.buffer(bytes)?;
                accelerator.upload(points, &buffer)?;
                Storage::Device {
                    accelerator: accelerator.clone(),
                    buffer,
                    element: points.element_type(),
                    read_back: typed!(points, view => read_back_like(view)),
                    _reservation: reservation,
                }
            }
            _ => Storage::Host(points.to_shared()?),
        };
        Ok(Self { engine: engine.clone(), shape: (points.rows(), points.columns()), storage })
    }

    /// The number of queries.
    pub fn rows(&self) -> usize {
        self.shape.0
    }

    /// The number of coordinates in each.
    pub fn columns(&self) -> usize {
        self.shape.1
    }

    /// The engine that they live on.
    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    pub(crate) fn on_host(&self) -> Result<Arc<dyn PointSource>> {
        match &self.storage {
            Storage::Device { accelerator, buffer, read_back, .. } => {
                read_back(accelerator, buffer, self.shape)
            }
            Storage::Host(source) => Ok(source.clone()),
        }
    }
}

fn read_back_like<T: Element>(_like: ndarray::ArrayView2<'_, T>) -> ReadBack {
    |accelerator, buffer, (rows, columns)| {
        let mut points = zeroed::<T>(rows, columns)?;
        let bytes = bytemuck::cast_slice_mut(points.as_slice_mut().unwrap_or_default());
        accelerator.with_queue(|queue| queue.read(buffer, 0, bytes))?;
        Ok(Arc::new(points))
    }
}

impl fmt::Debug for DevicePoints {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DevicePoints")
            .field("shape", &self.shape)
            .field("engine", &self.engine)
            .finish()
    }
}
