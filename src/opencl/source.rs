//! The text of a program, and its identity in the cache.

use std::fmt::{Display, Write};
use std::hash::{Hash, Hasher};

use crate::model::{Error, ErrorKind, KernelFile, Result};

/// Replacements, as `(pattern, replacement)`, to make in turn in a program's compiled form before
/// it is built again from that. Only a driver whose binaries are text allows it.
pub(crate) type BinaryRewrite = &'static [(&'static str, &'static str)];

/// The parameters of most programs fit so many.
const DEFINES_BYTES: usize = 640;

/// What to build. Files are compared by name alone, since every search looks its programs up.
#[derive(Clone, Default)]
pub(crate) struct Source {
    /// The caller's function, if any. It comes first, where no macro of the kernels reaches it.
    pub hook: String,
    /// Names and texts, in the order in which they are joined.
    pub files: Vec<KernelFile>,
    /// A line for each parameter.
    pub defines: String,
    pub rewrite_binary: Option<BinaryRewrite>,
    /// Whether to leave rolled the loops that ask to be unrolled, for a quicker build.
    pub keeps_loops: bool,
}

impl Source {
    pub fn with_files(mut self, files: &[KernelFile]) -> Self {
        self.files.extend(files);
        self
    }

    pub fn define(mut self, name: &'static str, value: impl Display) -> Self {
        self.defines.reserve(DEFINES_BYTES.saturating_sub(self.defines.len()));
        // Writing to a string cannot fail.
        let _ = writeln!(self.defines, "#define {name} {value}");
        self
    }

    /// The text as the compiler gets it. It needs no include path and no `-D` option.
    pub(crate) fn text(&self) -> String {
        let files = self.files.iter().map(|(name, text)| format!("#line 1 \"{name}\"\n{text}\n"));
        let files = files.map(|text| match self.keeps_loops {
            true => text.replace("#pragma unroll\n", "#pragma unroll 1\n"),
            false => text,
        });
        [self.hook.clone(), self.defines.clone()].into_iter().chain(files).collect()
    }

    /// The file names, for messages.
    pub(super) fn title(&self) -> String {
        self.names().collect::<Vec<_>>().join(" + ")
    }

    fn names(&self) -> impl Iterator<Item = &'static str> {
        self.files.iter().map(|&(name, _)| name)
    }
}

impl PartialEq for Source {
    fn eq(&self, other: &Self) -> bool {
        self.names().eq(other.names())
            && self.hook == other.hook
            && self.defines == other.defines
            && self.rewrite_binary == other.rewrite_binary
            && self.keeps_loops == other.keeps_loops
    }
}

impl Eq for Source {}

impl Hash for Source {
    fn hash<H: Hasher>(&self, state: &mut H) {
        // A small search looks up several programs, and few differ in no more than this leaves out.
        (&self.defines, self.files.len(), self.names().last()).hash(state);
        self.hook.hash(state);
    }
}

/// The messages of NVIDIA's compiler and of Oclgrind's ignore `#line`, so this applies it.
pub(super) fn with_own_lines(text: &str, log: &str) -> String {
    let locate = |message: &str| {
        let (file, after) = message.split_once(':')?;
        let (line, rest) =
            after.split_once(':').filter(|_| ["<kernel>", "input.cl"].contains(&file))?;
        let above: Vec<_> =
            text.lines().take(line.parse::<usize>().ok()?.checked_sub(1)?).collect();
        above.iter().rev().zip(1..).find_map(|(directive, line)| {
            let name = directive.strip_prefix("#line 1 ")?.trim_matches('"');
            Some(format!("{name}:{line}:{rest}"))
        })
    };
    let lines = log.lines().map(|line| locate(line).unwrap_or_else(|| line.to_owned()));
    lines.collect::<Vec<_>>().join("\n")
}

pub(super) fn rewrite(binary: Vec<u8>, replacements: BinaryRewrite) -> Result<String> {
    let refuse = |why| Error::new(ErrorKind::Unsupported, format!("the program binary {why}"));
    let mut text = String::from_utf8(binary).map_err(|_| refuse("is not text".to_owned()))?;
    for (pattern, replacement) in replacements {
        if !text.contains(pattern) {
            return Err(refuse(format!("does not contain {pattern:?}")));
        }
        text = text.replace(pattern, replacement);
    }
    Ok(text)
}

#[cfg(test)]
mod tests {
    use super::{Source, with_own_lines};

    #[test]
    fn a_log_that_counts_all_lines_gets_the_lines_of_the_hook() {
        let hook = "double f() {\n#line 1 \"pre hook\"\nint x;\nreturn y;\n}\n".to_owned();
        let source = Source { hook, ..Source::default() };
        let log = "<kernel>:4:8: error: no y\nreturn y;\n<kernel>:1:1: note";
        assert_eq!(
            with_own_lines(&source.text(), log),
            "pre hook:2:8: error: no y\nreturn y;\n<kernel>:1:1: note"
        );
    }
}
