//! Turns what a driver says about a device into what holds. Every vendor's exception is here.

use super::architectures;
use crate::model::{DeviceKind, Limits, Quirks, Tuning, Vendor};
use crate::opencl::{DeviceFacts, PlatformFacts};

/// Intel's kernels address a buffer with 32 bits, less a margin, whatever size the driver reports.
const INTEL_MAX_BUFFER: u64 = (4 << 30) - (8 << 10);
/// Apple's driver aborts the process on a larger buffer.
const APPLE_MAX_BUFFER: u64 = 2 << 30;

fn quirks(platform: &PlatformFacts, facts: &DeviceFacts) -> Quirks {
    Quirks {
        misreports_group_limits: platform.name == "rusticl" && facts.driver.starts_with("22."),
        aborts_on_widening_grids: platform.name == "Portable Computing Language",
        // The processors that Apple used before its own had a tick of one nanosecond.
        counts_in_ticks: platform.vendor.starts_with("Apple") && facts.name.starts_with("Apple"),
        ..vendor_quirks(vendor(platform))
    }
}

/// The quirks of all of a vendor's drivers.
pub(crate) fn vendor_quirks(vendor: Vendor) -> Quirks {
    Quirks {
        understates_kernel_limits: vendor == Vendor::Nvidia,
        has_slow_events: vendor == Vendor::Nvidia,
        // It was seen in version 22.43 of the GPU compiler.
        crashes_on_counting_sort: vendor == Vendor::Intel,
        calls_memory_resources: vendor == Vendor::Intel,
        ..Quirks::default()
    }
}

/// Goes by the platform, since PoCL and Mesa give their devices the hardware's vendor.
pub(super) fn vendor(platform: &PlatformFacts) -> Vendor {
    [("NVIDIA", Vendor::Nvidia), ("Advanced Micro Devices", Vendor::Amd), ("Intel", Vendor::Intel)]
        .into_iter()
        .find(|(name, _)| platform.vendor.starts_with(name))
        .map_or(Vendor::Other, |(_, vendor)| vendor)
}

pub(super) fn limits(platform: &PlatformFacts, facts: &DeviceFacts) -> Limits {
    let (kind, vendor) = (kind(facts), vendor(platform));
    let apple = platform.vendor.starts_with("Apple");
    let buffer_cap = match vendor {
        Vendor::Intel => INTEL_MAX_BUFFER,
        _ if apple => APPLE_MAX_BUFFER,
        _ => u64::MAX,
    };
    // Apple's CPU device runs a kernel with a barrier only in groups of one.
    let group_cap = if apple && kind == DeviceKind::Cpu { 1 } else { facts.max_group_size };
    // Work-groups here are rows, so the first dimension's own limit applies too.
    let row_cap = facts.max_item_sizes.first().copied().unwrap_or(1);
    Limits {
        kind,
        vendor,
        compute_units: facts.compute_units.max(1) as usize,
        memory: facts.memory,
        max_buffer: facts.max_buffer.min(buffer_cap),
        local_memory: facts.local_memory,
        max_group_size: group_cap.min(row_cap).max(1),
        float_lanes: facts.float_lanes.max(1) as usize,
        fp64: facts.fp64,
        has_fast_f64: architectures::has_fast_f64(vendor, &facts.name, facts.nvidia_capability),
        f32_denormals: facts.f32_denormals,
        unified_memory: facts.unified_memory,
        nvidia_capability: facts.nvidia_capability.filter(|_| vendor == Vendor::Nvidia),
        instructions: architectures::instructions(vendor, facts),
        quirks: quirks(platform, facts),
        tuning: Tuning::default(),
    }
}

/// Oclgrind claims every type at once, which makes it `Other`.
fn kind(facts: &DeviceFacts) -> DeviceKind {
    match (facts.is_gpu, facts.is_cpu) {
        (true, false) if facts.unified_memory => DeviceKind::IntegratedGpu,
        (true, false) => DeviceKind::DiscreteGpu,
        (false, true) => DeviceKind::Cpu,
        _ => DeviceKind::Other,
    }
}

/// AMD names a device by its architecture, such as `gfx1100`, and gives the product separately.
pub(super) fn name(facts: &DeviceFacts) -> String {
    match facts.board_name.as_deref() {
        Some(board) if !board.is_empty() && board != facts.name => {
            format!("{board} [{}]", facts.name)
        }
        _ if facts.name.is_empty() => "unnamed device".to_owned(),
        _ => facts.name.clone(),
    }
}

