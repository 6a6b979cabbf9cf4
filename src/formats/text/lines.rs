//! From a file's bytes to lines of text.

use std::borrow::Cow;

use anyhow::{Context, Result, bail, ensure};

use crate::formats::memory::check_memory;

const MOST_LINE_BYTES: usize = 32 << 20;
/// A line of short cells takes so many times its size, once it is split and its like are sampled.
const GROWTH_OF_A_LINE: u64 = 64;
/// A byte that is not UTF-8 becomes three.
const GROWTH_OF_DECODING: u64 = 3;

pub fn decode(file: &[u8]) -> Result<Cow<'_, str>> {
    if str::from_utf8(file).is_err() || !file.contains(&b'\n') {
        check_memory(GROWTH_OF_DECODING * file.len() as u64).context("cannot decode the text")?;
    }
    let (mut text, ..) = encoding_rs::UTF_8.decode(file);
    ensure!(
        !text.contains('\0'),
        "the file is binary, or UTF-16 with no byte-order mark; text must be UTF-8, and a binary \
         file needs its extension"
    );
    if !text.contains('\n') && text.contains('\r') {
        // The CSV parser ends a comment only at a line feed.
        text = text.replace('\r', "\n").into();
    }
    check_line_lengths(text.as_bytes())?;
    let longest = text.split('\n').map(str::len).max().unwrap_or(0);
    check_memory(GROWTH_OF_A_LINE * longest as u64).context("cannot split the longest line")?;
    Ok(text)
}

fn check_line_lengths(text: &[u8]) -> Result<()> {
    let mut start = 0;
    while let Some(window) = text.get(start..=start + MOST_LINE_BYTES) {
        let Some(end) = window.iter().rposition(|byte| matches!(byte, b'\n' | b'\r')) else {
            bail!(
                "line {} is longer than the limit of {} MiB; put each point on its own line, or \
                 save the points as .npy",
                text[..start].iter().filter(|&&byte| byte == b'\n').count() + 1,
                MOST_LINE_BYTES >> 20
            );
        };
        start += end + 1;
    }
    Ok(())
}
