//! What a device can do, as plain data.

use std::fmt;
use std::time::Duration;

use super::tuning::Tuning;
use super::vendor_instructions::VendorInstructions;

/// The class of a [`Device`](crate::Device).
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
    /// As cards for data centres have, with memory to match.
    pub has_fast_f64: bool,
    pub f32_denormals: bool,
    pub unified_memory: bool,
    /// The major and minor compute capability, under NVIDIA's own driver.
    pub nvidia_capability: Option<(u32, u32)>,
    pub instructions: VendorInstructions,
    pub quirks: Quirks,
    pub tuning: Tuning,
}

/// Where a driver departs from what it says. `device/quirks.rs` knows which drivers have which.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Quirks {
    /// It runs larger work-groups than it reports for a kernel, and more local memory than it
    /// reports for the device. It refuses cleanly what really does not fit.
    pub understates_kernel_limits: bool,
    /// It gives every kernel a work-group limit of 32, and runs the device's own.
    pub misreports_group_limits: bool,
    /// Its compiler crashes on `sort.cl` with the counting pass.
    pub crashes_on_counting_sort: bool,
    /// It can abort if a kernel's widest grid yet starts while other launches of it are running.
    pub aborts_on_widening_grids: bool,
    /// It reports exhausted memory as `CL_OUT_OF_RESOURCES`. Others report a failed kernel so.
    pub calls_memory_resources: bool,
    /// An event with times costs it as much as the launch does. It needs none to report a failure.
    pub has_slow_events: bool,
    /// Its profiling counts are ticks of a 24 MHz clock, not nanoseconds.
    pub counts_in_ticks: bool,
}

impl Quirks {
    /// The time that a difference of profiling counts stands for.
    pub fn duration(self, counts: u64) -> Duration {
        Duration::from_nanos(if self.counts_in_ticks {
            counts.saturating_mul(125) / 3
        } else {
            counts
        })
    }
}

impl Limits {
    pub fn is_cpu(&self) -> bool {
        self.kind == DeviceKind::Cpu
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
