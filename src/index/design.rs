//! What the shards of an index on one device have in common.

use std::sync::Mutex;

use crate::compute::{Accelerator, Buffer};
use crate::kernels::DeviceRows;
use crate::model::{
    Capacity, ElementType, Finisher, Frame, Limits, Packing, Points, Result, Role, Space, Strategy,
};
use crate::plan::{Experiences, TreePlan};
use crate::system::parallel;

/// Framed rows can be 32 times the size of the caller's, so the host holds only this much of them.
const FRAMED_BYTES: usize = 32 << 20;

/// What a strategy builds on each shard.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Structure {
    None,
    Packed(Packing),
    Tree,
}

pub(crate) struct Design {
    pub space: Space,
    /// The strategy that the index is built for, and what that builds.
    pub strategy: Strategy,
    pub structure: Structure,
    /// Whether the user chose the strategy, so that no search passes it over as slow.
    pub is_forced: bool,
    /// Whether it was built for one known search, which then need not choose again.
    pub has_one_search: bool,
    /// The type of the caller's points.
    pub element: ElementType,
    pub finisher: Finisher,
    /// Without one, the device fits a frame to each shard. The host's finishing needs one.
    pub frame: Option<Frame>,
    /// How the coarse formats have fared on these points. Whether a bound separates them depends on the data.
    pub experiences: Mutex<Experiences>,
}

impl Structure {
    pub fn buffer_sizes(self, limits: &Limits, space: Space, capacity: Capacity) -> Vec<usize> {
        match self {
            Self::None => Vec::new(),
            Self::Packed(packing) => packing.layout.buffer_sizes(capacity).to_vec(),
            Self::Tree => {
                TreePlan::new(limits, space.columns, capacity.rows).buffer_sizes().to_vec()
            }
        }
    }
}

impl Design {
    /// The size on the device of a row of the caller's type.
    pub fn row_bytes(&self, element: ElementType) -> usize {
        self.finisher.row_bytes(self.space, element)
    }

    pub fn frame_bytes(&self) -> usize {
        let is_needless = self.is_forced && self.strategy == Strategy::Exact;
        if is_needless { 0 } else { 8 * (self.space.dimensions() + 1) }
    }

    /// The sizes of a shard's buffers, from that of its points on.
    pub fn buffer_sizes(&self, limits: &Limits, capacity: Capacity) -> Vec<usize> {
        let own = [capacity.rows * self.row_bytes(self.element), self.frame_bytes()];
        [&own[..], &self.structure.buffer_sizes(limits, self.space, capacity)].concat()
    }

    /// Uploads rows as the kernels want them: as they are, or framed if the host finishes.
    pub fn upload<'a>(
        &self,
        accelerator: &Accelerator,
        rows: Points<'_>,
        role: Role,
        buffer: &'a Buffer,
    ) -> Result<DeviceRows<'a>> {
        match self.frame.as_ref().filter(|_| self.finisher == Finisher::Host) {
            Some(frame) => {
                let piece = FRAMED_BYTES / self.row_bytes(self.element);
                parallel::ranges(rows.rows(), piece).try_for_each(|range| {
                    let framed = frame.apply(rows.slice_rows(range.clone()), self.space, role)?;
                    accelerator.upload_at((&framed).into(), buffer, range.start)
                })
            }
            None => accelerator.upload(rows, buffer),
        }?;
        let element = self.finisher.held_element(rows.element_type());
        Ok(DeviceRows { buffer, element, count: rows.rows() })
    }
}
