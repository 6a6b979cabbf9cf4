//! Asks the drivers what they have, and reports it as plain data for `device` to interpret.

use std::ptr::null_mut;

use bytemuck::Pod;
use ocl::ffi::{self, cl_int};

use super::driver::{Driver, Raw};
use super::{fork, status};
use crate::model::{Error, Result};

const PLATFORM_NOT_FOUND_KHR: cl_int = -1001;
const DEVICE_UUID_KHR: u32 = 0x106A;
const DEVICE_PCI_BUS_INFO_KHR: u32 = 0x410F;
const DEVICE_COMPUTE_CAPABILITY_MAJOR_NV: u32 = 0x4000;
const DEVICE_COMPUTE_CAPABILITY_MINOR_NV: u32 = 0x4001;
const DEVICE_TOPOLOGY_AMD: u32 = 0x4037;
const DEVICE_BOARD_NAME_AMD: u32 = 0x4038;
const DEVICE_WAVEFRONT_WIDTH_AMD: u32 = 0x4043;
const DEVICE_SUB_GROUP_SIZES_INTEL: u32 = 0x4108;
const DEVICE_FEATURE_CAPABILITIES_INTEL: u32 = 0x4256;
const FEATURE_DP4A_INTEL: u64 = 1;
const FEATURE_DPAS_INTEL: u64 = 2;

/// The driver's own ids for a device and its platform, which stay valid for the whole process.
#[derive(Clone, Copy, Debug)]
pub(crate) struct DeviceId {
    pub(super) platform: Raw,
    pub(super) device: Raw,
}

// SAFETY: the ids are only passed back to OpenCL, which takes them on any thread.
unsafe impl Send for DeviceId {}
// SAFETY: as for `Send`; nothing is written through them.
unsafe impl Sync for DeviceId {}

#[derive(Clone, Debug)]
pub(crate) enum ListingFailure {
    /// The loader could not be opened, for the reason given.
    #[cfg_attr(not(dynamic_loader), allow(dead_code))]
    NoLoader(String),
    Listing(Error),
}

#[derive(Clone, Debug)]
pub(crate) struct PlatformFacts {
    pub name: String,
    pub vendor: String,
    pub devices: Result<Vec<DeviceFacts>>,
}

/// A device as its driver describes it, before any quirk is applied.
#[derive(Clone, Debug, Default)]
pub(crate) struct DeviceFacts {
    pub id: Option<DeviceId>,
    /// The first query that failed, which leaves the later fields at their defaults.
    pub failure: Option<Error>,
    pub name: String,
    pub board_name: Option<String>,
    pub driver: String,
    pub version: String,
    pub c_version: String,
    pub is_cpu: bool,
    pub is_gpu: bool,
    pub available: bool,
    pub has_compiler: bool,
    pub little_endian: bool,
    pub unified_memory: bool,
    pub fp64: bool,
    pub f32_denormals: bool,
    pub compute_units: u32,
    pub memory: u64,
    pub max_buffer: u64,
    pub local_memory: u64,
    pub max_group_size: usize,
    pub max_item_sizes: Vec<usize>,
    pub float_lanes: u32,
    pub uuid: Option<[u8; 16]>,
    /// Domain, bus, device and function.
    pub pci: Option<[u32; 4]>,
    /// The same without the domain, which AMD's own query leaves out.
    pub amd_pci: Option<[u32; 3]>,
    pub nvidia_capability: Option<(u32, u32)>,
    /// The lanes of a wave.
    pub amd_wave: Option<u32>,
    pub intel_has_dp4a: bool,
    /// The smallest sub-group, if the device has matrix units.
    pub intel_matrix_lanes: Option<usize>,
}

