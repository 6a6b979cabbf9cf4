//! Finds the devices that a selector names.

use std::cmp::Reverse;

use super::description::Device;
use super::hints::device_hints;
use super::listing::{devices, host};
use super::selector::{Selector, Term};
use super::system::shows_a_gpu;
use crate::model::{DeviceKind, Error, ErrorKind, Result, Vendor};

/// The device that `auto` names.
pub(crate) fn best_device() -> Device {
    Selector::default().resolve().map_or_else(|_| host(), |mut chosen| chosen.remove(0))
}

impl Selector {
    /// One usable device for each entry of the selector, in its order.
    pub(crate) fn resolve(&self) -> Result<Vec<Device>> {
        // Loading the drivers takes longer than many a search.
        if self.terms == [Term::Host] {
            return Ok(vec![host()]);
        }
        let chosen = self.choose(&devices(), &device_hints)?;
        let fell_back = |(term, device): (&Term, &Device)| {
            *term == Term::Auto && device.kind() == DeviceKind::Host
        };
        if self.terms.iter().zip(&chosen).any(fell_back) && shows_a_gpu() {
            log::warn!("{}", fallback_warning(&device_hints()));
        }
        Ok(chosen)
    }

    /// `hints` is lazy because gathering them reads the file system.
    fn choose(&self, devices: &[Device], hints: &dyn Fn() -> Vec<String>) -> Result<Vec<Device>> {
        let mut chosen: Vec<Device> = Vec::new();
        for term in &self.terms {
            let device = pick(term, devices, hints)?;
            if chosen.iter().any(|earlier| earlier.numbers == device.numbers) {
                return Err(Error::invalid(format!("\"{self}\" names {device} twice")));
            }
            chosen.push(device.clone());
        }
        Ok(chosen)
    }
}

fn pick<'a>(
    term: &Term,
    devices: &'a [Device],
    hints: &dyn Fn() -> Vec<String>,
) -> Result<&'a Device> {
    let message = match matches(term, devices)[..] {
        [device] => match device.unusable_reason() {
            None => return Ok(device),
            Some(reason) => format!("\"{term}\" is {device}, which is unusable: {reason}"),
        },
        [] => {
            let mut lines = vec![format!("no usable device matches \"{term}\". The devices are:")];
            lines.extend(devices.iter().map(candidate_line).chain(hints()));
            lines.join("\n")
        }
        ref several => {
            let mut lines = vec![format!("\"{term}\" matches several devices. Pick one of:")];
            lines.extend(several.iter().copied().map(candidate_line));
            lines.join("\n")
        }
    };
    Err(Error::new(ErrorKind::NoDevice, message))
}

fn matches<'a>(term: &Term, devices: &'a [Device]) -> Vec<&'a Device> {
    let all = |test: &dyn Fn(&Device) -> bool| devices.iter().filter(|d| test(d)).collect();
    let usable = || devices.iter().filter(|device| device.is_usable());
    let first = |kind| usable().find(move |device| device.kind() == kind);
    // `min_by_key` keeps the first of equals.
    let best_gpu = || usable().filter(|d| d.is_gpu()).min_by_key(|gpu| Reverse(merit(gpu)));
    match term {
        Term::Auto => Vec::from_iter(
            best_gpu().or_else(|| first(DeviceKind::Cpu)).or_else(|| first(DeviceKind::Host)),
        ),
        Term::Gpu => Vec::from_iter(best_gpu()),
        Term::Cpu => Vec::from_iter(first(DeviceKind::Cpu)),
        Term::Host => Vec::from_iter(first(DeviceKind::Host)),
        Term::Position(position) => Vec::from_iter(devices.get(*position)),
        Term::Numbers(platform, number) => all(&|d| d.numbers == Some((*platform, *number))),
        Term::OnPlatform(text, number) => all(&|d| {
            d.platform.to_lowercase().contains(text) && d.numbers.is_some_and(|(_, n)| n == *number)
        }),
        Term::Uuid(prefix) => {
            all(&|d| d.uuid().is_some_and(|uuid| uuid.replace('-', "").starts_with(prefix)))
        }
        Term::Pci(address) => all(&|d| d.pci_address() == Some(address)),
        Term::Name(text) => {
            // A whole name wins, or "RTX 3060" could not be named beside "RTX 3060 Ti".
            let whole: Vec<_> = all(&|d| d.name.to_lowercase() == *text);
            if whole.is_empty() { all(&|d| d.name.to_lowercase().contains(text)) } else { whole }
        }
    }
}

/// Ranks GPUs. Memory stands in for size, since compute units do not compare across vendors.
fn merit(gpu: &Device) -> impl Ord + use<> {
    (gpu.kind() == DeviceKind::DiscreteGpu, gpu.limits.vendor != Vendor::Other, gpu.memory())
}

fn candidate_line(device: &Device) -> String {
    let unusable = device.unusable_reason().map(|reason| format!(", unusable: {reason}"));
    format!(
        "  {:<5} {device}, {}{}",
        device.selector(),
        device.kind(),
        unusable.unwrap_or_default()
    )
}

