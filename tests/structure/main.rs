//! Holds the source to the shape that `docs/architecture.md` describes. It reads the files as text.

mod arguments;
mod dependencies;
mod layers;

use std::fs;
use std::path::{Path, PathBuf};

/// The files under a folder of the repository, by their paths within it, without their comments.
fn sources(folder: &str, extension: &str) -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
    let (mut waiting, mut found) = (vec![root.clone()], Vec::new());
    while let Some(path) = waiting.pop() {
        if path.is_dir() {
            waiting.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|own| own == extension) {
            let text = fs::read_to_string(&path).unwrap();
            let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
            let name = path.strip_prefix(&root).unwrap().to_owned();
            found.push((name, code.collect::<Vec<_>>().join("\n")));
        }
    }
    assert!(!found.is_empty(), "{folder} has no .{extension} file");
    found
}

fn is_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter| !is_word(letter)).filter(|word| !word.is_empty())
}
