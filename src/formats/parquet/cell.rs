//! What a value of a Parquet file becomes: a coordinate, or a label.

use anyhow::{Context, Result, bail, ensure};

use crate::formats::label::Label;
use crate::formats::layout::exact_f64;

pub trait Cell: Sized {
    const NULL: Self;

    fn float(value: f64) -> Result<Self>;

    /// `digits` divided by ten to the power of `scale`. An integer has the scale 0.
    fn decimal(digits: i128, scale: i32) -> Result<Self>;

    fn text(bytes: &[u8]) -> Result<Self>;
}

impl Cell for f64 {
    const NULL: Self = f64::NAN;

    fn float(value: f64) -> Result<Self> {
        Ok(value)
    }

    /// It is rounded once, as the same number in text is.
    fn decimal(digits: i128, scale: i32) -> Result<Self> {
        if scale == 0 { exact_f64(digits) } else { Ok(format!("{digits}e-{scale}").parse()?) }
    }

    fn text(_bytes: &[u8]) -> Result<Self> {
        bail!("its values are not stored as numbers")
    }
}

impl Cell for Option<Label> {
    const NULL: Self = None;

    fn float(_value: f64) -> Result<Self> {
        bail!("it holds floats; save it as integers, truth values or text")
    }

    fn decimal(digits: i128, scale: i32) -> Result<Self> {
        ensure!(scale == 0, "it holds fractions; save it as integers, truth values or text");
        Ok(Some(Label::Integer(digits)))
    }

    fn text(bytes: &[u8]) -> Result<Self> {
        let text = str::from_utf8(bytes).context("it holds raw bytes; save it as text")?;
        Ok(Some(Label::of_text(text)))
    }
}

/// A decimal's digits, which are stored in two's complement and at any length.
pub fn big_endian_integer(bytes: &[u8]) -> Result<i128> {
    let sign = if bytes.first().is_some_and(|&first| first >= 0x80) { -1 } else { 0 };
    let shift_in = |digits: i128, &byte: &u8| Some(digits.checked_mul(256)? + i128::from(byte));
    let digits = bytes.iter().try_fold(sign, shift_in);
    digits.context("a decimal has more than 38 digits; save the column as floats")
}
