//! Each kernel's launcher has the names, the order and the types of its parameters.

use std::collections::BTreeMap;

use crate::{sources, words};

/// For each kernel, the name of each parameter and its type in OpenCL C, or `*` for a buffer.
type Signatures = BTreeMap<String, Vec<(String, String)>>;

/// The macros that stand for several parameters, and the launchers' types for them.
const MACROS: [(&str, &str); 2] =
    [("CONSUMER_PARAMETERS", "Consumption<'a>"), ("ORDER_PARAMETERS", "Ordering<'a>")];

fn in_opencl() -> Signatures {
    let files = sources("cl", "cl");
    let text: String = files.iter().map(|(_, text)| text.replace("\\\n", "") + "\n").collect();
    let defined = |name: &str| {
        let line = text.split(&format!("#define {name}")).nth(1).unwrap().lines().next().unwrap();
        line.split_once(')').map_or(line, |(_, list)| list)
    };
    let parameter = |text: &str| {
        let words: Vec<_> = words(text).collect();
        let kind = if text.contains('*') { "*" } else { words[0] };
        let name =
            if MACROS.iter().any(|(name, _)| *name == kind) { "" } else { words[words.len() - 1] };
        (name.to_owned(), kind.to_owned())
    };
    let signature = |kernel: &str| {
        let (name, rest) = kernel.split_once("void ").unwrap().1.split_once('(').unwrap();
        let own = rest.split(')').next().unwrap();
        let first = words(own).next().unwrap();
        let is_macro = own.contains('(') || own == "TILE_PARAMETERS";
        let list = if is_macro { defined(first) } else { own };
        // Kernels whose names differ only in a last digit share a launcher.
        (
            name.trim_end_matches(char::is_numeric).to_owned(),
            list.split(',').map(parameter).collect(),
        )
    };
    let macros = MACROS
        .map(|(name, _)| (name.to_owned(), defined(name).split(',').map(parameter).collect()));
    text.split("\nkernel ").skip(1).map(signature).chain(macros).collect()
}

fn in_rust() -> Signatures {
    let field = |text: &str| {
        let (name, kind) = text.split_once(':')?;
        if let Some((name, _)) = MACROS.iter().find(|(_, own)| *own == kind.trim()) {
            return Some((String::new(), name.to_string()));
        }
        let kind = match kind.trim() {
            "&'a Buffer" => "*",
            "usize" | "u32" | "bool" => "uint",
            "u64" | "f64" => "ulong",
            "f32" => "float",
            "[f32; 8]" => "float8",
            other => panic!("{other} is no type of argument"),
        };
        Some((name.trim().to_owned(), kind.to_owned()))
    };
    let signature = |kernel: &str| {
        let (name, fields) = kernel.split_once("\" {")?;
        let name = name.trim_end_matches(char::is_numeric);
        Some((name.to_owned(), fields.split('}').next()?.split(',').filter_map(field).collect()))
    };
    let files = sources("src/kernels", "rs");
    let blocks = files.iter().filter_map(|(_, text)| text.split("\nkernels! {").nth(1));
    let kernels = blocks.flat_map(|block| block.split("\n}").next().unwrap().split("= \""));
    kernels.filter_map(signature).collect()
}

#[test]
fn launchers_match_their_kernels() {
    let (opencl, rust) = (in_opencl(), in_rust());
    assert!(opencl.contains_key("finish") && opencl.keys().eq(rust.keys()), "{:?}", rust.keys());
    for (kernel, parameters) in opencl {
        assert_eq!(rust[&kernel], parameters, "{kernel}");
    }
}
