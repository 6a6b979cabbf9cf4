//! Rows that stay on the device between calls.

use std::fmt;

use super::engine::Engine;
use crate::index::{ResidentRows, Rows};
use crate::model::{Points, Result, check_shape};

/// Points or queries that live on an engine, from [`Engine::upload`].
///
/// They are in device memory if the engine has one device and it has fp64, and otherwise on the host.
/// An index that is built from them shares that memory.
pub struct DevicePoints {
    engine: Engine,
    pub(crate) data: Rows<'static>,
    /// Whether every value is known to be finite.
    pub(crate) is_finite: bool,
}

impl DevicePoints {
    pub(crate) fn new(engine: &Engine, points: Points<'_>) -> Result<Self> {
        let sole_accelerator = engine.sole_accelerator()?;
        check_shape((points.rows(), points.columns()), "uploaded rows")?;
        points.check_finite()?;
        let data = match sole_accelerator {
            Some(accelerator) if points.rows() > 0 => {
                Rows::Device(ResidentRows::upload(accelerator, points)?)
            }
            _ => points.to_shared()?.into(),
        };
        Ok(Self { engine: engine.clone(), data, is_finite: true })
    }

    /// Rows whose values each use will check.
    pub(crate) fn unchecked(engine: &Engine, data: Rows<'static>) -> Self {
        Self { engine: engine.clone(), data, is_finite: false }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.data.rows()
    }

    /// The number of coordinates in each.
    pub fn columns(&self) -> usize {
        self.data.columns()
    }

    /// The engine that they live on.
    pub fn engine(&self) -> &Engine {
        &self.engine
    }
}

impl fmt::Debug for DevicePoints {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DevicePoints")
            .field("shape", &(self.rows(), self.columns()))
            .field("engine", &self.engine)
            .finish()
    }
}
