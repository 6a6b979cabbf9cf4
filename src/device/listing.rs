//! The list of devices.

use std::num::NonZero;
use std::sync::OnceLock;
use std::thread;

use super::{Device, DeviceKind, Limits, Vendor, quirks, system};
use crate::Result;
use crate::runtime::{self, DeviceFacts, PlatformFacts, ProbeFailure};

pub(super) type Probed = std::result::Result<Vec<PlatformFacts>, ProbeFailure>;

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
    match probed() {
        Ok(Ok(platforms)) => list(platforms),
        _ => list(&[]),
    }
}

/// What the drivers said. It fails in a forked child, which can use none of their devices.
pub(super) fn probed() -> Result<&'static Probed> {
    static PROBED: OnceLock<Probed> = OnceLock::new();
    runtime::refuse_after_fork()?;
    Ok(PROBED.get_or_init(runtime::probe))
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

fn describe(platform: &PlatformFacts, facts: &DeviceFacts, place: (usize, usize)) -> Device {
    Device {
        id: facts.id,
        place: Some(place),
        name: quirks::name(facts),
        platform: platform.name.clone(),
        driver: facts.driver.clone(),
        version: facts.version.clone(),
        uuid: facts.uuid.filter(|uuid| *uuid != [0; 16]).map(format_uuid),
        pci_address: facts.pci.map(format_pci_address),
        unusable_reason: quirks::unusable_reason(platform, facts),
        limits: quirks::limits(platform, facts),
    }
}

fn host() -> Device {
    let memory = system::physical_memory();
    Device {
        id: None,
        place: None,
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
            unified_memory: true,
            nvidia_capability: None,
        },
    }
}

fn format_uuid(bytes: [u8; 16]) -> String {
    let hex = format!("{:032x}", u128::from_be_bytes(bytes));
    [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
}

pub(super) fn format_pci_address([domain, bus, device, function]: [u32; 4]) -> String {
    format!("{domain:04x}:{bus:02x}:{device:02x}.{function:x}")
}