fn fallback_warning(hints: &[String]) -> String {
    let advice = match hints {
        [] => super::hints::INSTALL_A_DRIVER.to_owned(),
        _ => hints.join(" "),
    };
    format!("No usable OpenCL device was found, so searches run on the host. {advice}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::device::fixtures::*;
    use crate::device::listing::list;
    use crate::opencl::{DeviceFacts, PlatformFacts};

    fn workstation() -> Vec<PlatformFacts> {
        let broken = DeviceFacts { available: false, memory: 99 << 30, ..gpu("Tesla K80", 0xc0) };
        let cards = vec![gpu("RTX 3060", 0xa1), gpu("RTX 3060 Ti", 0xa2), broken];
        vec![pocl(), intel(vec![integrated_gpu()]), nvidia(cards)]
    }

    /// The chosen devices' own selectors, joined.
    fn choose(text: &str, platforms: &[PlatformFacts]) -> Result<String> {
        let hints = || vec!["A hint.".to_owned()];
        let chosen = text.parse::<Selector>()?.choose(&list(platforms), &hints)?;
        Ok(chosen.iter().map(|device| device.selector().to_string()).collect::<Vec<_>>().join(","))
    }

    #[test]
    fn auto_steps_down_from_discrete_to_host() {
        let machine = workstation();
        for (platforms, expected) in [(3, "2:0"), (2, "1:0"), (1, "0:0"), (0, "host")] {
            assert_eq!(choose("auto", &machine[..platforms]).unwrap(), expected);
        }
        let simulator = platform("Oclgrind", "", vec![DeviceFacts { is_gpu: true, ..cpu() }]);
        assert_eq!(choose("auto", &[simulator]).unwrap(), "host");
        let mesa = [platform("rusticl", "Mesa/X.org", vec![gpu("llvmpipe (LLVM 15)", 1)])];
        assert_eq!(choose("auto", &mesa).unwrap(), "host");
        assert!(choose("0:0", &mesa).unwrap_err().to_string().contains("wrong answers"));
    }

    #[test]
    fn the_best_gpu_has_its_makers_driver_and_the_most_memory() {
        let sized = |gib: u64, id| DeviceFacts { memory: gib << 30, ..gpu("card", id) };
        let mesa = platform("rusticl", "Mesa/X.org", vec![sized(25, 2)]);
        assert_eq!(choose("gpu", &[mesa, nvidia(vec![sized(8, 1), sized(24, 2)])]).unwrap(), "1:1");
    }

    #[test]
    fn each_form_finds_its_device() {
        for (text, expected) in [
            ("gpu", "2:0"),
            ("cpu", "0:0"),
            ("host", "host"),
            ("3", "2:1"),
            ("5", "host"),
            ("2:1", "2:1"),
            ("NVIDIA:1", "2:1"),
            ("uuid:GPU-A2A2A2A2-a2", "2:1"),
            ("pci:a2:00.0", "2:1"),
            ("name:iris", "1:0"),
            ("name:RTX 3060", "2:0"),
            ("3,gpu,host", "2:1,2:0,host"),
        ] {
            assert_eq!(choose(text, &workstation()).unwrap(), expected, "{text}");
        }
    }

    #[test]
    fn no_match_lists_the_devices_and_the_hints() {
        for text in ["gpu", "2", "0:1", "amd:0", "uuid:a", "pci:01:00.0", "name:rtx", "cpu,gpu"] {
            let error = choose(text, &[pocl()]).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::NoDevice);
            let listed = ["0:0   pthread-znver3", "host  host", "A hint."];
            assert!(listed.iter().all(|words| error.to_string().contains(words)), "{error}");
        }
    }

    #[test]
    fn an_ambiguous_match_lists_only_the_candidates() {
        for text in ["name:rtx", "uuid:a"] {
            let error = choose(text, &workstation()).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::NoDevice);
            let message = error.to_string();
            assert!(message.contains("2:0") && message.contains("2:1"), "{message}");
            assert!(!message.contains("Iris"), "{message}");
        }
    }

    #[test]
    fn an_unusable_or_repeated_device_is_an_error() {
        let unusable = choose("name:k80", &workstation()).unwrap_err();
        assert_eq!(unusable.kind(), ErrorKind::NoDevice);
        assert!(unusable.to_string().contains("unavailable"), "{unusable}");

        let repeated = choose("gpu,2:0", &workstation()).unwrap_err();
        assert_eq!(repeated.kind(), ErrorKind::InvalidInput);
        assert!(repeated.to_string().contains("RTX 3060 (NVIDIA CUDA) twice"), "{repeated}");
    }

    #[test]
    fn falling_back_always_gives_a_remedy() {
        assert!(fallback_warning(&[]).contains("pocl-opencl-icd"));
        assert!(fallback_warning(&["A hint.".to_owned()]).ends_with("host. A hint."));
    }
}
