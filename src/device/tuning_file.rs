//! Keeps what `clknn tune` has measured, in a file for each device and driver.
//!
//! The file is a cache. One that is missing, damaged or for anything else counts as no tuning.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::description::Device;
use crate::model::Tuning;

/// Several times what a whole file holds.
const MOST_BYTES: u64 = 8 << 10;

fn folder() -> Option<PathBuf> {
    let named = |name| std::env::var_os(name).filter(|path| !path.is_empty()).map(PathBuf::from);
    let of_user = || match std::env::consts::OS {
        "windows" => named("LOCALAPPDATA"),
        "macos" => Some(named("HOME")?.join("Library/Caches")),
        _ => named("XDG_CACHE_HOME").or_else(|| Some(named("HOME")?.join(".cache"))),
    };
    named("CLKNN_CACHE").or_else(|| Some(of_user()?.join("clknn")))
}

/// All that the factors depend on. They multiply the guesses of one version of the planner.
fn heading(device: &Device) -> String {
    let (limits, version) = (&device.limits, env!("CARGO_PKG_VERSION"));
    format!(
        "clknn {version}\n{device}, driver {}\n{} compute units, fp64: {}, {:?}\n",
        device.driver, limits.compute_units, limits.fp64, limits.instructions
    )
}

fn checksum(text: &str) -> String {
    format!("{:08x}", crc32fast::hash(text.as_bytes()))
}

/// Where the device's tuning is kept, if this user has a folder for caches.
pub(crate) fn path_for(device: &Device) -> Option<PathBuf> {
    Some(folder()?.join(format!("tuning-{}.txt", checksum(&heading(device)))))
}

pub(super) fn load(device: &Device) -> Tuning {
    // Opening anything but a plain file could wait for ever.
    let Some(path) = path_for(device).filter(|path| path.is_file()) else {
        return Tuning::default();
    };
    let (tuning, path) =
        (read(&path).and_then(|text| decode(&text, &heading(device))), path.display());
    match tuning {
        Some(_) => log::info!("{device} is taken to be as `clknn tune` measured it, in {path}"),
        None => log::info!("ignoring {path}, which is damaged; `clknn tune` writes it anew"),
    }
    tuning.unwrap_or_default()
}

fn read(path: &Path) -> Option<String> {
    let mut text = String::new();
    File::open(path).ok()?.take(MOST_BYTES).read_to_string(&mut text).ok()?;
    Some(text)
}

fn decode(text: &str, heading: &str) -> Option<Tuning> {
    let (body, sum) = text.rsplit_once("checksum ")?;
    let lines = body.strip_prefix(heading).filter(|_| sum.trim_end() == checksum(body))?;
    lines.lines().try_fold(Tuning::default(), |mut tuning, line| {
        let (strategy, factor) = line.split_once(' ')?;
        let factor = factor.parse().ok().filter(|factor| Tuning::PLAUSIBLE.contains(factor))?;
        tuning.set(strategy.parse().ok()?, factor);
        Some(tuning)
    })
}

#[cfg(any(test, feature = "cli"))]
fn encode(tuning: &Tuning, heading: &str) -> String {
    let line = |&strategy| Some(format!("{strategy} {}\n", tuning.measured(strategy)?));
    let body = heading.to_owned()
        + &String::from_iter(crate::model::Strategy::ALL.iter().filter_map(line));
    format!("{body}checksum {}\n", checksum(&body))
}

/// Replaces the file at `path` whole, or leaves it as it was. Its folder must exist.
#[cfg(feature = "cli")]
pub(crate) fn store(device: &Device, tuning: &Tuning, path: &Path) -> std::io::Result<()> {
    let (new, mut file) = crate::system::replace::Replacement::begin(path)?;
    std::io::Write::write_all(&mut file, encode(tuning, &heading(device)).as_bytes())?;
    new.commit()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Strategy;

    #[test]
    fn only_a_whole_file_for_the_same_device_is_read() {
        let mut tuning = Tuning::default();
        tuning.set(Strategy::TensorInt8, 2.3);
        tuning.set(Strategy::Exact, 1e-9);
        let text = encode(&tuning, "card\n");
        assert_eq!(decode(&text, "card\n"), Some(tuning));
        assert_eq!(decode(&text, "another card\n"), None);
        for at in 0..text.len() - 1 {
            assert_eq!(decode(&text[..at], "card\n"), None, "cut at {at}");
            let mut bytes = text.clone().into_bytes();
            bytes[at] ^= 1;
            assert_eq!(decode(str::from_utf8(&bytes).unwrap(), "card\n"), None, "changed at {at}");
        }
    }

    #[test]
    fn a_factor_that_no_card_has_is_damage() {
        for line in ["tiled 0", "tiled -1", "tiled NaN", "tiled inf", "tiled 1e9", "tilde 1"] {
            let body = format!("card\n{line}\n");
            assert_eq!(decode(&format!("{body}checksum {}\n", checksum(&body)), "card\n"), None);
        }
    }
}
