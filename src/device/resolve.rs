//! Finds the devices that a selector names.

use std::cmp::Reverse;

use super::selector::Term;
use super::{Device, DeviceKind, Selector, Vendor, device_hints, devices};
use crate::{Error, ErrorKind, Result};

impl Selector {
    /// One usable device for each entry of the selector, in its order.
    pub(crate) fn resolve(&self) -> Result<Vec<Device>> {
        let chosen = self.choose(&devices(), &device_hints)?;
        let fell_back = |(term, device): (&Term, &Device)| {
            *term == Term::Auto && device.kind() == DeviceKind::Host
        };
        if self.terms.iter().zip(&chosen).any(fell_back) {
            log::warn!("{}", fallback_warning(&device_hints()));
        }
        Ok(chosen)
    }

    /// `hints` is lazy because gathering them reads the file system.
    fn choose(&self, devices: &[Device], hints: &dyn Fn() -> Vec<String>) -> Result<Vec<Device>> {
        let mut chosen: Vec<Device> = Vec::new();
        for term in &self.terms {
            let device = pick(term, devices, hints)?;
            if chosen.iter().any(|earlier| earlier.place == device.place) {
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
        Term::Place(platform, number) => all(&|d| d.place == Some((*platform, *number))),
        Term::OnPlatform(text, number) => all(&|d| {
            d.platform.to_lowercase().contains(text) && d.place.is_some_and(|(_, n)| n == *number)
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
