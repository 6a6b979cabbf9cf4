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

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLE: &str = include_str!("ptx/sample.ptx");

    fn edited() -> Edited {
        edit(&format!("{SAMPLE}\0\0")).unwrap()
    }

    #[test]
    fn each_kernel_gains_the_parameters_and_the_prologue() {
        let Edited { text, entries } = edited();
        let own = entries.iter().map(|entry| (&*entry.name, entry.parameters));
        assert!(own.eq([("places", 2), ("large", 1), ("nothing", 0)]), "{entries:?}");
        for expected in [
            format!("places_param_1[32],\n{MORE_PARAMETERS})\n{{{PROLOGUE}"),
            format!("large_param_0,\n{MORE_PARAMETERS})\n.reqntid 128, 1, 1\n{{{PROLOGUE}"),
            format!(".entry nothing(\n{MORE_PARAMETERS})\n{{{PROLOGUE}"),
        ] {
            assert!(text.contains(&expected), "{expected}\nis not in\n{text}");
        }
        assert!(!text.contains('\0'));
    }

    #[test]
    fn the_grid_comes_from_cuda_and_from_the_parameters() {
        let text = edited().text;
        assert!(SAMPLE.contains("%envreg") && !text.contains("%envreg"));
        let bands = ["%r4, %clknn_first_band;", "%r15, %clknn_first_band;", "%r8, %clknn_bands;"];
        for expected in ["%r1, 0;", "%r20, 0;", "%r7, %nctaid.x;"].into_iter().chain(bands) {
            assert!(text.contains(expected), "{expected} is not in\n{text}");
        }
    }

    #[test]
    fn only_an_array_that_is_too_large_becomes_dynamic() {
        let ring = ".shared .align 128 .b8 large_$_ring[100000];";
        let at_the_top =
            SAMPLE.replace(ring, "").replace("// .globl\tlarge", &format!("{ring}\n// .globl"));
        for ptx in [SAMPLE, &at_the_top] {
            let Edited { text, entries } = edit(ptx).unwrap();
            assert!(entries.iter().map(|entry| entry.dynamic_bytes).eq([0, 100_000, 0]));
            assert!(text.contains("64\n.extern .shared .align 128 .b8 large_$_ring[];\n"));
            assert!(!text.contains("[100000]"));
            assert!(text.contains("large_$_ring2[512];") && text.contains("places_$_few[256];"));
        }
    }

    #[test]
    fn text_of_an_unknown_form_is_refused() {
        for (ptx, cause) in [
            (SAMPLE.replace("%envreg7", "%envreg17"), "reads %envreg17"),
            (SAMPLE.replace(".address_size 64", ".address_size 32"), "has no"),
            (SAMPLE[..SAMPLE.find(".reqntid").unwrap()].to_owned(), "unknown form"),
            ("\x7fELF".to_owned(), "has no"),
        ] {
            let error = edit(&ptx).err().expect(cause);
            assert!(error.to_string().contains(cause), "{error}");
        }
    }

    #[test]
    #[ignore = "needs NVIDIA's assembler, which CLKNN_PTXAS names"]
    fn the_assembler_takes_the_edited_text_and_not_the_original() {
        let assembles = |ptx: &str| {
            let folder = tempfile::tempdir().unwrap();
            // The assembler may be older than the driver that wrote the sample.
            let older = ptx.replace(".version 9.0", ".version 8.4");
            std::fs::write(folder.path().join("sample.ptx"), older).unwrap();
            let mut ptxas = std::process::Command::new(std::env::var("CLKNN_PTXAS").unwrap());
            let done = ptxas.args(["-arch=sm_90", "sample.ptx"]).current_dir(&folder).output();
            String::from_utf8(done.unwrap().stderr).unwrap()
        };
        assert_eq!(assembles(&edited().text), "");
        assert!(assembles(SAMPLE).contains("too much shared data"));
    }
}
