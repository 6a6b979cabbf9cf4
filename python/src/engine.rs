//! Devices, and engines on them.

use clknn::Selector;
use pyo3::prelude::*;

use crate::brief::{Answer, search_once};
use crate::exception;
use crate::logging::{DroppedWithoutGil, without_gil};

#[pyclass(frozen, module = "clknn._native")]
pub struct Engine(pub DroppedWithoutGil<clknn::Engine>);

#[pymethods]
impl Engine {
    #[new]
    fn new(py: Python<'_>, selector: &str, memory_limit: Option<u64>) -> PyResult<Self> {
        let selector: Selector = selector.parse().map_err(exception)?;
        let mut builder = clknn::Engine::builder(selector);
        if let Some(bytes) = memory_limit {
            builder = builder.memory_limit(bytes);
        }
        without_gil(py, || builder.build().map(|engine| Self(engine.into())))?.map_err(exception)
    }

    fn search_if_brief<'py>(
        &self,
        points: &Bound<'py, PyAny>,
        queries: &Bound<'py, PyAny>,
        metric: &Bound<'py, PyAny>,
        k: &Bound<'py, PyAny>,
        max_distance: &Bound<'py, PyAny>,
    ) -> PyResult<Option<Answer<'py>>> {
        search_once(&self.0, [points, queries, metric, k, max_distance])
    }
}

/// The fields of `clknn.Device`.
#[derive(IntoPyObject)]
pub struct Device {
    selector: String,
    name: String,
    platform: String,
    kind: String,
    memory_bytes: u64,
    compute_units: u32,
    driver: String,
    version: String,
    fp64: bool,
    uuid: Option<String>,
    pci_address: Option<String>,
    unusable_reason: Option<String>,
}

#[pyfunction]
pub fn devices(py: Python<'_>) -> PyResult<Vec<Device>> {
    let describe = |device: &clknn::Device| Device {
        selector: device.selector().to_string(),
        name: device.name().into(),
        platform: device.platform().into(),
        kind: device.kind().to_string(),
        memory_bytes: device.memory(),
        compute_units: device.compute_units(),
        driver: device.driver().into(),
        version: device.version().into(),
        fp64: device.has_fp64(),
        uuid: device.uuid().map(Into::into),
        pci_address: device.pci_address().map(Into::into),
        unusable_reason: device.unusable_reason().map(Into::into),
    };
    without_gil(py, || clknn::devices().iter().map(describe).collect())
}

#[pyfunction]
pub fn set_threads(count: usize) -> PyResult<()> {
    clknn::set_threads(count).map_err(exception)
}

#[pyfunction]
pub fn threads() -> usize {
    clknn::threads()
}
