//! A folder uses only those below it, and the files within one form no cycle.

use std::collections::{BTreeMap, BTreeSet};

use crate::{is_word, sources, words};

/// From the lowest.
const LAYERS: [&str; 16] = [
    "system",
    "model",
    "plan",
    "opencl",
    "cuda",
    "device",
    "compute",
    "host",
    "kernels",
    "index",
    "strategy",
    "search",
    "api",
    "collection",
    "formats",
    "tune",
];

type Module = Vec<String>;

/// The library's modules, without their tests.
fn modules() -> BTreeMap<Module, String> {
    let module = |(path, text): (std::path::PathBuf, String)| {
        let path = path.with_extension("");
        let names = path.iter().map(|name| name.to_str().unwrap().to_owned());
        let module: Module = names.filter(|name| name != "mod").collect();
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap().to_owned();
        let is_part = module[0] != "bin" && !module.iter().any(|name| name == "tests");
        is_part.then_some((module, code))
    };
    sources("src", "rs").into_iter().filter_map(module).collect()
}

/// The paths into the crate that a module spells out, from the root, each with the items it names.
fn paths(module: &Module, code: &str) -> Vec<(Module, Vec<String>)> {
    let starts = ["crate::", "super::", "self::"].iter().flat_map(|root| code.match_indices(root));
    let whole = starts.filter(|(at, _)| !code[..*at].ends_with(|c| is_word(c) || c == ':'));
    let resolve = |(at, _): (usize, &str)| {
        let rest = &code[at..];
        let (spelt, after) = rest.split_at(rest.find(|c| !is_word(c) && c != ':').unwrap());
        let mut path = module.clone();
        for word in words(spelt) {
            match word {
                "crate" => path.clear(),
                "super" => drop(path.pop()),
                "self" => {}
                name => path.push(name.to_owned()),
            }
        }
        let items = match after.strip_prefix('{') {
            Some(list) => words(list.split(';').next().unwrap()).map(str::to_owned).collect(),
            None => Vec::from_iter(path.last().cloned()),
        };
        (path, items)
    };
    whole.map(resolve).collect()
}

#[test]
fn a_folder_uses_only_those_below_it() {
    let rank = |name: &String| LAYERS.iter().position(|layer| layer == name);
    for (module, code) in modules().iter().filter(|(module, _)| module[0] != "lib") {
        let own = rank(&module[0]).unwrap_or_else(|| panic!("{module:?} is in no layer"));
        for (path, items) in paths(module, code) {
            // What the root exports is `api`'s to give, whichever layer defines it.
            let used = path.first().and_then(rank).or(rank(&"api".to_owned())).unwrap();
            assert!(used <= own, "{module:?} uses {items:?} of {path:?}, which is above it");
            let is_of_devices = ["opencl", "cuda", "device", "compute"].contains(&LAYERS[used]);
            assert!(!(module[0] == "host" && is_of_devices), "{module:?} uses {path:?}");
        }
        let names_ocl = code.contains("ocl::");
        assert!(!names_ocl || module[0] == "opencl", "{module:?} names the ocl crate");
    }
}

#[test]
fn files_form_no_cycle_but_through_public_types() {
    let modules = modules();
    let exports = &modules[&vec!["lib".to_owned()]];
    let public: BTreeSet<_> = words(&exports[exports.find("pub use").unwrap()..]).collect();
    let file_of = |path: &Module| {
        (1..=path.len()).rev().map(|end| path[..end].to_vec()).find(|at| modules.contains_key(at))
    };
    let mut uses = BTreeMap::new();
    for (module, code) in &modules {
        let mut paths = paths(module, code);
        paths.retain(|(_, items)| !items.iter().all(|item| public.contains(&**item)));
        let files = paths.iter().filter_map(|(path, _)| file_of(path));
        uses.insert(module.clone(), files.filter(|file| file != module).collect::<BTreeSet<_>>());
    }
    assert!(uses.values().map(BTreeSet::len).sum::<usize>() > 200, "few imports were read");

    // Files that use none of the others are taken away, until only cycles and their users are left.
    while let Some(leaf) = uses.iter().find(|(_, used)| used.is_empty()).map(|(at, _)| at.clone()) {
        uses.remove(&leaf);
        uses.values_mut().for_each(|used| _ = used.remove(&leaf));
    }
    assert!(uses.is_empty(), "there is a cycle among these imports: {uses:?}");
}