/// Lists every platform. Call it once, under a lock: PoCL's first listing is not thread-safe.
pub(crate) fn ask_drivers() -> std::result::Result<Vec<PlatformFacts>, ListingFailure> {
    fork::watch();
    #[cfg(dynamic_loader)]
    super::loader::open().map_err(ListingFailure::NoLoader)?;

    // SAFETY: `list_ids` passes room for as many ids as it says.
    let list = |room, ids, count| unsafe { ffi::clGetPlatformIDs(room, ids, count) };
    let platforms = list_ids("clGetPlatformIDs", PLATFORM_NOT_FOUND_KHR, list);
    Ok(platforms.map_err(ListingFailure::Listing)?.into_iter().map(ask_platform).collect())
}

/// Makes a `clGet*IDs` call, to which the status `none` is an empty list.
fn list_ids(
    name: &'static str,
    none: cl_int,
    list: impl Fn(u32, *mut Raw, *mut u32) -> cl_int,
) -> Result<Vec<Raw>> {
    let driver = Driver::default();
    let mut count = 0;
    match driver.status(name, || list(0, null_mut(), &mut count))? {
        ffi::CL_SUCCESS => {}
        status if status == none => return Ok(Vec::new()),
        failure => return Err(status::error(name, failure)),
    }
    let mut ids = vec![null_mut(); count as usize];
    if count > 0 {
        driver.call(name, || list(count, ids.as_mut_ptr(), null_mut()))?;
    }
    Ok(ids)
}

fn ask_platform(platform: Raw) -> PlatformFacts {
    let text = |key| {
        // SAFETY: the loader gave this platform, and `text` passes as much room as it says.
        Driver::default().text("clGetPlatformInfo", |room, value, size| unsafe {
            ffi::clGetPlatformInfo(platform, key, room, value, size)
        })
    };
    // SAFETY: the loader gave this platform, and `list_ids` passes room for as many ids as it says.
    let devices = list_ids("clGetDeviceIDs", ffi::CL_DEVICE_NOT_FOUND, |room, ids, count| unsafe {
        ffi::clGetDeviceIDs(platform, ffi::CL_DEVICE_TYPE_ALL, room, ids, count)
    });
    PlatformFacts {
        name: text(ffi::CL_PLATFORM_NAME).unwrap_or_else(|_| "unnamed platform".into()),
        vendor: text(ffi::CL_PLATFORM_VENDOR).unwrap_or_default(),
        devices: devices.map(|ids| {
            ids.into_iter().map(|device| DeviceId { platform, device }.facts()).collect()
        }),
    }
}

impl DeviceId {
    fn facts(self) -> DeviceFacts {
        let mut facts = DeviceFacts { id: Some(self), ..DeviceFacts::default() };
        facts.failure = self.fill(&mut facts).err();
        facts
    }

    fn fill(self, facts: &mut DeviceFacts) -> Result<()> {
        facts.name = self.text(ffi::CL_DEVICE_NAME)?;
        let kind: u64 = self.value(ffi::CL_DEVICE_TYPE)?;
        facts.is_cpu = kind & ffi::CL_DEVICE_TYPE_CPU != 0;
        facts.is_gpu = kind & ffi::CL_DEVICE_TYPE_GPU != 0;
        facts.driver = self.text(ffi::CL_DRIVER_VERSION)?;
        facts.version = self.text(ffi::CL_DEVICE_VERSION)?;
        facts.c_version = self.text(ffi::CL_DEVICE_OPENCL_C_VERSION)?;
        facts.available = self.flag(ffi::CL_DEVICE_AVAILABLE)?;
        facts.has_compiler = self.flag(ffi::CL_DEVICE_COMPILER_AVAILABLE)?;
        facts.little_endian = self.flag(ffi::CL_DEVICE_ENDIAN_LITTLE)?;
        facts.compute_units = self.value(ffi::CL_DEVICE_MAX_COMPUTE_UNITS)?;
        facts.memory = self.value(ffi::CL_DEVICE_GLOBAL_MEM_SIZE)?;
        facts.max_buffer = self.value(ffi::CL_DEVICE_MAX_MEM_ALLOC_SIZE)?;
        facts.local_memory = self.value(ffi::CL_DEVICE_LOCAL_MEM_SIZE)?;
        facts.max_group_size = self.value(ffi::CL_DEVICE_MAX_WORK_GROUP_SIZE)?;
        facts.max_item_sizes = Driver::default()
            .values("clGetDeviceInfo", self.query(ffi::CL_DEVICE_MAX_WORK_ITEM_SIZES))?;
        facts.float_lanes = self.value(ffi::CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT)?;
        let f32_abilities: u64 = self.value(ffi::CL_DEVICE_SINGLE_FP_CONFIG)?;
        facts.f32_denormals = f32_abilities & ffi::CL_FP_DENORM != 0;
        // OpenCL 2.0 deprecates this query, so a driver may refuse it.
        facts.unified_memory = self.flag(ffi::CL_DEVICE_HOST_UNIFIED_MEMORY).unwrap_or(false);
        self.fill_from_extensions(&self.text(ffi::CL_DEVICE_EXTENSIONS)?, facts);
        Ok(())
    }

