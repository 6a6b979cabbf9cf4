//! Stands for a format that this build leaves out.

use anyhow::{Error, Result, anyhow};

use super::format::Format;
use super::matrix::Bytes;
use super::part::Part;
use super::table::Table;

pub struct Absent {
    pub feature: &'static str,
}

impl Absent {
    pub fn error(&self) -> Error {
        let feature = self.feature;
        anyhow!("this build leaves the format out; build clknn with --features {feature}")
    }
}

impl Format for Absent {
    fn read(&self, _file: Bytes, _part: Part) -> Result<Table> {
        Err(self.error())
    }
}
