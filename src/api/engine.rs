//! The engine: the chosen devices, and the entry to everything that lives on them.

use std::fmt;
use std::sync::{Arc, OnceLock};

use super::device_points::DevicePoints;
use super::index::IndexBuilder;
use super::input::Input;
use super::standby::Standby;
use crate::compute::{Accelerator, OpenDevice, refuse_after_fork};
use crate::device::{Device, Selector, best_device};
use crate::host;
use crate::index::Mapping;
use crate::model::{
    DeviceKind, Error, Finisher, Hook, PointSource, Points, Result, Space, Strategy,
    warning_of_unknown_features,
};
#[cfg(feature = "interop")]
use crate::opencl::ForeignQueue;
use crate::strategy::{METHODS, Method};
use crate::system::{in_standard_mode, threads_from_env};

/// The device, or devices, on which indexes are built and searched.
///
/// Clones are cheap and are the same engine. Compiled kernels and scratch are kept for as long as
/// the engine, or anything made by it, lives.
///
/// With the selector `auto`, it starts its device only when that is needed. It searches on the host
/// where that is faster: while the jobs are small, and where the best device is the processor.
#[derive(Clone)]
pub struct Engine(Arc<Shared>);

#[derive(Default)]
struct Shared {
    /// These two are filled from the start, unless there is a standby.
    devices: OnceLock<Vec<Device>>,
    opened: OnceLock<Result<Vec<OpenDevice>>>,
    standby: Option<Standby>,
    memory_limit: Option<u64>,
    #[cfg(feature = "interop")]
    foreign_queue: Option<ForeignQueue>,
}

impl Shared {
    fn on(accelerator: Arc<Accelerator>) -> Self {
        let device = accelerator.device.clone();
        let opened = vec![OpenDevice { device: device.clone(), accelerator: Some(accelerator) }];
        Self { devices: vec![device].into(), opened: Ok(opened).into(), ..Self::default() }
    }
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
    /// [`Query::within`](crate::Query::within). With a limit, `auto` always uses its device.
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
        if self.selector == Selector::default() && self.memory_limit.is_none() {
            return Ok(Engine(Arc::new(Shared {
                standby: Some(Standby::new()),
                ..Shared::default()
            })));
        }
        in_standard_mode(|| Engine::open(self.selector.resolve()?, self.memory_limit))
    }
}

fn open_each(devices: &[Device], memory_limit: Option<u64>) -> Result<Vec<OpenDevice>> {
    devices.iter().map(|device| OpenDevice::new(device.clone(), memory_limit)).collect()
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

    pub(crate) fn open(devices: Vec<Device>, memory_limit: Option<u64>) -> Result<Self> {
        let (opened, devices) = (Ok(open_each(&devices, memory_limit)?).into(), devices.into());
        Ok(Self(Arc::new(Shared { devices, opened, memory_limit, ..Shared::default() })))
    }

    /// What `auto` gives on a machine whose best device is this.
    #[cfg(test)]
    pub(crate) fn with_standby(device: Device) -> Self {
        let (devices, standby) = (vec![device].into(), Some(Standby::new()));
        Self(Arc::new(Shared { devices, standby, ..Shared::default() }))
    }

    /// An engine on a device that is open already.
    pub(crate) fn on(accelerator: Arc<Accelerator>) -> Self {
        Self(Arc::new(Shared::on(accelerator)))
    }

    #[cfg(feature = "interop")]
    pub(crate) fn beside(
        queue: ForeignQueue,
        accelerator: Accelerator,
        memory_limit: Option<u64>,
    ) -> Self {
        let foreign_queue = Some(queue);
        Self(Arc::new(Shared { memory_limit, foreign_queue, ..Shared::on(accelerator.into()) }))
    }

    /// The caller's queue and its device, if the engine was made from one.
    #[cfg(feature = "interop")]
    pub(crate) fn foreign_queue(&self) -> Option<(&ForeignQueue, &Arc<Accelerator>)> {
        self.0.foreign_queue.as_ref().zip(self.accelerators().next())
    }

    /// The devices that this engine uses, in the selector's order.
    ///
    /// For `auto` that is the best device, even if the host answers in its place. Each search's
    /// [`Report`](crate::Report) says where it ran.
    pub fn devices(&self) -> &[Device] {
        self.0.devices.get_or_init(|| vec![in_standard_mode(best_device)])
    }

    /// The strategies that work on all its devices. This builds and probes each.
    ///
    /// Some serve only certain metrics or dimensions.
    pub fn strategies(&self) -> Vec<Strategy> {
        let Ok(opened) = self.opened() else { return Vec::new() };
        let has_host = opened.iter().any(|each| each.accelerator.is_none());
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
            [Strategy::Fused, Strategy::Pairwise, Strategy::Pruned, Strategy::Exact]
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
        let [OpenDevice { accelerator, .. }] = self.opened()? else { return Ok(None) };
        Ok(accelerator.as_ref().filter(|only| Finisher::of(only.limits()) == Finisher::Device))
    }

    pub(crate) fn memory_limit(&self) -> Option<u64> {
        self.0.memory_limit
    }

    /// The devices, which this starts if need be. It refuses OpenCL work in a forked child.
    pub(crate) fn opened(&self) -> Result<&[OpenDevice]> {
        // A lost thread may hold any lock, so this comes first.
        if self.devices().iter().any(|device| device.kind() != DeviceKind::Host) {
            refuse_after_fork()?;
        }
        let open = || in_standard_mode(|| open_each(self.devices(), self.memory_limit()));
        self.0.opened.get_or_init(open).as_deref().map_err(Clone::clone)
    }

    /// Those that have started.
    pub(crate) fn accelerators(&self) -> impl Iterator<Item = &Arc<Accelerator>> {
        let opened = self.0.opened.get().into_iter().flatten().flatten();
        opened.filter_map(|each| each.accelerator.as_ref())
    }

    pub(super) fn standby(&self) -> Option<&Standby> {
        self.0.standby.as_ref()
    }

    pub(super) fn has_started(&self) -> bool {
        self.0.opened.get().is_some()
    }

    /// Whether `auto` has a GPU that this process can use. It may have to ask the drivers.
    pub(super) fn has_gpu(&self) -> bool {
        refuse_after_fork().is_ok() && self.devices()[0].is_gpu()
    }

    /// The same if the drivers have been asked, and otherwise true.
    pub(super) fn may_have_gpu(&self) -> bool {
        self.0.devices.get().is_none() || self.has_gpu()
    }

    /// A pre hook with the device that runs it. The engine must have passed the hook's check.
    pub(crate) fn mapping<'a>(&'a self, hook: &'a Hook) -> Option<Mapping<'a>> {
        self.accelerators().next().map(|accelerator| Mapping { hook, accelerator })
    }

    pub(crate) fn is(&self, other: &Engine) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<String> = self.devices().iter().map(Device::to_string).collect();
        f.debug_tuple("Engine").field(&names).finish()
    }
}
