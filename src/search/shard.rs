//! A run of consecutive points on the device, with what its strategy has built on them.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::copies::Copies;
use super::packed::Packed;
use super::shortcut::Shortcut;
use super::terms::ShardClouds;
use super::tree::Tree;
use super::{DeviceRows, size};
use crate::accelerator::{Accelerator, Resident, Run};
use crate::clouds::Clouds;
use crate::device::Limits;
use crate::frame::Frame;
use crate::parallel::lock;
use crate::plan::Scatter;
use crate::points::ElementType;
use crate::runtime::{Buffer, Program};
use crate::space::Space;
use crate::strategy::{Bound, Method, Screen};
use crate::{Points, Result};

/// What the shards of a replica have in common.
pub(super) struct Design {
    pub space: Space,
    pub method: Method,
    /// Whether the user chose the method, so that no search passes it over as slow.
    pub is_forced: bool,
    /// The type of the caller's points.
    pub element: ElementType,
    /// Without one, the device fits a frame to each shard.
    pub frame: Option<Frame>,
}

/// The type in which a device holds rows of the caller's type.
pub(super) fn device_element(limits: &Limits, element: ElementType) -> ElementType {
    if limits.fp64 { element } else { ElementType::F32 }
}

impl Design {
    /// The size on the device of a row of the caller's type.
    pub fn row_bytes(&self, limits: &Limits, element: ElementType) -> usize {
        if limits.fp64 { self.space.columns * element.bytes() } else { self.space.dimensions() * 4 }
    }

    pub fn frame_bytes(&self) -> usize {
        if matches!(self.method, Method::Exact) { 0 } else { 8 * (self.space.dimensions() + 1) }
    }

    /// Uploads rows as the kernels want them: as they are, or framed for a device without fp64.
    pub fn upload(
        &self,
        accelerator: &Accelerator,
        (rows, are_queries): (Points<'_>, bool),
        to: &Buffer,
    ) -> Result<()> {
        match self.frame.as_ref().filter(|_| !accelerator.limits().fp64) {
            Some(frame) => {
                accelerator.upload((&frame.apply(rows, self.space, are_queries)?).into(), to)
            }
            None => accelerator.upload(rows, to),
        }
    }
}

pub(super) enum Structure {
    None,
    Packed(Packed),
    Tree(Tree),
}

pub(super) struct Shard {
    pub design: Arc<Design>,
    /// The index of its first point.
    pub offset: usize,
    pub rows: usize,
    pub clouds: ShardClouds,
    pub points: Resident,
    /// The type of `points`.
    pub element: ElementType,
    pub frame: Resident,
    pub structure: Structure,
    /// Packed copies for other screens, made when a search first turns to them.
    other_copies: Mutex<Vec<Arc<Packed>>>,
    pub shortcut: Shortcut,
    /// Which points repeat earlier ones, found when a search first needs to know.
    pub copies: Mutex<Option<Arc<Copies>>>,
}

impl Shard {
    /// Makes room for so many rows and parts of clouds. `points` may already hold the rows.
    pub fn allocate(
        run: &mut Run<'_, '_>,
        design: &Arc<Design>,
        (rows, clouds): (usize, usize),
        points: Option<Resident>,
    ) -> Result<Self> {
        let bytes = rows * design.row_bytes(run.limits(), design.element);
        Ok(Self {
            design: design.clone(),
            offset: 0,
            rows,
            clouds: ShardClouds::default(),
            points: points.map_or_else(|| run.resident(bytes), Ok)?,
            element: device_element(run.limits(), design.element),
            frame: run.resident(design.frame_bytes())?,
            structure: match design.method {
                Method::Exact => Structure::None,
                Method::Screen(screen, bound) => {
                    Structure::Packed(Packed::allocate(run, (screen, bound), (rows, clouds))?)
                }
                Method::Pruned => Structure::Tree(Tree::allocate(run, design.space, rows)?),
            },
            other_copies: Mutex::default(),
            shortcut: Shortcut::default(),
            copies: Mutex::default(),
        })
    }

    pub fn range(&self) -> Range<usize> {
        self.offset..self.offset + self.rows
    }

    pub fn device_rows(&self) -> DeviceRows<'_> {
        DeviceRows { buffer: &self.points, element: self.element, count: self.rows }
    }

    /// Makes it the shard of these rows, and uploads them unless it was given them at the start.
    /// [`build`](Self::build) follows.
    pub fn load(
        &mut self,
        accelerator: &Accelerator,
        (all_points, clouds): (Option<Points<'_>>, &Clouds),
        rows: Range<usize>,
    ) -> Result<()> {
        (self.offset, self.rows) = (rows.start, rows.len());
        self.clouds = ShardClouds::new(clouds, rows.clone());
        self.other_copies = Mutex::default();
        self.shortcut = Shortcut::default();
        self.copies = Mutex::default();
        all_points.map_or(Ok(()), |points| {
            self.design.upload(accelerator, (points.slice_rows(rows), false), &self.points)
        })
    }

    pub fn build(&self, run: &mut Run<'_, '_>) -> Result<()> {
        match &self.structure {
            Structure::None => Ok(()),
            Structure::Packed(packed) => {
                let program = packed.program(run, self.element)?;
                self.fit_frame(run, &program)?;
                packed.fill(run, self)
            }
            Structure::Tree(tree) => {
                let program = Tree::program(run, self, self.element)?;
                self.fit_frame(run, &program)?;
                tree.fill(run, self)
            }
        }
    }

    fn fit_frame(&self, run: &mut Run<'_, '_>, program: &Program) -> Result<()> {
        if let Some(frame) = &self.design.frame {
            return run.write(&self.frame, &frame.to_values());
        }
        let sizes = [self.rows, Scatter::new(self.rows).stride, self.design.space.dimensions()];
        let args =
            [&[(&*self.points).into(), (&*self.frame).into()][..], &sizes.map(size)].concat();
        run.launch_per_query("frame", (program, "fit_frame"), (1, 1), &args)
    }

    /// The copy for another screen. It is an `OutOfMemory` error if the limit has no room for it.
    pub fn other_copy(
        &self,
        run: &mut Run<'_, '_>,
        (screen, bound): (&'static dyn Screen, Bound),
    ) -> Result<Arc<Packed>> {
        let mut other_copies = lock(&self.other_copies);
        let is_wanted = |known: &&Arc<Packed>| known.screen.strategy() == screen.strategy();
        if let Some(known) = other_copies.iter().find(is_wanted) {
            return Ok(known.clone());
        }
        let clouds = (0..self.clouds.count()).filter(|&cloud| self.clouds.size(cloud) > 0).count();
        let packed = Arc::new(Packed::allocate(run, (screen, bound), (self.rows, clouds))?);
        packed.fill(run, self)?;
        other_copies.push(packed.clone());
        Ok(packed)
    }
}
