//! The list of devices.

use std::num::NonZero;
use std::sync::OnceLock;
use std::thread;

use super::description::Device;
use super::host_memory::physical_memory;
use super::{architectures, quirks, system, tuning_file};
use crate::model::{
    DeviceKind, Limits, MatrixUnit, Quirks, Result, Tuning, Vendor, VendorInstructions, is_disabled,
};
use crate::opencl::{DeviceFacts, ListingFailure, PlatformFacts, ask_drivers, refuse_after_fork};
use crate::system::{in_standard_mode, test_switch};

pub(super) type Answers = std::result::Result<Vec<PlatformFacts>, ListingFailure>;

/// Lists every OpenCL device, then the host.
///
/// A device that cannot be used is listed with its [reason](Device::unusable_reason), and
/// [`device_hints`](super::device_hints) explains one that is absent. The drivers are asked once
/// per process.
///
/// ```
/// let devices = clknn::devices();
/// for device in &devices {
///     println!("{}\t{device}", device.selector());
/// }
/// assert_eq!(devices.last().unwrap().kind(), clknn::DeviceKind::Host);
/// ```
pub fn devices() -> Vec<Device> {
    match answers() {
        Ok(Ok(platforms)) => list(platforms).into_iter().map(with_settings).collect(),
        _ => list(&[]),
    }
}

/// Adds what `CLKNN_EMULATE` names and takes away what `CLKNN_DISABLE` does, so that the routes of
/// other devices can run on this one. What is left may have been tuned.
fn with_settings(mut device: Device) -> Device {
    if device.kind() == DeviceKind::Host {
        return device;
    }
    let emulated = emulated_unit().filter(|_| !device.is_gpu());
    let instructions = emulated.map_or(device.limits.instructions, architectures::modelled);
    device.limits.instructions = architectures::without(instructions, is_disabled);
    device.limits.fp64 &= !is_disabled("fp64");
    device.limits.tuning = tuning_file::load(&device);
    device
}

fn emulated_unit() -> Option<MatrixUnit> {
    let wanted = test_switch("CLKNN_EMULATE").filter(|name| !name.is_empty())?;
    let found = MatrixUnit::NAMED.iter().find(|(name, _)| name.eq_ignore_ascii_case(&wanted));
    if found.is_none() {
        let names = MatrixUnit::NAMED.map(|(name, _)| name).join(", ");
        log::warn!("CLKNN_EMULATE names {wanted:?}, and only {names} can be");
    }
    found.map(|&(_, unit)| unit)
}

/// What the drivers said. It fails in a forked child, which can use none of their devices.
pub(super) fn answers() -> Result<&'static Answers> {
    static ANSWERS: OnceLock<Answers> = OnceLock::new();
    refuse_after_fork()?;
    // The threads that a driver starts here would keep the caller's floating-point mode.
    Ok(ANSWERS.get_or_init(|| in_standard_mode(ask_drivers)))
}

pub(super) fn list(platforms: &[PlatformFacts]) -> Vec<Device> {
    let mut devices: Vec<Device> = Vec::new();
    for (platform_number, platform) in platforms.iter().enumerate() {
        // Only an earlier platform can hold a repeat: parts of one card may share its address.
        let earlier = devices.len();
        for (number, facts) in platform.devices.iter().flatten().enumerate() {
            let device = describe(platform, facts, (platform_number, number));
            if !devices[..earlier].iter().any(|listed| is_repeat(listed, &device)) {
                devices.push(device);
            }
        }
    }
    devices.push(host());
    devices
}

/// A driver that is registered twice lists its cards twice.
fn is_repeat(a: &Device, b: &Device) -> bool {
    a.platform == b.platform
        && match (&a.uuid, &b.uuid) {
            (Some(a), Some(b)) => a == b,
            _ => a.pci_address.is_some() && a.pci_address == b.pci_address,
        }
}

fn describe(platform: &PlatformFacts, facts: &DeviceFacts, numbers: (usize, usize)) -> Device {
    Device {
        id: facts.id,
        numbers: Some(numbers),
        name: quirks::name(facts),
        platform: platform.name.clone(),
        driver: facts.driver.clone(),
        version: facts.version.clone(),
        uuid: facts.uuid.filter(|uuid| *uuid != [0; 16]).map(format_uuid),
        pci_address: (facts.pci.map(format_pci_address))
            .or_else(|| with_domain(facts.amd_pci?, &system::pci_addresses(Vendor::Amd))),
        unusable_reason: quirks::unusable_reason(platform, facts),
        limits: quirks::limits(platform, facts),
    }
}

