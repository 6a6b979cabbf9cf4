//! The list of devices.

use std::ffi::c_char;
use std::ptr::null;
use std::sync::OnceLock;

use crate::arguments::required;
use crate::status::{c_string, status_of, Failure, Status};

/// A device, as clknn_device_describe shows it. Later versions may add fields at its end.
#[repr(C)]
pub struct Device {
    /// What clknn_engine_create takes to open this device and no other.
    selector: *const c_char,
    /// The product's name.
    name: *const c_char,
    /// The name of the OpenCL platform that offers it.
    platform: *const c_char,
    /// Its class, as `clknn devices` prints it.
    kind: *const c_char,
    /// Why it cannot be searched on, or NULL if it can.
    unusable_reason: *const c_char,
    /// Its memory in bytes, or 0 if that is not known.
    memory: u64,
}

// SAFETY: the strings are never written to or freed.
unsafe impl Send for Device {}
// SAFETY: as above.
unsafe impl Sync for Device {}

fn describe(device: &clknn::Device) -> Device {
    let kept = |text: &str| c_string(text).into_raw().cast_const();
    Device {
        selector: kept(&device.selector().to_string()),
        name: kept(device.name()),
        platform: kept(device.platform()),
        kind: kept(&device.kind().to_string()),
        unusable_reason: device.unusable_reason().map_or(null(), kept),
        memory: device.memory(),
    }
}

fn devices() -> &'static [Device] {
    static DEVICES: OnceLock<Vec<Device>> = OnceLock::new();
    DEVICES.get_or_init(|| clknn::devices().iter().map(describe).collect())
}

/// Counts the devices. They are every OpenCL device and then the host, so there is at least one.
#[no_mangle]
pub unsafe extern "C" fn clknn_device_count(count: *mut usize) -> Status {
    status_of(|| {
        // SAFETY: the caller vouches for `count`.
        unsafe { required(count, "count")?.write(devices().len()) };
        Ok(())
    })
}

/// Points `device` at the description of the device at this position in the list, from 0.
///
/// The library owns the description, which lasts as long as the process.
#[no_mangle]
pub unsafe extern "C" fn clknn_device_describe(
    position: usize,
    device: *mut *const Device,
) -> Status {
    status_of(|| {
        let (to, found) = (required(device, "device")?, devices().get(position));
        // SAFETY: the caller vouches for `device`.
        unsafe { to.write(found.map_or(null(), std::ptr::from_ref)) };
        found.map(drop).ok_or_else(|| {
            let last = devices().len() - 1;
            Failure::invalid(format!("`position` is {position}; it must be from 0 to {last}"))
        })
    })
}
