//! Decides whether a scan kernel may be used. One with special instructions first has to get a
//! known answer right, pair by pair.

use ndarray::Array2;

use super::nominate::{Candidates, Scratch, Screening};
use super::shard::{DeviceFrame, Shard, device_element};
use super::{DeviceRows, Job, Slots};
use crate::accelerator::{Accelerator, Run};
use crate::frame::Frame;
use crate::parallel::lock;
use crate::plan::{Batch, Work};
use crate::runtime::refuse_after_fork;
use crate::strategy::{Format, ScanKernel, Screen};
use crate::{Error, ErrorKind, Metric, Points, Result};

/// The probe fails if the hardware's sums use more than this share of the error allowed for them.
const MOST_ERROR_SHARE: f64 = 0.5;

/// Products that the host spends on checking a probe.
const CHECKED_PRODUCTS: usize = 1 << 22;

/// Succeeds if the screen's kernel for this shape can be used, and is `Unsupported` if it cannot.
pub(crate) fn admit(
    accelerator: &Accelerator,
    screen: &'static dyn Screen,
    dimensions: usize,
    queries: usize,
) -> Result<()> {
    refuse_after_fork()?;
    let kernel = screen.kernel(accelerator.limits(), dimensions, queries);
    if let Some(verdict) = lock(&accelerator.verdicts).get(&kernel.source) {
        return verdict.clone();
    }
    let verdict = match examine(accelerator, screen, &kernel, dimensions) {
        // That says nothing about the kernel.
        Err(error) if error.kind() == ErrorKind::OutOfMemory => return Err(error),
        verdict => verdict.map_err(|error| {
            let (strategy, device) = (screen.strategy(), &accelerator.device);
            let message = format!("the {strategy} strategy does not work on {device}: {error}");
            log::warn!("{message}");
            Error::new(ErrorKind::Unsupported, message)
        }),
    };
    lock(&accelerator.verdicts).insert(kernel.source, verdict.clone());
    verdict
}

fn examine(
    accelerator: &Accelerator,
    screen: &'static dyn Screen,
    kernel: &ScanKernel,
    dimensions: usize,
) -> Result<()> {
    let program = accelerator.context.program(&kernel.source)?;
    if screen.arithmetic().needs_probe() {
        let share = accelerator.run_quietly(|run| probe(run, screen, kernel, dimensions))?;
        log::debug!(
            "{} passed its probe, using {share:.4} of the error allowed",
            screen.strategy()
        );
    } else if let limit = program.group_limit("distance_scores")?
        && limit < kernel.group_size
    {
        return Err(failure(format!(
            "it needs work-groups of {}, and gets {limit}",
            kernel.group_size
        )));
    }
    Ok(())
}

fn failure(message: String) -> Error {
    Error::new(ErrorKind::Unsupported, message)
}

/// Screens values that the format holds exactly, so that any error is the arithmetic's, and returns
/// the largest share of the allowed error that a pair used.
pub(super) fn probe(
    run: &mut Run<'_, '_>,
    screen: &'static dyn Screen,
    kernel: &ScanKernel,
    dimensions: usize,
) -> Result<f64> {
    let layout = screen.layout(run.limits(), dimensions);
    // Enough tiles to go round a ring of stages, and a ragged last tile and block.
    let rows = ((1 << 18) / dimensions).clamp(2 * layout.tile, 9 * layout.tile) + 7;
    let points = hostile_rows(layout.format, rows, dimensions);
    let queries = points.slice(ndarray::s![..kernel.shape.block.min(192) + 5, ..]);
    let frame =
        Frame { scale: f64::from(layout.format.gain()).recip(), centre: vec![0.0; dimensions] };
    let audit = Audit { screen, kernel, points: (&points).into(), queries: queries.into(), frame };
    audit.check(run, true)?;

    let [_, error_per_norm, _, error_floor, ..] = screen.arithmetic().constants(layout.columns);
    let mut worst_share = 0_f64;
    for pair in audit.check(run, false)? {
        // Undo the margins of `lower_bound` in `bound.cl`, to see the estimate behind it.
        let norms = 1.01 * pair.norms;
        let allowed = f64::from(error_per_norm) * norms * norms + f64::from(error_floor);
        let packed = (pair.lower + norms * 2_f64.powi(-22)) / (1.0 - 2_f64.powi(-18));
        if pair.lower > 0.0 || pair.distance.powi(2) > allowed {
            let error = packed * packed + allowed - pair.distance.powi(2);
            // The floor is there for an error that integer sums do make.
            worst_share = worst_share.max((error.abs() - f64::from(error_floor)) / allowed);
        }
    }
    if worst_share > MOST_ERROR_SHARE {
        return Err(failure(format!("its sums have {worst_share:.2} times the error allowed")));
    }
    Ok(worst_share)
}

