//! Explains why a GPU may be missing from the list.

use std::env;
use std::path::PathBuf;

use super::description::Device;
use super::listing::Answers;
use super::remedies::{IN_WSL, REMEDIES, Remedies};
use super::{listing, system};
use crate::model::Vendor;
use crate::opencl::{ListingFailure, PlatformFacts};

pub(super) const INSTALL_A_DRIVER: &str = REMEDIES.no_driver;

/// Variables with which drivers hide some of their devices.
const DEVICE_MASKS: [&str; 5] = [
    "CUDA_VISIBLE_DEVICES",
    "ROCR_VISIBLE_DEVICES",
    "HIP_VISIBLE_DEVICES",
    "GPU_DEVICE_ORDINAL",
    "ZE_AFFINITY_MASK",
];

/// Variables with which the loader passes over drivers. Conda sets one as a matter of course, so
/// they are suspects only when there is no GPU.
const DRIVER_MASKS: [&str; 3] = ["OCL_ICD_VENDORS", "OCL_ICD_FILENAMES", "OPENCL_VENDOR_PATH"];

/// A GPU maker's own OpenCL driver for Linux.
struct GpuDriver {
    vendor: Vendor,
    maker: &'static str,
    library: &'static str,
    package: &'static str,
}

const GPU_DRIVERS: [GpuDriver; 3] = [
    GpuDriver {
        vendor: Vendor::Nvidia,
        maker: "NVIDIA",
        library: "libnvidia-opencl.so.1",
        package: "nvidia-opencl-icd on Debian, libnvidia-compute on Ubuntu",
    },
    GpuDriver {
        vendor: Vendor::Amd,
        maker: "AMD",
        library: "libamdocl64.so",
        package: "ROCm's rocm-opencl-runtime",
    },
    GpuDriver {
        vendor: Vendor::Intel,
        maker: "Intel",
        library: "libigdrcl.so",
        package: "intel-opencl-icd",
    },
];

