//! Edits the PTX that NVIDIA's OpenCL has compiled, so that CUDA can launch it.
//!
//! NVIDIA documents none of what this relies on, so text that is not as expected is refused, and a
//! probe runs before the first search.

use crate::model::{Error, ErrorKind, Result};

/// The parameters that every kernel gains, after its own.
const MORE_PARAMETERS: &str = "\
\t.param .u64 clknn_halt,
\t.param .u32 clknn_first_band,
\t.param .u32 clknn_bands
";

/// What every kernel starts with. It ends at once if `clknn_halt` points at a word that is set.
const PROLOGUE: &str = "
\t.reg .b32 %clknn_first_band, %clknn_bands, %clknn_word;
\t.reg .b64 %clknn_halt;
\t.reg .pred %clknn_is_set;
\tld.param.u32 %clknn_first_band, [clknn_first_band];
\tld.param.u32 %clknn_bands, [clknn_bands];
\tld.param.u64 %clknn_halt, [clknn_halt];
\tmov.u32 %clknn_word, 0;
\tsetp.ne.u64 %clknn_is_set, %clknn_halt, 0;
\t@%clknn_is_set ld.global.nc.u32 %clknn_word, [%clknn_halt];
\tsetp.ne.u32 %clknn_is_set, %clknn_word, 0;
\t@%clknn_is_set ret;
";

/// OpenCL's driver sets `%envreg0` to `%envreg8` for each launch: in each dimension the first
/// work-group, then the first work-item, then the number of work-groups. CUDA's leaves them unset.
/// A grid that is too tall for CUDA takes several launches, so its second dimension, whose
/// work-groups are one work-item high, comes from parameters.
const GRID_REGISTERS: [&str; 9] = [
    "0",
    "%clknn_first_band",
    "0",
    "0",
    "%clknn_first_band",
    "0",
    "%nctaid.x",
    "%clknn_bands",
    "%nctaid.z",
];

/// CUDA allows 48 KB of static shared memory, and OpenCL all that the card has. The rest of the
/// 48 KB is left for a kernel's scalars and for alignment.
const MOST_STATIC_BYTES: usize = 47 << 10;

const HEADER_END: &str = ".address_size 64";

pub(super) struct Edited {
    pub text: String,
    pub entries: Vec<Entry>,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Entry {
    pub name: String,
    /// Its own.
    pub parameters: usize,
    /// The shared memory that each launch has to ask for.
    pub dynamic_bytes: usize,
}

/// A line such as `.shared .align 16 .b8 ring[4096];`.
struct SharedArray<'a> {
    declaration: &'a str,
    name: &'a str,
    bytes: usize,
}

fn unexpected(what: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Unsupported, format!("the PTX of NVIDIA's OpenCL {what}"))
}

pub(super) fn edit(ptx: &str) -> Result<Edited> {
    let ptx = ptx.trim_end_matches('\0');
    if !ptx.contains(HEADER_END) {
        return Err(unexpected(format_args!("has no {HEADER_END:?}")));
    }
    let arrays = Vec::from_iter(ptx.lines().filter_map(shared_array));
    let (mut entries, mut dynamic) = (Vec::new(), Vec::<&SharedArray<'_>>::new());
    let mut parts = ptx.split(".entry ");
    let mut text = parts.next().unwrap_or_default().to_owned();
    for kernel in parts {
        let malformed = || unexpected("has a kernel in an unknown form");
        let (name, rest) = kernel.split_once('(').ok_or_else(malformed)?;
        let (own, rest) = rest.split_once(')').ok_or_else(malformed)?;
        let (directives, body) = rest.split_once('{').ok_or_else(malformed)?;
        let parameters = own.matches(".param").count();
        let (own, comma) = (own.trim_end(), if parameters > 0 { "," } else { "" });
        text += &format!(".entry {name}({own}{comma}\n{MORE_PARAMETERS}){directives}{{");
        text += PROLOGUE;
        text += body;

        let used = Vec::from_iter(arrays.iter().filter(|array| array.is_used_in(body)));
        let is_over = used.iter().map(|array| array.bytes).sum::<usize>() > MOST_STATIC_BYTES;
        let largest = used.into_iter().max_by_key(|array| array.bytes).filter(|_| is_over);
        dynamic.extend(largest);
        let dynamic_bytes = largest.map_or(0, |array| array.bytes);
        entries.push(Entry { name: name.trim().to_owned(), parameters, dynamic_bytes });
    }
    for SharedArray { declaration, .. } in dynamic {
        let (without_size, _) = declaration.split_once('[').unwrap_or_default();
        let header = format!("{HEADER_END}\n.extern {without_size}[];");
        text = text.replace(declaration, "").replacen(HEADER_END, &header, 1);
    }
    Ok(Edited { text: without_grid_registers(&text)?, entries })
}

fn shared_array(line: &str) -> Option<SharedArray<'_>> {
    let declaration = line.trim();
    let (start, size) =
        declaration.strip_prefix(".shared ")?.strip_suffix("];")?.split_once('[')?;
    let (_, name) = start.split_once(".b8 ")?;
    Some(SharedArray { declaration, name, bytes: size.parse().ok()? })
}

impl SharedArray<'_> {
    /// An array is declared in its kernel, or else before it and so after some other.
    fn is_used_in(&self, body: &str) -> bool {
        let is_in_name = |letter: char| letter.is_alphanumeric() || "_$[".contains(letter);
        body.match_indices(self.name).any(|(at, name)| {
            !body[at + name.len()..].starts_with(is_in_name)
                && !body[..at].ends_with(|letter| letter != '[' && is_in_name(letter))
        })
    }
}

fn without_grid_registers(ptx: &str) -> Result<String> {
    let mut parts = ptx.split("%envreg");
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let rest = part.trim_start_matches(|letter: char| letter.is_ascii_digit());
        let number = &part[..part.len() - rest.len()];
        let known = number.parse().ok().and_then(|number: usize| GRID_REGISTERS.get(number));
        text += known.ok_or_else(|| unexpected(format_args!("reads %envreg{number}")))?;
        text += rest;
    }
    Ok(text)
}