pub(super) fn unusable_reason(platform: &PlatformFacts, facts: &DeviceFacts) -> Option<String> {
    let reason = if let Some(error) = &facts.failure {
        format!("its driver does not describe it: {error}")
    } else if !facts.available {
        "its driver reports it as unavailable".to_owned()
    } else if platform.name.contains("FPGA Emulation") {
        "it is an FPGA emulator".to_owned()
    } else if facts.name.starts_with("llvmpipe") && !tests_allow_llvmpipe() {
        "it silently ends loops after 65,535 rounds, which gives wrong answers".to_owned()
    } else if !facts.has_compiler {
        "its driver has no OpenCL C compiler".to_owned()
    } else if c_version(&facts.c_version).is_none_or(|version| version < (1, 2)) {
        format!("it offers {:?}, and OpenCL C 1.2 is needed", facts.c_version)
    } else if !facts.little_endian {
        "it is big-endian".to_owned()
    } else {
        return None;
    };
    Some(reason)
}

/// Searches as small as the tests' are right on it. No release build has this switch.
fn tests_allow_llvmpipe() -> bool {
    crate::system::test_switch("CLKNN_TEST_LLVMPIPE").is_some()
}

/// Reads `OpenCL C <major>.<minor> <anything>`.
fn c_version(text: &str) -> Option<(u32, u32)> {
    let number = text.strip_prefix("OpenCL C ")?.split_whitespace().next()?;
    let (major, minor) = number.split_once('.')?;
    Some((major.parse().ok()?, minor.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::device::fixtures::*;

    #[test]
    fn the_vendor_is_the_drivers() {
        let amd = platform("AMD APP", "Advanced Micro Devices, Inc.", vec![]);
        let vendors = [nvidia(vec![]), amd, intel(vec![]), pocl()].map(|p| vendor(&p));
        assert_eq!(vendors, [Vendor::Nvidia, Vendor::Amd, Vendor::Intel, Vendor::Other]);

        let card = DeviceFacts { nvidia_capability: Some((9, 0)), ..gpu("H200", 1) };
        assert_eq!(limits(&nvidia(vec![]), &card).nvidia_capability, Some((9, 0)));
        assert_eq!(limits(&pocl(), &card).nvidia_capability, None);
    }

    #[test]
    fn buffers_and_groups_are_capped() {
        let (apple, card) = (platform("Apple", "Apple", vec![]), gpu("card", 1));
        assert_eq!(limits(&nvidia(vec![]), &card).max_buffer, 8 << 30);
        assert!(limits(&intel(vec![]), &card).max_buffer < 4 << 30);
        assert_eq!(limits(&apple, &card).max_buffer, 2 << 30);

        assert_eq!(limits(&apple, &card).max_group_size, 1024);
        assert_eq!(limits(&apple, &cpu()).max_group_size, 1);
        let narrow = DeviceFacts { max_item_sizes: vec![256, 1024, 1024], ..card };
        assert_eq!(limits(&pocl(), &narrow).max_group_size, 256);
    }

    #[test]
    fn only_apples_own_chips_count_in_ticks() {
        let apple = platform("Apple", "Apple", vec![]);
        let in_nanoseconds = |platform, name| quirks(platform, &gpu(name, 1)).duration(24_000);
        assert_eq!(in_nanoseconds(&apple, "Apple M2").as_nanos(), 1_000_000);
        assert_eq!(in_nanoseconds(&apple, "Intel Iris").as_nanos(), 24_000);
    }

    #[test]
    fn an_amd_card_is_named_by_board_and_architecture() {
        let card = DeviceFacts { board_name: Some("Radeon RX 7900".into()), ..gpu("gfx1100", 1) };
        assert_eq!(name(&card), "Radeon RX 7900 [gfx1100]");
    }

    #[test]
    fn each_defect_has_its_reason() {
        let failure = Some(crate::Error::invalid("no answer"));
        for (facts, words) in [
            (DeviceFacts { failure, ..DeviceFacts::default() }, "no answer"),
            (DeviceFacts { available: false, ..cpu() }, "unavailable"),
            (DeviceFacts { has_compiler: false, ..cpu() }, "compiler"),
            (DeviceFacts { c_version: "OpenCL C 1.1 ".into(), ..cpu() }, "OpenCL C 1.1"),
            (DeviceFacts { c_version: String::new(), ..cpu() }, "1.2 is needed"),
            (DeviceFacts { little_endian: false, ..cpu() }, "big-endian"),
            (gpu("llvmpipe (LLVM 15)", 1), "wrong answers"),
        ] {
            assert!(unusable_reason(&pocl(), &facts).unwrap().contains(words), "{words}");
        }
        let emulator = platform("Intel(R) FPGA Emulation Platform for OpenCL(TM)", "Intel", vec![]);
        assert!(unusable_reason(&emulator, &cpu()).unwrap().contains("FPGA"));

        let newer = DeviceFacts { c_version: "OpenCL C 3.0".into(), ..cpu() };
        assert_eq!(unusable_reason(&pocl(), &newer), None);
    }
}
