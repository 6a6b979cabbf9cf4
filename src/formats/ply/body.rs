//! The rows of a PLY file, in any of its three encodings.

use anyhow::{Context, Result, ensure};
use serde_ply::{ElementDef, PlyFormat, PropertyType, ScalarType};

use crate::formats::layout::{Scalar, bits_of};
use crate::formats::text::{check_integer_is_kept, quote};

pub struct Body<'a> {
    format: PlyFormat,
    /// What has not been read yet.
    rest: &'a [u8],
    file_length: usize,
    lines_read: usize,
}

impl<'a> Body<'a> {
    pub fn new(file: &'a [u8], format: PlyFormat, header_bytes: usize, lines_read: usize) -> Self {
        Self { format, rest: &file[header_bytes..], file_length: file.len(), lines_read }
    }

    fn is_text(&self) -> bool {
        self.format == PlyFormat::Ascii
    }

    /// Refuses a count that the rest of the file is too short for, even with empty lists.
    pub fn check_room(&self, element: &ElementDef) -> Result<()> {
        let sizes = element.properties.iter().map(|each| first_scalar(&each.property_type).size());
        // In text each value takes a digit and a separator, but the last may lack its line end.
        let (row_bytes, slack) =
            if self.is_text() { (2 * sizes.len(), 1) } else { (sizes.sum(), 0) };
        let least = (element.count as u128 * row_bytes as u128).saturating_sub(slack);
        ensure!(
            least <= self.rest.len() as u128,
            "the file is cut short: the header promises {} {} rows, which take at least {least} \
             bytes, but {} follow byte {}",
            element.count,
            element.name,
            self.rest.len(),
            self.file_length - self.rest.len()
        );
        Ok(())
    }

    /// In text, the lines are only counted, since writers add colours and the like to them.
    pub fn skip(&mut self, element: &ElementDef) -> Result<()> {
        self.check_room(element)?;
        let count = if element.properties.is_empty() { 0 } else { element.count };
        let mut cells = Vec::new();
        (0..count).try_for_each(|row| match self.is_text() {
            true => self.next_line().map(drop).with_context(|| self.place(element, row)),
            false => self.next_row(element, row, &mut cells),
        })
    }

    /// Fills `cells` with the bytes of each property's value, or of its length if it is a list.
    pub fn next_row(
        &mut self,
        element: &ElementDef,
        row: usize,
        cells: &mut Vec<&'a [u8]>,
    ) -> Result<()> {
        cells.clear();
        let read = if self.is_text() {
            self.next_line().and_then(|line| self.split_line(line, element, cells))
        } else {
            self.take_row(element, cells)
        };
        read.with_context(|| self.place(element, row))
    }

    /// Names the row that was read last.
    pub fn place(&self, element: &ElementDef, row: usize) -> String {
        let line =
            if self.is_text() { format!("line {}, ", self.lines_read) } else { String::new() };
        format!("{line}{} {row} of {}", element.name, element.count)
    }

    /// A value, rounded as its type says.
    pub fn value(&self, cell: &[u8], property_type: &PropertyType) -> Result<f64> {
        let scalar = first_scalar(property_type);
        let value = if self.is_text() {
            let text = String::from_utf8_lossy(cell);
            let number = match scalar {
                Scalar::F32 => text.parse::<f32>().map(f64::from),
                _ => text.parse(),
            };
            let value = number.ok().with_context(|| format!("{} is not a number", quote(&text)))?;
            if scalar != Scalar::F32 && value.is_finite() {
                check_integer_is_kept(&text, value)?;
            }
            value
        } else {
            scalar.value(bits_of(cell, self.format == PlyFormat::BinaryBigEndian))?
        };
        Ok(value)
    }

    pub fn check_is_at_end(self) -> Result<()> {
        // Some programs end even a binary file with a line end.
        let is_end = |byte: &u8| byte.is_ascii_whitespace() || *byte == 0x1a;
        ensure!(
            self.rest.iter().all(is_end) && (self.is_text() || self.rest.len() <= 2),
            "the file is too long: the rows that the header promises end at byte {} of {}",
            self.file_length - self.rest.len(),
            self.file_length
        );
        Ok(())
    }

    fn next_line(&mut self) -> Result<&'a [u8]> {
        loop {
            let line = self.rest.split_inclusive(|&byte| byte == b'\n').next();
            let line = self.take(line.map_or(1, <[u8]>::len))?;
            self.lines_read += 1;
            if !line.trim_ascii().is_empty() {
                return Ok(line);
            }
        }
    }

    fn split_line(
        &self,
        line: &'a [u8],
        element: &ElementDef,
        cells: &mut Vec<&'a [u8]>,
    ) -> Result<()> {
        const TOO_FEW: &str = "the line has fewer values than the header declares";
        let mut words = line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
        for property in &element.properties {
            let cell = words.next().context(TOO_FEW)?;
            cells.push(cell);
            let length = self.list_length(cell, &property.property_type)?;
            ensure!(words.by_ref().take(length).count() == length, TOO_FEW);
        }
        ensure!(words.next().is_none(), "the line has more values than the header declares");
        Ok(())
    }

    fn take_row(&mut self, element: &ElementDef, cells: &mut Vec<&'a [u8]>) -> Result<()> {
        for property in &element.properties {
            let cell = self.take(first_scalar(&property.property_type).size())?;
            cells.push(cell);
            if let PropertyType::List { data_type, .. } = property.property_type {
                let length = self.list_length(cell, &property.property_type)?;
                self.take(length.saturating_mul(scalar(data_type).size()))?;
            }
        }
        Ok(())
    }

    /// The number of values that follow `cell` and belong to its property.
    fn list_length(&self, cell: &[u8], property_type: &PropertyType) -> Result<usize> {
        let PropertyType::List { .. } = property_type else { return Ok(0) };
        let length = self.value(cell, property_type)?;
        ensure!(length >= 0.0 && length.fract() == 0.0, "a list gives its length as {length}");
        Ok(length as usize)
    }

    fn take(&mut self, bytes: usize) -> Result<&'a [u8]> {
        let taken = self.rest.split_off(..bytes);
        taken.with_context(|| format!("the file is cut short at byte {}", self.file_length))
    }
}

/// The type of a property's value, or of a list's length.
fn first_scalar(property_type: &PropertyType) -> Scalar {
    let (PropertyType::Scalar(first) | PropertyType::List { count_type: first, .. }) =
        property_type;
    scalar(*first)
}

fn scalar(declared: ScalarType) -> Scalar {
    match declared {
        ScalarType::I8 => Scalar::I8,
        ScalarType::U8 => Scalar::U8,
        ScalarType::I16 => Scalar::I16,
        ScalarType::U16 => Scalar::U16,
        ScalarType::I32 => Scalar::I32,
        ScalarType::U32 => Scalar::U32,
        ScalarType::F32 => Scalar::F32,
        ScalarType::F64 => Scalar::F64,
    }
}
