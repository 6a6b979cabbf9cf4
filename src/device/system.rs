//! What the operating system shows of GPUs and their drivers. The paths are Linux's, so other
//! systems show nothing.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::model::Vendor;

/// Windows would look for these paths on the current drive, and might find a Linux system's files.
const HAS_THESE_PATHS: bool = cfg!(target_os = "linux");

pub(super) const ICD_FOLDER: &str = "/etc/OpenCL/vendors";

const PCI_FOLDER: &str = "/sys/bus/pci/devices";

const LIBRARY_FOLDERS: [&str; 9] = [
    "/usr/lib",
    "/usr/lib64",
    "/usr/lib/x86_64-linux-gnu",
    "/usr/lib/aarch64-linux-gnu",
    "/usr/local/nvidia/lib64",
    "/opt/rocm/lib",
    "/usr/lib/intel-opencl",
    "/usr/lib64/intel-opencl",
    "/usr/lib/x86_64-linux-gnu/intel-opencl",
];

pub(super) fn find_library(name: &str) -> Option<PathBuf> {
    let search_path = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let folders = env::split_paths(&search_path).chain(LIBRARY_FOLDERS.map(PathBuf::from));
    folders.map(|folder| folder.join(name)).find(|path| HAS_THESE_PATHS && path.exists())
}

/// The text of the ICD files, each of which names a driver's library.
pub(super) fn registered_libraries() -> Vec<String> {
    entries(ICD_FOLDER, "").filter_map(|path| fs::read_to_string(path).ok()).collect()
}

/// The maker of the PCI device that has this folder.
fn maker(device: &Path) -> Option<Vendor> {
    match fs::read_to_string(device.join("vendor")).ok()?.trim() {
        "0x10de" => Some(Vendor::Nvidia),
        "0x1002" => Some(Vendor::Amd),
        "0x8086" => Some(Vendor::Intel),
        _ => None,
    }
}

/// The makers of the display controllers on the PCI bus.
pub(super) fn card_vendors() -> Vec<Vendor> {
    let is_card = |device: &PathBuf| {
        fs::read_to_string(device.join("class")).is_ok_and(|class| class.starts_with("0x03"))
    };
    entries(PCI_FOLDER, "").filter(is_card).filter_map(|card| maker(&card)).collect()
}

/// The addresses of a maker's devices, such as `0001:c1:00.0`.
pub(super) fn pci_addresses(vendor: Vendor) -> Vec<String> {
    let devices = entries(PCI_FOLDER, "").filter(|device| maker(device) == Some(vendor));
    devices.filter_map(|device| Some(device.file_name()?.to_str()?.to_owned())).collect()
}

/// Whether this is Linux within Windows, with the device through which it reaches the GPUs.
pub(super) fn is_wsl() -> bool {
    entries("/dev", "dxg").next().is_some()
}

/// Whether the machine has a GPU, as far as can be told without a driver.
pub(super) fn shows_a_gpu() -> bool {
    !card_vendors().is_empty() || entries("/dev", "nvidia").next().is_some() || is_wsl()
}

/// The GPU device nodes that this user may not open.
pub(super) fn forbidden_nodes() -> Vec<PathBuf> {
    let nodes = [("/dev", "nvidia"), ("/dev", "kfd"), ("/dev/dri", "renderD")]
        .into_iter()
        .flat_map(|(folder, prefix)| entries(folder, prefix));
    let mut forbidden: Vec<_> = nodes.filter(|node| !node.is_dir() && is_forbidden(node)).collect();
    forbidden.sort();
    forbidden
}

fn entries(folder: &str, prefix: &'static str) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().filter(|_| HAS_THESE_PATHS).flatten().flatten();
    entries.filter(move |e| e.file_name().to_string_lossy().starts_with(prefix)).map(|e| e.path())
}

/// Asks rather than opens, since opening a node can wake the card, which takes seconds.
#[cfg(unix)]
fn is_forbidden(node: &Path) -> bool {
    std::ffi::CString::new(node.as_os_str().as_encoded_bytes()).is_ok_and(|path| {
        // SAFETY: the path ends in a zero and outlives the call.
        unsafe { libc::access(path.as_ptr(), libc::R_OK | libc::W_OK) != 0 }
    })
}

#[cfg(not(unix))]
fn is_forbidden(_: &Path) -> bool {
    false
}
