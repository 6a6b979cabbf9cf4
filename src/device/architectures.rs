//! Which cards have which of their vendor's instructions.
//!
//! Only architectures that are known to have one get it, since a compiler that meets an instruction
//! which its target lacks may end the process.

use crate::model::{ByteDot, MatrixUnit, Vendor, VendorInstructions};
use crate::opencl::DeviceFacts;

/// Those of a GPU under its vendor's own driver.
pub(super) fn instructions(vendor: Vendor, facts: &DeviceFacts) -> VendorInstructions {
    match (vendor, facts.nvidia_capability) {
        _ if !facts.is_gpu || facts.is_cpu => VendorInstructions::default(),
        (Vendor::Nvidia, Some(capability)) => of_nvidia(capability, &facts.name),
        (Vendor::Amd, _) => of_amd(&facts.name, facts.amd_wave),
        (Vendor::Intel, _) => of_intel(facts.intel_has_dp4a, facts.intel_matrix_lanes),
        _ => VendorInstructions::default(),
    }
}

pub(crate) fn of_nvidia(capability: (u32, u32), name: &str) -> VendorInstructions {
    // The GTX 16 series and its relatives take Turing's instructions, and have no tensor cores.
    let has_cores = name.split(' ').any(|word| ["RTX", "Tesla", "T4", "T4G"].contains(&word));
    let matrix = match capability {
        (7, 5) if has_cores => Some(MatrixUnit::Turing),
        (8..=12, _) => Some(MatrixUnit::Ampere),
        _ => None,
    };
    let dot = ((6, 1)..(13, 0)).contains(&capability).then_some(ByteDot::Dp4a);
    let is_hopper = capability == (9, 0);
    VendorInstructions { matrix, dot, wgmma: is_hopper, doubles: is_hopper, is_modelled: false }
}

/// The name is such as `gfx90a:sramecc+:xnack-`.
fn amd_target(name: &str) -> &str {
    name.split(':').next().and_then(|target| target.strip_prefix("gfx")).unwrap_or_default()
}

/// A setting can give RDNA waves of 64.
pub(crate) fn of_amd(name: &str, wave: Option<u32>) -> VendorInstructions {
    let in_waves_of_32 = |unit| (wave == Some(32)).then_some(unit);
    let (matrix, dot) = match amd_target(name) {
        "90a" => (Some(MatrixUnit::Cdna2), ByteDot::Sdot4),
        "942" | "950" => (Some(MatrixUnit::Cdna3), ByteDot::Sdot4),
        "906" | "908" | "1011" | "1012" => (None, ByteDot::Sdot4),
        "1030" | "1031" | "1032" | "1033" | "1034" | "1035" | "1036" => (None, ByteDot::Sdot4),
        "1100" | "1101" | "1102" | "1103" | "1150" | "1151" | "1152" | "1153" => {
            (in_waves_of_32(MatrixUnit::Rdna3), ByteDot::Sudot4)
        }
        "1200" | "1201" => (in_waves_of_32(MatrixUnit::Rdna4), ByteDot::Sudot4),
        _ => return VendorInstructions::default(),
    };
    VendorInstructions { matrix, dot: Some(dot), ..VendorInstructions::default() }
}

/// Intel's driver says what a card has.
pub(crate) fn of_intel(has_dp4a: bool, matrix_lanes: Option<usize>) -> VendorInstructions {
    let matrix = match matrix_lanes {
        Some(8) => Some(MatrixUnit::Xmx8),
        Some(16) => Some(MatrixUnit::Xmx16),
        _ => None,
    };
    let dot = has_dp4a.then_some(ByteDot::Plain);
    VendorInstructions { matrix, dot, ..VendorInstructions::default() }
}

/// Whether it is a card for data centres, whose f64 is a quarter as fast as its f32, or better.
pub(crate) fn has_fast_f64(vendor: Vendor, name: &str, capability: Option<(u32, u32)>) -> bool {
    match vendor {
        Vendor::Nvidia => matches!(capability, Some((6..=10, 0))),
        Vendor::Amd => ["906", "908", "90a", "942", "950"].contains(&amd_target(name)),
        Vendor::Intel => name.contains("Data Center GPU Max"),
        Vendor::Other => false,
    }
}

/// Takes away what is disabled, and whatever builds on that.
pub(super) fn without(
    own: VendorInstructions,
    is_disabled: impl Fn(&str) -> bool,
) -> VendorInstructions {
    let lacks = |names: &[&str]| names.iter().any(|name| is_disabled(name));
    let matrix = match own.matrix {
        _ if lacks(&["vendor", "matrix"]) => None,
        Some(MatrixUnit::Ampere) if lacks(&["ampere"]) => Some(MatrixUnit::Turing),
        matrix => matrix,
    };
    let dot = own.dot.filter(|_| !lacks(&["vendor"]));
    let has_hoppers = !lacks(&["vendor", "matrix", "ampere", "hopper"]);
    let [wgmma, doubles] = [own.wgmma, own.doubles].map(|has| has && has_hoppers);
    VendorInstructions { matrix, dot, wgmma, doubles, ..own }
}

