//! The points of one shard, on which its structures are built.

use std::ops::Range;
use std::sync::Arc;

use super::design::Design;
use crate::compute::{Groups, Program, Resident, Run};
use crate::kernels::{DeviceRows, FitFrame};
use crate::model::{ElementType, Result, Scatter};
use crate::plan::ShardClouds;

pub(crate) struct ShardPoints {
    pub design: Arc<Design>,
    /// Their indices.
    pub range: Range<usize>,
    pub clouds: ShardClouds,
    pub buffer: Resident,
    pub frame: Resident,
}

impl ShardPoints {
    pub fn count(&self) -> usize {
        self.range.len()
    }

    /// The type that `buffer` holds.
    pub fn element(&self) -> ElementType {
        self.design.finisher.held_element(self.design.element)
    }

    pub fn device_rows(&self) -> DeviceRows<'_> {
        DeviceRows { buffer: &self.buffer, element: self.element(), count: self.count() }
    }

    /// `program` is any that was built for framing these points.
    pub(super) fn fit_frame(&self, run: &mut Run<'_>, program: &Program) -> Result<()> {
        if let Some(frame) = &self.design.frame {
            return run.write(&self.frame, &frame.to_values());
        }
        let kernel = FitFrame {
            rows: &self.buffer,
            frame: &self.frame,
            count: self.count(),
            stride: Scatter::new(self.count()).stride,
            dimensions: self.design.space.dimensions(),
        };
        run.launch_groups("frame", program, Groups { count: 1, entries: 1 }, &kernel)
    }
}
