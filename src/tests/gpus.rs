//! GPUs that CI does not have, with the limits of a typical card of each architecture.

use crate::device::vendor_quirks;
use crate::model::{DeviceKind, Limits, Vendor};

const GIB: u64 = 1 << 30;

/// Radeon VII, Instinct MI210, Radeon RX 6800 XT and RX 7900 XTX.
fn amd(compute_units: usize, memory: u64) -> Limits {
    Limits {
        kind: DeviceKind::DiscreteGpu,
        vendor: Vendor::Amd,
        compute_units,
        memory,
        max_buffer: memory / 100 * 85,
        local_memory: 64 << 10,
        max_group_size: 256,
        float_lanes: 1,
        fp64: true,
        f32_denormals: true,
        unified_memory: false,
        nvidia_capability: None,
        quirks: vendor_quirks(Vendor::Amd),
    }
}

/// Iris Xe and Arc A770. Neither has fp64.
fn intel(kind: DeviceKind, compute_units: usize, memory: u64, max_group_size: usize) -> Limits {
    Limits {
        kind,
        vendor: Vendor::Intel,
        max_buffer: 4 * GIB - (8 << 10),
        max_group_size,
        fp64: false,
        unified_memory: kind == DeviceKind::IntegratedGpu,
        quirks: vendor_quirks(Vendor::Intel),
        ..amd(compute_units, memory)
    }
}

/// T4, A100 and H200.
fn nvidia(capability: (u32, u32), compute_units: usize, memory: u64) -> Limits {
    Limits {
        vendor: Vendor::Nvidia,
        max_buffer: memory / 4,
        local_memory: 48 << 10,
        max_group_size: 1024,
        nvidia_capability: Some(capability),
        quirks: vendor_quirks(Vendor::Nvidia),
        ..amd(compute_units, memory)
    }
}

/// Each under the name that its vendor's offline compiler has for it.
pub(super) fn gpus() -> [(&'static str, Limits); 9] {
    [
        ("gfx906", amd(60, 16 * GIB)),
        ("gfx90a", amd(104, 64 * GIB)),
        // From RDNA on, AMD counts a pair of compute units as one.
        ("gfx1030", amd(36, 16 * GIB)),
        ("gfx1100", amd(48, 24 * GIB)),
        ("tgllp", intel(DeviceKind::IntegratedGpu, 96, 12 * GIB, 512)),
        ("dg2", intel(DeviceKind::DiscreteGpu, 512, 15 * GIB, 1024)),
        ("sm_75", nvidia((7, 5), 40, 15 * GIB)),
        ("sm_80", nvidia((8, 0), 108, 40 * GIB)),
        ("sm_90", nvidia((9, 0), 132, 140 * GIB)),
    ]
}
