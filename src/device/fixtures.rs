//! Made-up drivers' answers, for tests.

use crate::opencl::{DeviceFacts, PlatformFacts};

pub(super) fn platform(name: &str, vendor: &str, devices: Vec<DeviceFacts>) -> PlatformFacts {
    PlatformFacts { name: name.into(), vendor: vendor.into(), devices: Ok(devices) }
}

pub(super) fn nvidia(devices: Vec<DeviceFacts>) -> PlatformFacts {
    platform("NVIDIA CUDA", "NVIDIA Corporation", devices)
}

pub(super) fn intel(devices: Vec<DeviceFacts>) -> PlatformFacts {
    platform("Intel(R) OpenCL Graphics", "Intel(R) Corporation", devices)
}

pub(super) fn pocl() -> PlatformFacts {
    platform("Portable Computing Language", "The pocl project", vec![cpu()])
}

pub(super) fn cpu() -> DeviceFacts {
    DeviceFacts {
        name: "pthread-znver3".into(),
        c_version: "OpenCL C 1.2 PoCL".into(),
        is_cpu: true,
        available: true,
        has_compiler: true,
        little_endian: true,
        memory: 16 << 30,
        max_buffer: 8 << 30,
        max_group_size: 1024,
        max_item_sizes: vec![1024; 3],
        ..DeviceFacts::default()
    }
}

/// A discrete GPU on PCI bus `id`, whose UUID is that byte repeated.
pub(super) fn gpu(name: &str, id: u8) -> DeviceFacts {
    DeviceFacts {
        name: name.into(),
        is_cpu: false,
        is_gpu: true,
        uuid: Some([id; 16]),
        pci: Some([0, id.into(), 0, 0]),
        ..cpu()
    }
}

pub(super) fn integrated_gpu() -> DeviceFacts {
    DeviceFacts { unified_memory: true, memory: 64 << 30, ..gpu("Iris Xe", 2) }
}
