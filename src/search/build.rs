//! Builds an index on each device: chooses its strategy, and fits its shards to the memory there.

use std::sync::Arc;

use crate::compute::{Accelerator, OpenDevice};
use crate::host::HostShard;
use crate::index::{
    Design, DeviceReplica, HostReplica, Replica, Replicas, Rows, Shard, Shards, Structure,
    has_room_on_host,
};
use crate::model::{
    Capacity, Clouds, ElementType, Error, ErrorKind, Finisher, Frame, Report, Result, Space,
    Strategy, if_usable,
};
use crate::plan::{Load, Residence, Room, TreePlan};
use crate::strategy::{Choice, Estimating, named, to_build_for};
use crate::system::parallel;

/// How often a build that runs out of memory starts again with half as much.
const RETRIES: usize = 8;

/// What is to be built.
#[derive(Clone)]
pub(crate) struct Blueprint {
    pub strategy: Strategy,
    pub clouds: Arc<Clouds>,
    /// Whether it will have many searches, or else one.
    pub is_kept: bool,
    /// As in a [`Search`](crate::model::Search).
    pub box_lengths: Vec<f64>,
}

impl Blueprint {
    /// What a kept index is built for.
    pub(super) fn expected_load(&self, space: Space, element: ElementType) -> Load {
        Load { wraps: !self.box_lengths.is_empty(), ..Load::expected(space, element, &self.clouds) }
    }
}

struct Building<'a> {
    accelerator: &'a Arc<Accelerator>,
    space: Space,
    blueprint: &'a Blueprint,
}

/// Builds for searches like `load`, of points that have been prepared. Kernel times go to `report`.
pub(super) fn build_replicas(
    devices: &[OpenDevice],
    mut points: Rows<'_>,
    (blueprint, load): (&Blueprint, Load),
    report: &mut Report,
) -> Result<Replicas> {
    let (space, clouds) = (load.space, &blueprint.clouds);
    let build = |device: &OpenDevice| match device {
        OpenDevice::Accelerator(accelerator) => {
            let building = Building { accelerator, space, blueprint };
            building.build(&mut points, load, report).map(Replica::Device)
        }
        OpenDevice::Host => {
            let source = points.share()?;
            let mut shard = HostShard::new(space, clouds, 0..points.rows(), has_room_on_host);
            if blueprint.strategy != Strategy::Auto {
                shard = shard.force(blueprint.strategy, source.points())?;
            }
            Ok(Replica::Host(HostReplica { source, shard }.into()))
        }
    };
    Ok(Replicas { clouds: clouds.clone(), list: devices.iter().map(build).collect::<Result<_>>()? })
}

