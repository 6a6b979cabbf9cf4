//! GPUs that CI does not have, with the limits of a typical card of each architecture.

use crate::device::architectures::{has_fast_f64, of_amd, of_intel, of_nvidia};
use crate::device::vendor_quirks;
use crate::model::{DeviceKind, Limits, Tuning, Vendor};

const GIB: u64 = 1 << 30;

/// Radeon VII, Instinct MI210 and MI300X, and Radeon RX 6800 XT, 7900 XTX and 9070 XT.
fn amd(target: &str, compute_units: usize, memory: u64) -> Limits {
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
        has_fast_f64: has_fast_f64(Vendor::Amd, target, None),
        f32_denormals: true,
        unified_memory: false,
        nvidia_capability: None,
        instructions: of_amd(target, Some(if target.starts_with("gfx9") { 64 } else { 32 })),
        quirks: vendor_quirks(Vendor::Amd),
        tuning: Tuning::default(),
    }
}

/// Iris Xe and Arc A770, which have no fp64, and Data Center GPU Max 1100.
fn intel(
    matrix_lanes: Option<usize>,
    compute_units: usize,
    memory: u64,
    max_group_size: usize,
) -> Limits {
    let kind =
        if matrix_lanes.is_some() { DeviceKind::DiscreteGpu } else { DeviceKind::IntegratedGpu };
    Limits {
        kind,
        vendor: Vendor::Intel,
        max_buffer: 4 * GIB - (8 << 10),
        max_group_size,
        fp64: matrix_lanes == Some(16),
        has_fast_f64: matrix_lanes == Some(16),
        instructions: of_intel(true, matrix_lanes),
        unified_memory: kind == DeviceKind::IntegratedGpu,
        quirks: vendor_quirks(Vendor::Intel),
        ..amd("", compute_units, memory)
    }
}

/// GTX 1080, T4, A100, RTX 3090, RTX 4090, H200 and RTX 5060.
fn nvidia(capability: (u32, u32), compute_units: usize, memory: u64) -> Limits {
    Limits {
        vendor: Vendor::Nvidia,
        max_buffer: memory / 4,
        local_memory: 48 << 10,
        max_group_size: 1024,
        nvidia_capability: Some(capability),
        has_fast_f64: has_fast_f64(Vendor::Nvidia, "", Some(capability)),
        instructions: of_nvidia(capability, "RTX"),
        quirks: vendor_quirks(Vendor::Nvidia),
        ..amd("", compute_units, memory)
    }
}

/// Each under the name that its vendor's offline compiler has for it.
pub(crate) fn gpus() -> [(&'static str, Limits); 16] {
    [
        ("gfx906", amd("gfx906", 60, 16 * GIB)),
        ("gfx90a", amd("gfx90a", 104, 64 * GIB)),
        ("gfx942", amd("gfx942", 304, 192 * GIB)),
        // From RDNA on, AMD counts a pair of compute units as one.
        ("gfx1030", amd("gfx1030", 36, 16 * GIB)),
        ("gfx1100", amd("gfx1100", 48, 24 * GIB)),
        // This one is under Windows.
        ("gfx1201", Limits { local_memory: 32 << 10, ..amd("gfx1201", 32, 16 * GIB) }),
        ("tgllp", intel(None, 96, 12 * GIB, 512)),
        ("dg2", intel(Some(8), 512, 15 * GIB, 1024)),
        ("pvc", intel(Some(16), 448, 48 * GIB, 1024)),
        ("sm_61", nvidia((6, 1), 20, 8 * GIB)),
        ("sm_86", nvidia((8, 6), 82, 24 * GIB)),
        ("sm_89", nvidia((8, 9), 128, 24 * GIB)),
        ("sm_120", nvidia((12, 0), 30, 8 * GIB)),
        ("sm_75", nvidia((7, 5), 40, 15 * GIB)),
        ("sm_80", nvidia((8, 0), 108, 40 * GIB)),
        ("sm_90", nvidia((9, 0), 132, 140 * GIB)),
    ]
}
