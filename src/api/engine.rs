//! The engine: the chosen devices, and the entry to everything that lives on them.

use std::fmt;
use std::sync::Arc;

use super::device_points::DevicePoints;
use super::index::IndexBuilder;
use super::input::Input;
use crate::compute::{Accelerator, Devices, OpenDevice};
use crate::device::{Device, Selector};
use crate::host;
use crate::index::Mapping;
use crate::model::{
    Error, Finisher, Hook, PointSource, Points, Result, Space, Strategy,
    warning_of_unknown_features,
};
#[cfg(feature = "interop")]
use crate::opencl::ForeignQueue;
use crate::strategy::{METHODS, Method};
use crate::system::{in_standard_mode, threads_from_env};

/// The device, or devices, on which indexes are built and searched.
///
/// ```
/// let engine = clknn::Engine::new("auto".parse()?)?; // or "gpu", "host", "0,1"
/// let index = engine.index(&[[0.0, 0.0], [3.0, 4.0]]).build()?;
/// assert_eq!(index.graph(1)?.distances()[[0, 0]], 5.0);
/// # Ok::<(), clknn::Error>(())
/// ```
///
/// Clones are cheap and are the same engine. Compiled kernels and scratch are kept for as long as
/// the engine, or anything made by it, lives.
///
/// With the selector `auto`, it starts its device only when that is needed. It searches on the host
/// where it estimates that to be faster, and where the device fails.
#[derive(Clone)]
pub struct Engine {
    pub(crate) devices: Arc<Devices>,
    #[cfg(feature = "interop")]
    pub(super) foreign_queue: Option<Arc<ForeignQueue>>,
}

/// Options for an [`Engine`].
#[derive(Clone, Debug)]
#[must_use]
pub struct EngineBuilder {
    selector: Selector,
    memory_limit: Option<u64>,
}

impl EngineBuilder {
    /// The most memory to use on each OpenCL device, for all indexes and searches together.
    ///
    /// Points that do not fit stream through the device. The least is 1 MiB, and the default is
    /// seven eighths of the device's memory. It also limits the result of
    /// [`Query::within`](crate::Query::within). With a limit, `auto` uses its device for every search.
    pub fn memory_limit(mut self, bytes: u64) -> Self {
        self.memory_limit = Some(bytes);
        self
    }

    /// Opens the devices.
    ///
    /// # Errors
    /// If the selector matches no usable device, the driver fails or the limit is too small, or if
    /// `CLKNN_THREADS` is not a number of threads.
    pub fn build(self) -> Result<Engine> {
        threads_from_env().map_err(Error::invalid)?;
        if let Some(warning) = warning_of_unknown_features() {
            log::warn!("{warning}");
        }
        let Self { selector, memory_limit } = self;
        let is_auto = selector == Selector::default();
        let listed = (!is_auto).then(|| in_standard_mode(|| selector.resolve())).transpose()?;
        let engine = Engine::on(Devices::new(listed, is_auto, memory_limit));
        if !engine.has_standby() {
            engine.devices.opened()?;
        }
        Ok(engine)
    }
}

impl Engine {
    /// Opens the devices that the selector names.
    ///
    /// # Errors
    /// If it matches no usable device, or the driver fails.
    pub fn new(selector: Selector) -> Result<Self> {
        Self::builder(selector).build()
    }

    /// Starts an engine with options.
    pub fn builder(selector: Selector) -> EngineBuilder {
        EngineBuilder { selector, memory_limit: None }
    }

    pub(crate) fn on(devices: Devices) -> Self {
        Self {
            devices: devices.into(),
            #[cfg(feature = "interop")]
            foreign_queue: None,
        }
    }

    pub(crate) fn open(devices: Vec<Device>, memory_limit: Option<u64>) -> Result<Self> {
        let devices = Devices::new(Some(devices), false, memory_limit);
        devices.opened()?;
        Ok(Self::on(devices))
    }

    /// The devices that this engine uses, in the selector's order.
    ///
    /// For `auto` that is the best device, even if the host answers in its place. Each search's
    /// [`Report`](crate::Report) says where it ran.
    pub fn devices(&self) -> &[Device] {
        self.devices.listed()
    }