/// Takes the domain from the system's list, and is `None` if that has the address in several. A
/// system that shows no such list is taken to have one domain.
fn with_domain([bus, device, function]: [u32; 3], known: &[String]) -> Option<String> {
    let in_first = format_pci_address([0, bus, device, function]);
    let rest = in_first.trim_start_matches('0');
    match Vec::from_iter(known.iter().filter(|address| address.ends_with(rest)))[..] {
        [] => Some(in_first),
        [address] => Some(address.clone()),
        _ => None,
    }
}

/// How `host` is shown. Describing it in full asks the system, which takes longer than a small search.
pub(crate) const HOST_NAME: &str = "host (Rust)";

pub(crate) fn host() -> Device {
    let memory = physical_memory();
    Device {
        id: None,
        numbers: None,
        name: "host".to_owned(),
        platform: "Rust".to_owned(),
        driver: env!("CARGO_PKG_VERSION").to_owned(),
        version: "no OpenCL".to_owned(),
        uuid: None,
        pci_address: None,
        unusable_reason: None,
        limits: Limits {
            kind: DeviceKind::Host,
            vendor: Vendor::Other,
            compute_units: thread::available_parallelism().map_or(1, NonZero::get),
            memory,
            max_buffer: isize::MAX as u64,
            local_memory: 0,
            max_group_size: 1,
            float_lanes: 1,
            fp64: true,
            has_fast_f64: false,
            f32_denormals: true,
            unified_memory: true,
            nvidia_capability: None,
            instructions: VendorInstructions::default(),
            quirks: Quirks::default(),
            tuning: Tuning::default(),
        },
    }
}

pub(super) fn format_uuid(bytes: [u8; 16]) -> String {
    let hex = format!("{:032x}", u128::from_be_bytes(bytes));
    [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
}

pub(super) fn format_pci_address([domain, bus, device, function]: [u32; 4]) -> String {
    format!("{domain:04x}:{bus:02x}:{device:02x}.{function:x}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::device::fixtures::*;

    fn selectors(platforms: &[PlatformFacts]) -> Vec<String> {
        list(platforms).iter().map(|device| device.selector().to_string()).collect()
    }

    #[test]
    fn a_card_listed_twice_shows_once() {
        let cards = || nvidia(vec![gpu("H200", 1), gpu("H200", 2)]);
        assert_eq!(selectors(&[cards(), cards(), pocl()]), ["0:0", "0:1", "2:0", "host"]);

        let by_address = || nvidia(vec![DeviceFacts { uuid: None, ..gpu("H200", 1) }]);
        assert_eq!(selectors(&[by_address(), by_address()]), ["0:0", "host"]);
    }

    #[test]
    fn devices_that_only_look_alike_all_show() {
        let mesa = platform("rusticl", "Mesa/X.org", vec![gpu("Arc", 1)]);
        assert_eq!(selectors(&[intel(vec![gpu("Arc", 1)]), mesa]), ["0:0", "1:0", "host"]);

        let tile = DeviceFacts { uuid: None, ..gpu("Max 1550", 1) };
        assert_eq!(selectors(&[intel(vec![tile.clone(), tile])]), ["0:0", "0:1", "host"]);

        let blank = || intel(vec![DeviceFacts { uuid: Some([0; 16]), ..cpu() }]);
        assert_eq!(selectors(&[blank(), blank()]), ["0:0", "1:0", "host"]);
    }

    #[test]
    fn the_system_supplies_the_domain_that_amd_leaves_out() {
        let known = ["0001:c1:00.0", "0002:05:00.0", "0003:05:00.0"].map(String::from);
        assert_eq!(with_domain([0xc1, 0, 0], &known).unwrap(), "0001:c1:00.0");
        assert_eq!(with_domain([5, 0, 0], &known), None);
        assert_eq!(with_domain([5, 0, 0], &[]).unwrap(), "0000:05:00.0");
    }

    #[test]
    fn identities_are_written_as_other_programs_write_them() {
        let uuid = Some(std::array::from_fn(|i| i as u8));
        let card = DeviceFacts { uuid, pci: Some([1, 0xc1, 0, 3]), ..gpu("H200", 0) };
        let device = list(&[nvidia(vec![card])]).remove(0);
        assert_eq!(device.uuid(), Some("00010203-0405-0607-0809-0a0b0c0d0e0f"));
        assert_eq!(device.pci_address(), Some("0001:c1:00.3"));
        assert_eq!(device.to_string(), "H200 (NVIDIA CUDA)");
    }
}