/// Rows that are hard to sum: of one sign, with full mantissas, and some with one value that dwarfs
/// the rest, so that a truncating adder drops the most that it can.
fn hostile_rows(format: Format, rows: usize, dimensions: usize) -> Array2<f32> {
    Array2::from_shape_fn((rows, dimensions), |(row, column)| {
        let mixed = ((row * dimensions + column + 1) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let noise = (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 40;
        let sign = if row % 4 == 0 && noise & 1 == 1 { -1.0 } else { 1.0 };
        if format == Format::I8 {
            return sign * if row % 4 == 1 { 127 - noise % 3 } else { noise % 128 } as f32;
        }
        let mantissa = (1024 + noise / 2 % 1024) as f32 / 1024.0;
        let exponent = match row % 4 {
            2 | 3 if column == 0 => 12,
            2 => -((row / 4 % 4) as i32),
            3 => (noise >> 12) as i32 % 8 - 4,
            _ => 5,
        };
        sign * mantissa * 2_f32.powi(exponent)
    })
}

/// A pair that a screen nominated, with lengths in packed units.
pub(super) struct Pair {
    pub lower: f64,
    pub distance: f64,
    /// The sum of the two rows' distances from the centre.
    pub norms: f64,
}

/// Holds a screen to its two promises: no lower bound exceeds the true distance, and no point
/// within a query's radius is missing.
pub(super) struct Audit<'a> {
    pub screen: &'static dyn Screen,
    pub kernel: &'a ScanKernel,
    pub points: Points<'a>,
    pub queries: Points<'a>,
    pub frame: Frame,
}

impl Audit<'_> {
    /// Screens with a sampled radius or an infinite one, and returns the pairs that were checked.
    pub fn check(&self, run: &mut Run<'_, '_>, sampled: bool) -> Result<Vec<Pair>> {
        let (shard, lists) = self.nominate(run, sampled)?;
        let gain = f64::from(self.screen.layout(run.limits(), shard.dimensions).format.gain());
        let scale = self.frame.scale * gain;
        let distance = |a: &[f64], b: &[f64]| {
            a.iter().zip(b).map(|(a, b)| ((a - b) * scale).powi(2)).sum::<f64>().sqrt()
        };

        // Each query checks every so-manieth position, from a start of its own.
        let step = (shard.rows * lists.len() * shard.dimensions / CHECKED_PRODUCTS) | 1;
        let (mut query, mut point) = (vec![0.0; shard.dimensions], vec![0.0; shard.dimensions]);
        let mut pairs = Vec::new();
        for (row, candidates) in lists.into_iter().enumerate() {
            let Some(Candidates { list, radius }) = candidates else {
                if sampled {
                    continue;
                }
                return Err(failure(format!("query {row} lost its candidates")));
            };
            let mut lowers = vec![None; shard.rows];
            for (lower, position) in list {
                match lowers.get_mut(position as usize) {
                    Some(slot @ None) => *slot = Some(f64::from(lower)),
                    _ => {
                        return Err(failure(format!(
                            "query {row} has a stray candidate at {position}"
                        )));
                    }
                }
            }
            self.queries.widen_row(row, &mut query);
            let query_norm = distance(&query, &self.frame.centre);
            for position in (row % step..shard.rows).step_by(step) {
                self.points.widen_row(shard.scatter.row(position), &mut point);
                let (distance, norm) =
                    (distance(&query, &point), distance(&point, &self.frame.centre));
                match lowers[position] {
                    Some(lower) if lower <= distance => {
                        pairs.push(Pair { lower, distance, norms: query_norm + norm });
                    }
                    None if distance > f64::from(radius) => {}
                    lower => {
                        return Err(failure(format!(
                            "query {row}, with radius {radius}, has the lower bound {lower:?} for a \
                             point at {distance}"
                        )));
                    }
                }
            }
        }
        Ok(pairs)
    }

    fn nominate(
        &self,
        run: &mut Run<'_, '_>,
        sampled: bool,
    ) -> Result<(Shard, Vec<Option<Candidates>>)> {
        let Self { screen, kernel, points, queries, .. } = *self;
        let frame = DeviceFrame::new(run, self.frame.clone())?;
        let mut shard = Shard::allocate(run, points, points.rows(), frame.clone(), Some(screen))?;
        shard.upload(run.accelerator, points, 0)?;
        shard.pack(run)?;
        let Some(packed) = &shard.packed else { unreachable!("the shard was given a screen") };

        let (count, element) = (queries.rows(), device_element(run.accelerator, queries));
        let buffer = &run.buffer(count * queries.columns() * element.bytes)?;
        frame.upload(run.accelerator, queries, buffer)?;
        let job = Job {
            shard: &shard,
            queries: DeviceRows { buffer, element, count },
            k: 1,
            metric: Metric::Euclidean,
        };
        let work =
            Work { points: shard.rows, queries: count, columns: packed.layout.columns, k: 1 };
        let batch = Batch::for_audit(&kernel.shape, &work, sampled);
        let screening = Screening { packed, kernel, batch: &batch, copies: None };

        // Outside the pools, so that a small memory limit does not rule a strategy out.
        let buffers = screening
            .scratch_sizes()
            .iter()
            .map(|&bytes| run.buffer(bytes))
            .collect::<Result<Vec<_>>>()?;
        let Ok(buffers) = buffers.try_into() else {
            unreachable!("there is a buffer for each size")
        };
        let scratch = Scratch::new(&buffers);
        let rows: Vec<u32> = (0..count as u32).collect();
        screening.nominate(run, &job, Slots::new(run, &rows, scratch.query_rows)?, &scratch)?;
        let lists = screening.read_candidates(run, count, &scratch)?;
        Ok((shard, lists))
    }
}
