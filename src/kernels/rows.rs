//! How kernels are told which rows to work on.

use crate::compute::{Buffer, Run};
use crate::model::{ElementType, Result};

/// As in `common.cl`.
pub(crate) const LISTED: u32 = u32::MAX;

/// Rows that are on the device.
#[derive(Clone, Copy)]
pub(crate) struct DeviceRows<'a> {
    pub buffer: &'a Buffer,
    pub element: ElementType,
    pub count: usize,
}

/// The queries that go through a strategy's launches together.
#[derive(Clone, Copy)]
pub(crate) struct Chunk<'a> {
    pub rows: &'a [u32],
    /// The `chunk_rows` argument. It holds `rows`, unless they are consecutive.
    pub list: &'a Buffer,
    /// The `chunk_start` argument.
    pub start: u32,
}

/// A range of the rows that a list on the device has, or that follow a start.
#[derive(Clone, Copy)]
pub(crate) struct Slots<'a> {
    pub list: &'a Buffer,
    pub start: u32,
    pub first: usize,
    pub count: usize,
}

impl<'a> Chunk<'a> {
    pub fn slots(self) -> Slots<'a> {
        Slots { list: self.list, start: self.start, first: 0, count: self.rows.len() }
    }

    /// The rows ascend.
    pub fn new(run: &mut Run<'_>, rows: &'a [u32], list: &'a Buffer) -> Result<Self> {
        if ((rows[rows.len() - 1] - rows[0]) as usize) < rows.len() {
            return Ok(Self { rows, list, start: rows[0] });
        }
        Self::in_any_order(run, rows, list)
    }

    pub fn in_any_order(run: &mut Run<'_>, rows: &'a [u32], list: &'a Buffer) -> Result<Self> {
        run.write(list, rows).map(|()| Self { rows, list, start: LISTED })
    }
}
