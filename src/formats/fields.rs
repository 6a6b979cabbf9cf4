//! Points whose coordinates are named fields of binary records.

use anyhow::{Context, Result};

use super::assembly::{Assembly, common_type};
use super::layout::{Scalar, bits_of};
use super::part::Part;
use super::table::Table;
use super::window::Window;

/// How a number is stored.
#[derive(Clone, Copy)]
pub struct Number {
    pub scalar: Scalar,
    pub big_endian: bool,
}

/// Its reader has checked that it lies within its record.
pub struct Field {
    pub name: String,
    /// `None` for text, dates and the like, which are at fault only if they are chosen.
    pub number: Option<Number>,
    /// Bytes before it in its record.
    pub offset: usize,
    /// How many numbers it has in each record.
    pub count: usize,
}

/// Records that lie one after another, and fill `bytes`.
pub struct Records {
    pub bytes: Window,
    pub size: usize,
    pub rows: usize,
}

impl Number {
    pub fn little(scalar: Scalar) -> Self {
        Self { scalar, big_endian: false }
    }
}

impl Field {
    pub fn number(&self) -> Result<Number> {
        self.number.with_context(|| format!("the field {:?} does not hold numbers", self.name))
    }
}

impl Records {
    pub fn bits(&self, row: usize, offset: usize, number: Number) -> u64 {
        bits_of(&self.bytes[row * self.size + offset..][..number.scalar.size()], number.big_endian)
    }
}

/// Puts some fields side by side. There is at least one, and all have equally many records.
pub fn gather(chosen: &[(&Field, &Records)], part: Part) -> Result<Table> {
    let numbers: Vec<_> = chosen.iter().map(|(field, _)| field.number()).collect::<Result<_>>()?;
    let rows = part.rows_of(chosen[0].1.rows as u64);
    let width = chosen.iter().fold(0, |sum: usize, (field, _)| sum.saturating_add(field.count));
    let mut assembly = Assembly::new(common_type(numbers.iter().map(|n| n.scalar)), rows, width)?;
    for row in 0..rows as usize {
        let mut column = 0;
        for (&(field, records), &number) in chosen.iter().zip(&numbers) {
            for nth in 0..field.count {
                let bits = records.bits(row, field.offset + nth * number.scalar.size(), number);
                let value = number.scalar.value(bits);
                let value = value.with_context(|| format!("row {row}, field {:?}", field.name))?;
                assembly.put(row, column, &[value])?;
                column += 1;
            }
        }
    }
    let names = chosen.iter().filter(|_| width == chosen.len()).map(|(own, _)| own.name.clone());
    Ok(Table { names: names.collect(), ..assembly.into_table()? })
}