    /// The strategies that work on all its devices. This builds and probes each.
    ///
    /// Some serve only certain metrics or dimensions.
    pub fn strategies(&self) -> Vec<Strategy> {
        let Ok(opened) = self.devices.opened() else { return Vec::new() };
        let has_host = opened.iter().any(|each| each.accelerator().is_none());
        if has_host && opened.len() == 1 {
            return host::STRATEGIES.to_vec();
        }
        let works_on = |method: &dyn Method, accelerator: &Accelerator| {
            let serves = |space: &Space| method.structure(accelerator.limits(), *space).is_some();
            let space = [64, 3].map(Space::euclidean).into_iter().find(serves);
            let is_admitted = |space| in_standard_mode(|| method.admit(accelerator, space)).is_ok();
            accelerator.record.check_in_service(method.strategy()).is_ok()
                && space.is_some_and(is_admitted)
        };
        let works =
            |method: &&&dyn Method| self.accelerators().all(|each| works_on(**method, each));
        let mut strategies: Vec<_> =
            METHODS.iter().filter(works).map(|each| each.strategy()).collect();
        strategies.retain(|each| !has_host || host::STRATEGIES.contains(each));
        // The screens come first.
        strategies.sort_by_key(|&each| {
            [
                Strategy::TensorFused,
                Strategy::Fused,
                Strategy::Pairwise,
                Strategy::Pruned,
                Strategy::Exact,
            ]
            .iter()
            .position(|&last| last == each)
        });
        strategies
    }

    /// The most device memory that it has held at once, on the device where that is largest.
    /// The few megabytes with which a kernel is probed before its first use are left out.
    pub fn peak_memory(&self) -> u64 {
        let peaks = self.accelerators().map(|each| each.context.peak_bytes());
        peaks.max().unwrap_or(0)
    }

    /// Starts an index of these points. The index copies what it needs and borrows nothing.
    pub fn index<'a>(&self, points: impl Into<Input<'a>>) -> IndexBuilder<'a> {
        IndexBuilder::new(self.clone(), points.into())
    }

    /// Like [`index`](Self::index), but where the index needs the points on the host, as it does
    /// to stream them, it keeps `source` instead of a copy.
    pub fn index_shared<'a>(&self, source: Arc<dyn PointSource>) -> IndexBuilder<'a> {
        IndexBuilder::new(self.clone(), Input::shared(source))
    }

    /// Checks points or queries and moves them to the device, for calls that use them more than once.
    ///
    /// # Errors
    /// If a value is not finite, or the rows do not fit.
    pub fn upload<'a>(&self, rows: impl Into<Points<'a>>) -> Result<DevicePoints> {
        DevicePoints::new(self, rows.into())
    }

    /// The device that can hold the caller's rows as they are: the only one, if it finishes.
    pub(crate) fn sole_accelerator(&self) -> Result<Option<&Arc<Accelerator>>> {
        let [OpenDevice::Accelerator(only)] = self.devices.opened()? else { return Ok(None) };
        Ok(Some(only).filter(|only| Finisher::of(only.limits()) == Finisher::Device))
    }

    /// Those that have started.
    pub(crate) fn accelerators(&self) -> impl Iterator<Item = &Arc<Accelerator>> {
        self.devices.accelerators()
    }

    /// Whether it has started its devices, and they are GPUs. It never asks the drivers.
    pub(crate) fn is_on_gpu(&self) -> bool {
        self.accelerators().next().is_some() && self.devices().iter().all(Device::is_gpu)
    }

    /// Whether the host may answer in the device's place, wherever that is faster.
    pub(super) fn has_standby(&self) -> bool {
        self.devices.is_auto && self.devices.memory_limit.is_none()
    }

    /// A pre hook with the device that runs it. The engine must have passed the hook's check.
    pub(crate) fn mapping<'a>(&'a self, hook: &'a Hook) -> Option<Mapping<'a>> {
        self.accelerators().next().map(|accelerator| Mapping { hook, accelerator })
    }

    pub(crate) fn is(&self, other: &Engine) -> bool {
        Arc::ptr_eq(&self.devices, &other.devices)
    }
}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Showing an engine is no reason to load the drivers.
        let names = match self.devices.are_listed() {
            true => self.devices().iter().map(Device::to_string).collect(),
            false => vec![Selector::default().to_string()],
        };
        f.debug_tuple("Engine").field(&names).finish()
    }
}