impl Building<'_> {
    /// Builds for the first strategy that works. It may move `points` to where other replicas can
    /// share them.
    fn build(
        &self,
        points: &mut Rows<'_>,
        load: Load,
        report: &mut Report,
    ) -> Result<DeviceReplica> {
        let Self { accelerator, space, blueprint: &Blueprint { strategy: wanted, is_kept, .. } } =
            *self;
        let estimating = Estimating::ordinary(accelerator.limits(), accelerator.budget(), load);
        let mut failed = Vec::new();
        while let Some(choice) = match wanted {
            Strategy::Auto => accelerator
                .record
                .plan((load, estimating.budget, is_kept, failed.clone()), || {
                    Ok(to_build_for(&estimating, is_kept, &failed))
                })?,
            forced => named(accelerator.limits(), space, forced),
        } {
            failed.push(choice.method.strategy());
            if accelerator.record.is_first(choice.method.strategy(), space) {
                accelerator.build_ahead(&choice.method.likely_sources(accelerator.limits(), &load));
            }
            let built =
                self.build_with_retries(choice, points, report).map_err(|error| {
                    match error.blame() {
                        Some(_) => accelerator.record.complain(choice.method.strategy(), &error),
                        None => error,
                    }
                });
            if wanted != Strategy::Auto {
                return built;
            }
            if let Some(replica) = if_usable(built)? {
                return Ok(replica);
            }
        }
        let (device, metric, dimensions) = (&accelerator.device, space.metric, space.dimensions());
        let message = format!(
            "the {wanted} strategy does not run on {device} with the {metric} metric and \
             {dimensions} dimensions"
        );
        Err(Error::new(ErrorKind::Unsupported, message))
    }

    fn build_with_retries(
        &self,
        choice: Choice,
        points: &mut Rows<'_>,
        report: &mut Report,
    ) -> Result<DeviceReplica> {
        let mut allowance = usize::MAX;
        for _ in 0..RETRIES {
            match self.build_within(choice, points, &mut allowance, report) {
                Err(error) if error.kind() == ErrorKind::OutOfMemory => {
                    log::info!("building again in less memory: {error}");
                    self.accelerator.release_idle();
                }
                built => return built,
            }
        }
        self.build_within(choice, points, &mut allowance, report)
    }

    fn design(&self, choice: Choice, points: &mut Rows<'_>) -> Result<Design> {
        choice.admit(self.accelerator, self.space)?;
        let Choice { method, structure } = choice;
        let finisher = Finisher::of(self.accelerator.limits());
        Ok(Design {
            space: self.space,
            strategy: method.strategy(),
            structure,
            is_forced: self.blueprint.strategy != Strategy::Auto,
            has_one_search: !self.blueprint.is_kept,
            element: points.element(),
            finisher,
            experiences: Default::default(),
            frame: match finisher {
                Finisher::Device => None,
                Finisher::Host => Some(Frame::fit(points.move_to_host()?.points(), self.space)),
            },
        })
    }

    /// Takes at most `allowance` bytes, and lowers that to what another try should take.
    fn build_within(
        &self,
        choice: Choice,
        points: &mut Rows<'_>,
        allowance: &mut usize,
        report: &mut Report,
    ) -> Result<DeviceReplica> {
        let Self { accelerator, space, blueprint: Blueprint { clouds, .. } } = *self;
        let (limits, rows, design) =
            (accelerator.limits(), points.rows(), Arc::new(self.design(choice, points)?));
        let capacity = |rows: usize| Capacity { rows, clouds: clouds.most_touched_by(rows) };
        let buffer_sizes = |rows: usize| design.buffer_sizes(limits, capacity(rows));
        let shard_rows = match design.structure {
            Structure::Tree if accelerator.memory.is_strict => {
                accelerator.budget().work_bytes / TreePlan::SORT_BYTES
            }
            _ => usize::MAX,
        };
        let free = accelerator.free_bytes(buffer_sizes(rows).iter().sum()).min(*allowance);
        let plan = |free_bytes: usize| {
            let room = Room { free_bytes, shard_rows };
            Residence::plan(limits, rows, space.dimensions(), room, buffer_sizes)
        };

        // Points that are on the device already stay where they are, if they make one shard.
        let shared = match points {
            Rows::Device(own)
                if plan(free + buffer_sizes(rows)[0])? == Residence::Resident(rows) =>
            {
                Some(own.buffer.clone())
            }
            _ => None,
        };
        let (residence, host_points) = match shared {
            Some(_) => (Residence::Resident(rows), None),
            None if accelerator.is_on_callers_stream() && matches!(points, Rows::Device(_)) => {
                return Err(Error::out_of_memory("the points do not fit the card as one shard"));
            }
            None => (plan(free)?, Some(points.move_to_host()?.points())),
        };
        let (shard_rows, count) = match residence {
            Residence::Resident(shard_rows) => (shard_rows, rows.div_ceil(shard_rows)),
            Residence::Streamed(shard_rows) => (shard_rows, 2),
        };
        let bytes = |rows: usize| buffer_sizes(rows).iter().sum::<usize>();
        *allowance = (count * bytes(shard_rows) / 2).max(2 * bytes(1));
        let (strategy, device) = (design.strategy, &accelerator.device);
        log::info!("{rows} points on {device}: {strategy} strategy, {residence:?}");

        let (shards, built) = accelerator.run_within(accelerator.budget(), true, |run| {
            let mut shards = Vec::new();
            for range in parallel::ranges(rows, shard_rows).cycle().take(count) {
                let mut shard =
                    Shard::allocate(run, &design, capacity(shard_rows), shared.clone())?;
                // Drivers allocate at first use, so slots for streaming are filled once as well.
                shard.load(accelerator, host_points, clouds, range)?;
                shard.build(run)?;
                shards.push(shard);
            }
            Ok(shards)
        })?;
        report.add_times(&built);
        let shards = match residence {
            Residence::Resident(_) => Shards::Resident(shards),
            Residence::Streamed(_) => {
                Shards::Streamed { source: points.share()?, shard_rows, slots: shards.into() }
            }
        };
        let originals = (design.finisher == Finisher::Host).then(|| points.share()).transpose()?;
        let (accelerator, clouds) = (accelerator.clone(), clouds.clone());
        Ok(DeviceReplica { accelerator, design, clouds, shards, originals })
    }
}