    /// Asks only what the extensions offer, since PoCL answers other queries with zeros.
    fn fill_from_extensions(self, extensions: &str, facts: &mut DeviceFacts) {
        let has = |name| extensions.split_whitespace().any(|extension| extension == name);
        facts.fp64 = has("cl_khr_fp64");
        if has("cl_khr_device_uuid") {
            facts.uuid = self.value(DEVICE_UUID_KHR).ok();
        }
        if has("cl_khr_pci_bus_info") {
            facts.pci = self.value(DEVICE_PCI_BUS_INFO_KHR).ok();
        }
        if has("cl_nv_device_attribute_query") {
            let major = self.value(DEVICE_COMPUTE_CAPABILITY_MAJOR_NV).ok();
            facts.nvidia_capability =
                major.zip(self.value(DEVICE_COMPUTE_CAPABILITY_MINOR_NV).ok());
        }
        if has("cl_amd_device_attribute_query") {
            facts.board_name = self.text(DEVICE_BOARD_NAME_AMD).ok();
            facts.amd_pci = self.amd_pci_address();
            facts.amd_wave = self.value(DEVICE_WAVEFRONT_WIDTH_AMD).ok();
        }
        if has("cl_intel_device_attribute_query") {
            let features: u64 = self.value(DEVICE_FEATURE_CAPABILITIES_INTEL).unwrap_or(0);
            facts.intel_has_dp4a = features & FEATURE_DP4A_INTEL != 0;
            if features & FEATURE_DPAS_INTEL != 0
                && has("cl_intel_subgroup_matrix_multiply_accumulate")
            {
                let sizes = Driver::default()
                    .values("clGetDeviceInfo", self.query(DEVICE_SUB_GROUP_SIZES_INTEL));
                facts.intel_matrix_lanes = sizes.unwrap_or_default().into_iter().min();
            }
        }
    }

    /// AMD's record starts with a type, 1 for PCIe, and ends with the address.
    fn amd_pci_address(self) -> Option<[u32; 3]> {
        match self.value::<[u8; 24]>(DEVICE_TOPOLOGY_AMD).ok()? {
            [1, .., bus, device, function] => Some([bus, device, function].map(u32::from)),
            _ => None,
        }
    }

    fn query(self, key: u32) -> impl Fn(usize, Raw, *mut usize) -> cl_int {
        // SAFETY: the platform gave this device, and `Driver` passes as much room as it says.
        move |room, value, size| unsafe {
            ffi::clGetDeviceInfo(self.device, key, room, value, size)
        }
    }

    fn value<T: Pod>(self, key: u32) -> Result<T> {
        Driver::default().value("clGetDeviceInfo", self.query(key))
    }

    fn flag(self, key: u32) -> Result<bool> {
        Ok(self.value::<u32>(key)? != ffi::CL_FALSE)
    }

    fn text(self, key: u32) -> Result<String> {
        Driver::default().text("clGetDeviceInfo", self.query(key))
    }
}
