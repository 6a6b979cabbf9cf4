//! Pairs CUDA's cards with OpenCL's devices, which the two number in different orders.

use super::description::Device;
use super::hints::device_hints;
use super::listing::{devices, format_uuid};
use crate::cuda::{Identity, identities};
use crate::model::{Error, ErrorKind, Result};

/// The OpenCL device that is CUDA's card of this ordinal.
pub(crate) fn device_of_card(ordinal: usize) -> Result<Device> {
    let (cards, devices) = (identities()?, devices());
    let missing = |why: String| Error::new(ErrorKind::NoDevice, why);
    let card = cards.get(ordinal).ok_or_else(|| missing(format!("CUDA has no card {ordinal}")))?;
    device_of(card, &devices).cloned().ok_or_else(|| {
        let hints = device_hints().join(" ");
        missing(format!("OpenCL, which compiles the kernels, does not list the card. {hints}"))
    })
}

impl Device {
    pub(crate) fn cuda_ordinal(&self) -> Result<usize> {
        let (cards, devices) = (identities()?, devices());
        let is_this =
            |card| device_of(card, &devices).is_some_and(|own| own.numbers == self.numbers);
        let missing = || Error::new(ErrorKind::NoDevice, format!("CUDA does not list {self}"));
        cards.iter().position(is_this).ok_or_else(missing)
    }
}

/// Old drivers give OpenCL no UUID, and the parts of a divided card share an address.
fn device_of<'a>(card: &Identity, devices: &'a [Device]) -> Option<&'a Device> {
    let only = |is_it: &dyn Fn(&Device) -> bool| {
        let mut matches = devices.iter().filter(|device| is_it(device));
        matches.next().filter(|_| matches.next().is_none())
    };
    only(&|device| device.uuid() == Some(&format_uuid(card.uuid)))
        .or_else(|| only(&|device| device.pci_address() == Some(&card.pci_address)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::device::fixtures::*;
    use crate::device::listing::list;
    use crate::opencl::DeviceFacts;

    #[test]
    fn a_card_is_known_by_its_uuid_or_else_by_its_address() {
        let facts = |uuid: Option<u8>, bus| DeviceFacts {
            uuid: uuid.map(|byte| [byte; 16]),
            pci: Some([0, bus, 0, 0]),
            ..gpu("H100", 0)
        };
        let devices =
            list(&[pocl(), nvidia(vec![facts(Some(1), 1), facts(Some(2), 1), facts(None, 0xc1)])]);
        let selector = |uuid, address: &str| {
            let card = Identity { uuid: [uuid; 16], pci_address: address.to_owned() };
            device_of(&card, &devices).map(|device| device.selector().to_string())
        };
        assert_eq!(selector(2, "0000:01:00.0").as_deref(), Some("1:1"));
        assert_eq!(selector(3, "0000:c1:00.0").as_deref(), Some("1:2"));
        assert_eq!(selector(3, "0000:01:00.0"), None);
    }
}
