//! The text of a program, and its identity in the cache.

use std::hash::{Hash, Hasher};

use crate::model::{Error, ErrorKind, KernelFile, Result};

/// Replacements, as `(pattern, replacement)`, to make in turn in a program's compiled form before
/// it is built again from that. Only a driver whose binaries are text allows it.
pub(crate) type BinaryRewrite = &'static [(&'static str, &'static str)];

/// What to build. Files are compared by name alone, since every search looks its programs up.
#[derive(Clone, Default)]
pub(crate) struct Source {
    /// The caller's function, if any. It comes first, where no macro of the kernels reaches it.
    pub hook: String,
    /// Names and texts, in the order in which they are joined.
    pub files: Vec<KernelFile>,
    pub defines: Vec<(&'static str, String)>,
    pub rewrite_binary: Option<BinaryRewrite>,
    /// Whether to leave rolled the loops that ask to be unrolled, for a quicker build.
    pub keeps_loops: bool,
}

impl Source {
    pub fn with_files(mut self, files: &[KernelFile]) -> Self {
        self.files.extend(files);
        self
    }

    pub fn define(mut self, name: &'static str, value: impl ToString) -> Self {
        self.defines.push((name, value.to_string()));
        self
    }

    /// The text as the compiler gets it. It needs no include path and no `-D` option.
    pub(crate) fn text(&self) -> String {
        let defines = self.defines.iter().map(|(name, value)| format!("#define {name} {value}\n"));
        let files = self.files.iter().map(|(name, text)| format!("#line 1 \"{name}\"\n{text}\n"));
        let files = files.map(|text| match self.keeps_loops {
            true => text.replace("#pragma unroll\n", "#pragma unroll 1\n"),
            false => text,
        });
        std::iter::once(self.hook.clone()).chain(defines).chain(files).collect()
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
        // A hasher is slow to take many short texts, and a small search looks up several programs.
        let values = self.defines.iter().map(|(_, value)| value.as_str());
        let texts = self.files.iter().map(|&(name, _)| name).chain(values);
        let mix = |mixed: u64, byte: u8| mixed.wrapping_mul(33) ^ u64::from(byte);
        state.write_u64(texts.fold(0, |mixed, text| text.bytes().fold(mixed, mix)));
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