/// What a device that is not a GPU has, when a software model stands in for this matrix unit.
pub(crate) fn modelled(unit: MatrixUnit) -> VendorInstructions {
    let dot = Some(ByteDot::Plain);
    let doubles = unit == MatrixUnit::Plain;
    VendorInstructions { matrix: Some(unit), dot, wgmma: false, doubles, is_modelled: true }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::device::fixtures::*;
    use crate::model::ByteDot::{Dp4a, Plain, Sdot4, Sudot4};
    use crate::model::MatrixUnit::{Ampere, Cdna2, Cdna3, Rdna3, Turing, Xmx16};

    fn units(own: VendorInstructions) -> (Option<MatrixUnit>, Option<ByteDot>) {
        (own.matrix, own.dot)
    }

    #[test]
    fn only_known_architectures_get_an_instruction() {
        assert_eq!(units(of_nvidia((6, 0), "Tesla P100")), (None, None));
        assert_eq!(units(of_nvidia((7, 0), "Tesla V100")), (None, Some(Dp4a)));
        assert_eq!(units(of_nvidia((7, 5), "NVIDIA GeForce GTX 1660")), (None, Some(Dp4a)));
        assert_eq!(units(of_nvidia((7, 5), "NVIDIA T400")), (None, Some(Dp4a)));
        assert_eq!(of_nvidia((7, 5), "NVIDIA GeForce RTX 2060").matrix, Some(Turing));
        assert_eq!(of_nvidia((12, 0), "NVIDIA GeForce RTX 5060").matrix, Some(Ampere));
        assert!(!of_nvidia((10, 0), "NVIDIA B200").wgmma);
        assert_eq!(units(of_nvidia((13, 0), "NVIDIA RTX")), (None, None));

        assert_eq!(units(of_amd("gfx90a:sramecc+:xnack-", Some(64))), (Some(Cdna2), Some(Sdot4)));
        assert_eq!(units(of_amd("gfx1100", Some(32))), (Some(Rdna3), Some(Sudot4)));
        assert_eq!(units(of_amd("gfx950:sramecc+", Some(64))), (Some(Cdna3), Some(Sdot4)));
        assert_eq!(units(of_amd("gfx1153", Some(32))), (Some(Rdna3), Some(Sudot4)));
        for wave in [Some(64), None] {
            assert_eq!(units(of_amd("gfx1100", wave)), (None, Some(Sudot4)));
        }
        for name in ["gfx1010:xnack-", "gfx1300", "Ellesmere", ""] {
            assert_eq!(units(of_amd(name, Some(32))), (None, None), "{name}");
        }

        assert_eq!(units(of_intel(true, Some(16))), (Some(Xmx16), Some(Plain)));
        assert_eq!(units(of_intel(false, Some(32))), (None, None));
    }

    #[test]
    fn every_vendors_cards_for_data_centres_have_fast_f64() {
        for (vendor, cards) in [
            (Vendor::Nvidia, [("H100", Some((9, 0))), ("RTX 4090", Some((8, 9)))]),
            (Vendor::Amd, [("gfx942:sramecc+:xnack-", None), ("gfx1100", None)]),
            (Vendor::Intel, [("Intel(R) Data Center GPU Max 1100", None), ("Arc B580", None)]),
        ] {
            let found = cards.map(|(name, capability)| has_fast_f64(vendor, name, capability));
            assert_eq!(found, [true, false], "{vendor:?}");
        }
    }

    #[test]
    fn other_drivers_and_processors_get_none() {
        let card = DeviceFacts { amd_wave: Some(32), ..gpu("gfx1100", 1) };
        assert_eq!(instructions(Vendor::Amd, &card).matrix, Some(Rdna3));
        assert_eq!(units(instructions(Vendor::Other, &card)), (None, None));
        let processor = DeviceFacts { intel_has_dp4a: true, ..cpu() };
        assert_eq!(units(instructions(Vendor::Intel, &processor)), (None, None));
    }

    #[test]
    fn each_setting_leaves_the_next_lesser_path() {
        let left = |disabled| {
            let left = without(of_nvidia((9, 0), "NVIDIA H100"), |name| name == disabled);
            assert_eq!(left.doubles, left.wgmma);
            (left.wgmma, left.matrix, left.dot)
        };
        assert_eq!(left("fp64"), (true, Some(Ampere), Some(Dp4a)));
        assert_eq!(left("hopper"), (false, Some(Ampere), Some(Dp4a)));
        assert_eq!(left("ampere"), (false, Some(Turing), Some(Dp4a)));
        assert_eq!(left("matrix"), (false, None, Some(Dp4a)));
        assert_eq!(left("vendor"), (false, None, None));
    }
}
