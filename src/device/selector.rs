//! The grammar that names devices.

use std::str::FromStr;
use std::{env, fmt};

use super::listing::format_pci_address;
use crate::model::{Error, Result};

const VARIABLE: &str = "CLKNN_DEVICE";

/// Names one device, or several that share a search.
///
/// | text | device |
/// | --- | --- |
/// | `auto` | a discrete GPU, else an integrated one, else an OpenCL CPU, else `host` |
/// | `gpu` | the best GPU |
/// | `cpu` | the first OpenCL CPU |
/// | `host` | the processor, with no OpenCL |
/// | `N` | entry N of [`devices`](super::devices), from 0 |
/// | `PLATFORM:N` | device N of a platform, which is given by number or by part of its name |
/// | `uuid:PREFIX` | the one whose UUID starts so |
/// | `pci:ADDRESS` | the one at `[DOMAIN:]BUS:DEVICE.FUNCTION` |
/// | `name:TEXT` | the one whose name contains the text |
///
/// Case does not matter, and commas separate several devices. The default is `auto`.
///
/// ```
/// let selector: clknn::Selector = "GPU, host".parse()?;
/// assert_eq!(selector.to_string(), "gpu,host");
/// # Ok::<(), clknn::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Selector {
    /// Never empty.
    pub(super) terms: Vec<Term>,
}

/// Names one device. Any text is in lower case.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Term {
    Auto,
    Gpu,
    Cpu,
    Host,
    Position(usize),
    Numbers(usize, usize),
    OnPlatform(String, usize),
    /// Hexadecimal digits, without hyphens.
    Uuid(String),
    Pci(String),
    Name(String),
}

impl Selector {
    /// Reads `CLKNN_DEVICE`. Unset or empty, it means `auto`.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) if the value is not a selector.
    pub fn from_env() -> Result<Self> {
        match env::var_os(VARIABLE).unwrap_or_default().to_string_lossy().trim() {
            "" => Ok(Self::default()),
            text => text.parse().map_err(|error| Error::invalid(format!("{VARIABLE}: {error}"))),
        }
    }

    pub(super) fn for_numbers(numbers: Option<(usize, usize)>) -> Self {
        let term = numbers.map_or(Term::Host, |(platform, device)| Term::Numbers(platform, device));
        Self { terms: vec![term] }
    }
}

impl Default for Selector {
    fn default() -> Self {
        Self { terms: vec![Term::Auto] }
    }
}

impl FromStr for Selector {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let terms = text.split(',').map(str::trim).map(|term| {
            Term::parse(&term.to_lowercase()).ok_or_else(|| {
                Error::invalid(format!(
                    "{term:?} is not a device selector; use auto, gpu, cpu, host, N, PLATFORM:N, \
                     uuid:PREFIX, pci:BUS:DEVICE.FUNCTION or name:TEXT"
                ))
            })
        });
        Ok(Self { terms: terms.collect::<Result<_>>()? })
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.terms.iter().map(Term::to_string).collect::<Vec<_>>().join(","))
    }
}

impl Term {
    fn parse(text: &str) -> Option<Self> {
        let Some((head, tail)) = text.split_once(':') else {
            return match text {
                "auto" => Some(Self::Auto),
                "gpu" => Some(Self::Gpu),
                "cpu" => Some(Self::Cpu),
                "host" => Some(Self::Host),
                _ => text.parse().ok().map(Self::Position),
            };
        };
        match (head.trim(), tail.trim()) {
            ("", _) | (_, "") => None,
            ("uuid", prefix) => parse_uuid_prefix(prefix).map(Self::Uuid),
            ("pci", address) => parse_pci_address(address).map(format_pci_address).map(Self::Pci),
            ("name", text) => Some(Self::Name(text.to_owned())),
            (platform, device) => {
                let device = device.parse().ok()?;
                Some(match platform.parse() {
                    Ok(number) => Self::Numbers(number, device),
                    Err(_) => Self::OnPlatform(platform.to_owned(), device),
                })
            }
        }
    }
}

impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Auto => f.write_str("auto"),
            Self::Gpu => f.write_str("gpu"),
            Self::Cpu => f.write_str("cpu"),
            Self::Host => f.write_str("host"),
            Self::Position(position) => write!(f, "{position}"),
            Self::Numbers(platform, device) => write!(f, "{platform}:{device}"),
            Self::OnPlatform(platform, device) => write!(f, "{platform}:{device}"),
            Self::Uuid(prefix) => write!(f, "uuid:{prefix}"),
            Self::Pci(address) => write!(f, "pci:{address}"),
            Self::Name(text) => write!(f, "name:{text}"),
        }
    }
}

/// Also takes the `GPU-` that `nvidia-smi` puts before a UUID.
fn parse_uuid_prefix(text: &str) -> Option<String> {
    let digits = text.strip_prefix("gpu-").unwrap_or(text).replace('-', "");
    (!digits.is_empty() && digits.chars().all(|c| c.is_ascii_hexdigit())).then_some(digits)
}

/// `lspci` leaves the domain out and `nvidia-smi` pads it, so the parts are read as numbers.
fn parse_pci_address(text: &str) -> Option<[u32; 4]> {
    let (slot, function) = text.split_once('.')?;
    let parts = slot.split(':').chain([function]).map(|part| u32::from_str_radix(part, 16).ok());
    match parts.collect::<Option<Vec<_>>>()?[..] {
        [bus, device, function] => Some([0, bus, device, function]),
        [domain, bus, device, function] => Some([domain, bus, device, function]),
        _ => None,
    }
}
