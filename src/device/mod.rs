//! Which devices there are, what they can do, and how to name one.

#[cfg(test)]
mod fixtures;
mod hints;
mod listing;
mod quirks;
mod resolve;
mod selector;
mod system;

use std::fmt;

pub use hints::device_hints;
pub use listing::devices;
pub use selector::Selector;
pub(crate) use system::physical_memory;

use crate::runtime::DeviceId;

/// Something to search on: an OpenCL device, or the host's own threads. See [`devices`].
#[derive(Clone, Debug)]
pub struct Device {
    id: Option<DeviceId>,
    /// The platform's number and the device's number within it. The host has none.
    place: Option<(usize, usize)>,
    name: String,
    platform: String,
    driver: String,
    version: String,
    uuid: Option<String>,
    pci_address: Option<String>,
    unusable_reason: Option<String>,
    limits: Limits,
}

/// The class of a [`Device`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeviceKind {
    /// A GPU with memory of its own.
    DiscreteGpu,
    /// A GPU that shares the host's memory.
    IntegratedGpu,
    /// The processor, through an OpenCL driver.
    Cpu,
    /// An accelerator or a simulator, which `auto` never picks.
    Other,
    /// The processor, in plain Rust with no OpenCL.
    Host,
}

/// Who made the driver, which may not be who made the hardware: PoCL and Mesa are `Other`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Vendor {
    Nvidia,
    Amd,
    Intel,
    Other,
}

/// What planning needs to know about a device, with the driver's quirks applied.
#[derive(Clone, Debug)]
pub(crate) struct Limits {
    pub kind: DeviceKind,
    pub vendor: Vendor,
    pub compute_units: usize,
    pub memory: u64,
    pub max_buffer: u64,
    pub local_memory: u64,
    pub max_group_size: usize,
    /// The native width of a `float` vector.
    pub float_lanes: usize,
    pub fp64: bool,
    pub f32_denormals: bool,
    pub unified_memory: bool,
    /// The major and minor compute capability, under NVIDIA's own driver.
    pub nvidia_capability: Option<(u32, u32)>,
}

impl Device {
    /// A selector for this device and no other, even beside an equal card.
    ///
    /// It holds while the machine's drivers and devices stay the same. A selector made from
    /// [`uuid`](Self::uuid) outlasts such changes.
    pub fn selector(&self) -> Selector {
        Selector::for_place(self.place)
    }

    /// The product's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The name of the OpenCL platform that offers the device.
    pub fn platform(&self) -> &str {
        &self.platform
    }

    /// The driver's version.
    pub fn driver(&self) -> &str {
        &self.driver
    }

    /// The OpenCL version, in the driver's words.
    pub fn version(&self) -> &str {
        &self.version
    }

    /// The class of device.
    pub fn kind(&self) -> DeviceKind {
        self.limits.kind
    }

    /// The memory in bytes, or 0 where it is not known.
    pub fn memory(&self) -> u64 {
        self.limits.memory
    }

    /// The number of compute units, which for a processor are its threads.
    pub fn compute_units(&self) -> u32 {
        self.limits.compute_units as u32
    }

    /// Whether the device computes in f64. If not, its searches are finished on the host, with the
    /// same result.
    pub fn has_fp64(&self) -> bool {
        self.limits.fp64
    }

    /// The UUID in lower case with hyphens, if the driver gives one.
    pub fn uuid(&self) -> Option<&str> {
        self.uuid.as_deref()
    }

    /// The PCI address, such as `0000:01:00.0`, if the driver gives one.
    pub fn pci_address(&self) -> Option<&str> {
        self.pci_address.as_deref()
    }

    /// Why the device cannot be searched on, or `None` if it can.
    pub fn unusable_reason(&self) -> Option<&str> {
        self.unusable_reason.as_deref()
    }

    pub(crate) fn limits(&self) -> &Limits {
        &self.limits
    }

    pub(crate) fn id(&self) -> Option<DeviceId> {
        self.id
    }

    fn is_usable(&self) -> bool {
        self.unusable_reason.is_none()
    }

    fn is_gpu(&self) -> bool {
        matches!(self.kind(), DeviceKind::DiscreteGpu | DeviceKind::IntegratedGpu)
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{} ({})", self.name, self.platform))
    }
}

impl fmt::Display for DeviceKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::DiscreteGpu => "discrete-gpu",
            Self::IntegratedGpu => "integrated-gpu",
            Self::Cpu => "cpu",
            Self::Other => "other",
            Self::Host => "host",
        })
    }
}
