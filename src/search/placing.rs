//! Builds a replica: chooses its strategy, and places its shards in the memory that there is.

use std::sync::Arc;

use super::probe::{admit, if_usable};
use super::replica::{DeviceReplica, Shards};
use super::shard::{Design, Shard};
use crate::accelerator::Accelerator;
use crate::clouds::Clouds;
use crate::data::Data;
use crate::frame::Frame;
use crate::plan::{Placement, TreePlan};
use crate::space::Space;
use crate::strategy::{Method, Scan};
use crate::{Error, ErrorKind, Report, Result, Strategy, parallel};

/// How often a build that runs out of memory starts again with half as much.
const RETRIES: usize = 8;

/// What to build, and where.
pub(super) struct Placing<'a> {
    pub accelerator: &'a Arc<Accelerator>,
    pub space: Space,
    pub clouds: &'a Arc<Clouds>,
    pub wanted: Strategy,
}

impl Placing<'_> {
    /// It may move `points` to where other replicas can share them.
    pub fn build(&self, points: &mut Data<'_>) -> Result<(DeviceReplica, Report)> {
        let mut allowance = usize::MAX;
        for _ in 0..RETRIES {
            match self.build_within(points, &mut allowance) {
                Err(error) if error.kind() == ErrorKind::OutOfMemory => {
                    log::info!("building again in less memory: {error}");
                    self.accelerator.release_idle();
                }
                built => return built,
            }
        }
        self.build_within(points, &mut allowance)
    }

    fn method(&self) -> Result<Method> {
        let Self { accelerator, space, clouds, wanted } = *self;
        for method in Method::choices(wanted, accelerator.limits(), space, clouds) {
            let Method::Screen(screen, bound) = method else { return Ok(method) };
            let verdict = admit(accelerator, screen, &Scan::plain(bound));
            if wanted != Strategy::Auto {
                return verdict.map(|_| method);
            }
            if if_usable(verdict)?.is_some() {
                return Ok(method);
            }
        }
        let (device, metric, dimensions) = (&accelerator.device, space.metric, space.dimensions());
        let message = format!(
            "the {wanted} strategy does not run on {device} with the {metric} metric and \
             {dimensions} dimensions"
        );
        Err(Error::new(ErrorKind::Unsupported, message))
    }

    /// Takes at most `allowance` bytes, and lowers that to what another try should take.
    fn build_within(
        &self,
        points: &mut Data<'_>,
        allowance: &mut usize,
    ) -> Result<(DeviceReplica, Report)> {
        let Self { accelerator, space, clouds, wanted } = *self;
        let (limits, rows, method) = (accelerator.limits(), points.rows(), self.method()?);
        let design = Arc::new(Design {
            space,
            method,
            is_forced: wanted != Strategy::Auto,
            element: points.element(),
            frame: match limits.fp64 {
                true => None,
                false => Some(Frame::fit(points.move_to_host()?.points(), space)),
            },
        });
        let capacity = |rows: usize| (rows, clouds.most_touched_by(rows));
        let buffer_sizes = |rows: usize| {
            let own = [rows * design.row_bytes(limits, design.element), design.frame_bytes()];
            [&own[..], &method.buffer_sizes(limits, space, capacity(rows))].concat()
        };
        let most_rows = match method {
            Method::Pruned if accelerator.memory.is_strict => {
                accelerator.memory.budget(limits, 1).work_bytes / TreePlan::SORT_BYTES
            }
            _ => usize::MAX,
        };
        let free = accelerator.free_bytes().min(*allowance);
        let plan = |free: usize| {
            Placement::plan(limits, (rows, space.dimensions()), (free, most_rows), buffer_sizes)
        };

        // Points that are on the device already stay where they are, if they make one shard.
        let shared = match points {
            Data::Device(own)
                if plan(free + buffer_sizes(rows)[0])? == Placement::Resident(rows) =>
            {
                Some(own.buffer.clone())
            }
            _ => None,
        };
        let (placement, host_points) = match shared {
            Some(_) => (Placement::Resident(rows), None),
            None => (plan(free)?, Some(points.move_to_host()?.points())),
        };
        let (shard_rows, count) = match placement {
            Placement::Resident(shard_rows) => (shard_rows, rows.div_ceil(shard_rows)),
            Placement::Streamed(shard_rows) => (shard_rows, 2),
        };
        let bytes = |rows: usize| buffer_sizes(rows).iter().sum::<usize>();
        *allowance = (count * bytes(shard_rows) / 2).max(2 * bytes(1));
        let (strategy, device) = (method.strategy(), &accelerator.device);
        log::info!("{rows} points on {device}: {strategy} strategy, {placement:?}");

        let (shards, report) = accelerator.run_quietly(|run| {
            let mut shards = Vec::new();
            for range in parallel::ranges(rows, shard_rows).cycle().take(count) {
                let mut shard =
                    Shard::allocate(run, &design, capacity(shard_rows), shared.clone())?;
                // Drivers allocate at first use, so slots for streaming are filled once as well.
                shard.load(accelerator, (host_points, clouds), range)?;
                shard.build(run)?;
                shards.push(shard);
            }
            Ok(shards)
        })?;
        let shards = match placement {
            Placement::Resident(_) => Shards::Resident(shards),
            Placement::Streamed(_) => {
                Shards::Streamed { source: points.share()?, shard_rows, slots: shards.into() }
            }
        };
        let originals = if limits.fp64 { None } else { Some(points.share()?) };
        let (accelerator, clouds) = (accelerator.clone(), clouds.clone());
        Ok((DeviceReplica { accelerator, design, clouds, shards, originals }, report))
    }
}