/// What the machine shows apart from OpenCL's own answers.
#[derive(Default)]
struct Surroundings {
    variables: Vec<(&'static str, String)>,
    card_vendors: Vec<Vendor>,
    installed_drivers: Vec<(Vendor, PathBuf)>,
    registered_libraries: Vec<String>,
    forbidden_nodes: Vec<PathBuf>,
    is_wsl: bool,
}

/// Explains why a GPU may be missing from [`devices`](super::devices), and what to do about it.
///
/// Each entry is a cause and its remedy, in sentences fit to show to a user. There are none when
/// nothing is amiss.
pub fn device_hints() -> Vec<String> {
    match listing::answers() {
        Ok(answers) => diagnose(answers, &Surroundings::gather()),
        Err(forked) => vec![forked.to_string()],
    }
}

impl Surroundings {
    fn gather() -> Self {
        let value = |name| Some((name, env::var_os(name)?.to_string_lossy().into_owned()));
        let installed = |d: &GpuDriver| Some((d.vendor, system::find_library(d.library)?));
        Self {
            variables: DEVICE_MASKS.into_iter().chain(DRIVER_MASKS).filter_map(value).collect(),
            card_vendors: system::card_vendors(),
            installed_drivers: GPU_DRIVERS.iter().filter_map(installed).collect(),
            registered_libraries: system::registered_libraries(),
            forbidden_nodes: system::forbidden_nodes(),
            is_wsl: system::is_wsl(),
        }
    }
}

fn diagnose(answers: &Answers, around: &Surroundings) -> Vec<String> {
    let platforms = answers.as_deref().unwrap_or_default();
    let devices = listing::list(platforms);
    let gpus: Vec<_> = devices.iter().filter(|device| device.is_gpu()).collect();

    let remedies = if around.is_wsl { &IN_WSL } else { &REMEDIES };
    let mut hints = Vec::from_iter(loader_hint(answers, remedies));
    if around.is_wsl && gpus.is_empty() && hints.is_empty() {
        hints.push(remedies.no_driver.to_owned());
    }
    hints.extend(platforms.iter().filter_map(|platform| platform_hint(platform, remedies)));
    hints.extend(GPU_DRIVERS.iter().filter_map(|driver| driver_hint(driver, &gpus, around)));
    for (name, value) in &around.variables {
        if gpus.is_empty() || DEVICE_MASKS.contains(name) {
            hints.push(format!(
                "{name} is set to {value:?}, which can hide devices. Unset it to see them all."
            ));
        }
    }
    if !around.forbidden_nodes.is_empty() {
        let nodes: Vec<_> = around.forbidden_nodes.iter().map(|n| n.to_string_lossy()).collect();
        hints.push(format!(
            "This user has no permission to open {}. Join the owning group, usually render or \
             video, and log in again.",
            nodes.join(", ")
        ));
    }
    hints
}

fn loader_hint(answers: &Answers, remedies: &Remedies) -> Option<String> {
    let Remedies { no_loader, no_driver, broken_driver, .. } = remedies;
    match answers {
        Err(ListingFailure::NoLoader(why)) => {
            Some(format!("The OpenCL loader could not be opened ({why}). {no_loader} {no_driver}"))
        }
        Err(ListingFailure::Listing(error)) => {
            Some(format!("The OpenCL drivers could not be listed: {error}. {broken_driver}"))
        }
        Ok(platforms) if platforms.is_empty() => {
            Some(format!("The OpenCL loader found no driver. {no_driver}"))
        }
        Ok(_) => None,
    }
}

fn platform_hint(platform: &PlatformFacts, remedies: &Remedies) -> Option<String> {
    let error = platform.devices.as_ref().err()?;
    Some(format!(
        "The driver {:?} could not list its devices: {error}. {}",
        platform.name, remedies.no_devices
    ))
}

fn driver_hint(driver: &GpuDriver, gpus: &[&Device], around: &Surroundings) -> Option<String> {
    let GpuDriver { vendor, maker, library, package } = driver;
    let works = gpus.iter().any(|gpu| gpu.limits.vendor == *vendor);
    let cannot_work = around.is_wsl && *vendor == Vendor::Nvidia;
    if works || cannot_work || around.registered_libraries.iter().any(|text| text.contains(library))
    {
        return None;
    }
    match around.installed_drivers.iter().find(|(installed, _)| installed == vendor) {
        Some((_, path)) => Some(format!(
            "{maker}'s OpenCL driver is installed, but no ICD file registers it, as is common in \
             containers. Set OCL_ICD_FILENAMES={}, or put that path in {}/{}.icd.",
            path.display(),
            system::ICD_FOLDER,
            maker.to_lowercase()
        )),
        // With a GPU listed, the card may be that very GPU under Mesa, or a spare one for display.
        None if gpus.is_empty() && around.card_vendors.contains(vendor) => Some(format!(
            "This machine has an {maker} GPU but not its OpenCL driver. Install {package}."
        )),
        None => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::device::fixtures::*;

    fn with_gpu() -> Answers {
        Ok(vec![nvidia(vec![gpu("H200", 1)])])
    }

    fn without_gpu() -> Answers {
        Ok(vec![pocl()])
    }

    /// Checks that there is one hint for each of `expected`, which it contains.
    #[track_caller]
    fn assert_hints(answers: Answers, around: &Surroundings, expected: &[&str]) {
        let hints = diagnose(&answers, around);
        assert_eq!(hints.len(), expected.len(), "{hints:?}");
        assert!(hints.iter().zip(expected).all(|(hint, words)| hint.contains(words)), "{hints:?}");
    }

    #[test]
    fn only_a_fault_in_the_loader_or_a_driver_is_remarked_on() {
        let (around, error) = (&Surroundings::default(), crate::Error::invalid("status -9999"));
        assert_hints(with_gpu(), around, &[]);
        assert_hints(without_gpu(), around, &[]);
        assert_hints(Err(ListingFailure::NoLoader("absent".into())), around, &[REMEDIES.no_loader]);
        assert_hints(Ok(vec![]), around, &["found no driver"]);
        assert_hints(Err(ListingFailure::Listing(error.clone())), around, &["status -9999"]);
        let broken = PlatformFacts { devices: Err(error), ..nvidia(vec![]) };
        assert_hints(Ok(vec![broken]), around, &["\"NVIDIA CUDA\" could not list"]);
    }

    #[test]
    fn an_installed_driver_needs_an_icd_file() {
        let installed_drivers = vec![(Vendor::Nvidia, "/lib/libnvidia-opencl.so.1".into())];
        let mut around = Surroundings { installed_drivers, ..Surroundings::default() };
        assert_hints(without_gpu(), &around, &["OCL_ICD_FILENAMES=/lib/libnvidia-opencl.so.1"]);
        assert_hints(with_gpu(), &around, &[]);
        around.registered_libraries.push("libnvidia-opencl.so.1\n".into());
        assert_hints(without_gpu(), &around, &[]);
    }

    #[test]
    fn wsl_and_a_virtual_mac_are_not_told_to_install_what_cannot_work() {
        let installed_drivers = vec![(Vendor::Nvidia, "/lib/libnvidia-opencl.so.1".into())];
        let around = Surroundings { installed_drivers, is_wsl: true, ..Surroundings::default() };
        for answers in [Ok(vec![]), without_gpu(), Err(ListingFailure::NoLoader("absent".into()))] {
            assert_hints(answers, &around, &["must not be installed"]);
        }
        let devices = Err(crate::Error::invalid("status -30"));
        let apple = PlatformFacts { devices, ..platform("Apple", "Apple", vec![]) };
        let hint = platform_hint(&apple, &crate::device::remedies::ON_MACOS).unwrap();
        assert!(hint.contains("virtual machine") && !hint.contains("reinstall"), "{hint}");
    }

    #[test]
    fn a_card_needs_its_driver() {
        let around = Surroundings { card_vendors: vec![Vendor::Amd], ..Surroundings::default() };
        assert_hints(without_gpu(), &around, &["rocm-opencl-runtime"]);
        assert_hints(with_gpu(), &around, &[]);
    }

    #[test]
    fn masking_variables_are_named() {
        let variables = vec![("CUDA_VISIBLE_DEVICES", "".into()), ("OCL_ICD_VENDORS", "/x".into())];
        let around = Surroundings { variables, ..Surroundings::default() };
        let devices = "CUDA_VISIBLE_DEVICES is set to \"\"";
        assert_hints(without_gpu(), &around, &[devices, "OCL_ICD_VENDORS is set to \"/x\""]);
        assert_hints(with_gpu(), &around, &[devices]);
    }

    #[test]
    fn forbidden_nodes_are_named() {
        let forbidden_nodes = vec!["/dev/dri/renderD128".into(), "/dev/kfd".into()];
        let around = Surroundings { forbidden_nodes, ..Surroundings::default() };
        assert_hints(without_gpu(), &around, &["open /dev/dri/renderD128, /dev/kfd. Join"]);
    }
}
