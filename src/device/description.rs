//! One device, as the caller sees it.

use std::fmt;

use super::selector::Selector;
use crate::model::{DeviceKind, Error, ErrorKind, Limits, Result};
use crate::opencl::DeviceId;

/// Something to search on: an OpenCL device, or the host's own threads. See
/// [`devices`](crate::devices).
#[derive(Clone, Debug)]
pub struct Device {
    pub(super) id: Option<DeviceId>,
    /// The platform's number and the device's number within it. The host has none.
    pub(super) numbers: Option<(usize, usize)>,
    pub(super) name: String,
    pub(super) platform: String,
    pub(super) driver: String,
    pub(super) version: String,
    pub(super) uuid: Option<String>,
    pub(super) pci_address: Option<String>,
    pub(super) unusable_reason: Option<String>,
    pub(super) limits: Limits,
}

impl Device {
    /// A selector for this device and no other, even beside an equal card.
    ///
    /// It holds while the machine's drivers and devices stay the same. A selector made from
    /// [`uuid`](Self::uuid) outlasts such changes.
    pub fn selector(&self) -> Selector {
        Selector::for_numbers(self.numbers)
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

    /// The same device, passing for another kind.
    #[cfg(test)]
    pub(crate) fn disguised(mut self, change: impl FnOnce(&mut Limits)) -> Self {
        change(&mut self.limits);
        self
    }

    /// The same device, with the planner's own guesses of its speed.
    #[cfg(feature = "cli")]
    pub(crate) fn untuned(mut self) -> Self {
        self.limits.tuning = Default::default();
        self
    }

    pub(crate) fn limits(&self) -> &Limits {
        &self.limits
    }

    /// The driver's id of a device that OpenCL can open.
    pub(crate) fn usable_id(&self) -> Result<DeviceId> {
        let unusable = |why| Error::new(ErrorKind::NoDevice, format!("{self} is unusable: {why}"));
        if let Some(reason) = self.unusable_reason() {
            return Err(unusable(reason));
        }
        self.id.ok_or_else(|| unusable("it is not an OpenCL device"))
    }

    #[cfg(feature = "interop")]
    pub(crate) fn has_id(&self, is_it: impl FnOnce(DeviceId) -> bool) -> bool {
        self.id.is_some_and(is_it)
    }

    pub(super) fn is_usable(&self) -> bool {
        self.unusable_reason.is_none()
    }

    pub(crate) fn is_gpu(&self) -> bool {
        matches!(self.kind(), DeviceKind::DiscreteGpu | DeviceKind::IntegratedGpu)
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{} ({})", self.name, self.platform))
    }
}
