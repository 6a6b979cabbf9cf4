//! Decides whether a pass may be used. It first has to find the host's answers among rows that are hard to sum,
//! with only half of the error allowed.

use ndarray::{Array2, Axis};

use super::pass::{Pass, Programs, Work};
use crate::compute::{Run, Source};
use crate::host::{Measurer, Pair};
use crate::kernels::{DeviceRows, KeyOutcome, KeyedRows, encode_clouds};
use crate::model::{
    Clouds, ElementType, Error, ErrorKind, Format, Result, Space, Strategy, if_usable,
};
use crate::plan::{KeyPlan, ShardClouds};
use crate::strategy::finish::contract::ResultSlots;
use crate::strategy::noise::hostile_rows;

/// Rows of this length take every way through a scan that longer ones do.
const MOST_COLUMNS: usize = 520;

/// Whether the scan of this source works on the device. It warns once if it does not.
pub(super) fn passes_probe(
    run: &Run<'_>,
    (pass, rows): (&Pass, &KeyedRows),
    source: &Source,
    programs: Programs<'_>,
) -> Result<bool> {
    let (accelerator, columns) = (run.accelerator, rows.space.columns);
    let columns = columns.min(MOST_COLUMNS + rows.piece() % 8);
    let rows = KeyedRows { space: Space { columns, ..rows.space }, ..*rows };
    let examine = || accelerator.probe(|run| probe(run, pass, rows, programs));
    let verdict = accelerator.record.verdict(Strategy::TensorFused, source, columns, examine);
    Ok(if_usable(verdict)?.is_some())
}

fn probe(run: &mut Run<'_>, pass: &Pass, rows: KeyedRows, programs: Programs<'_>) -> Result<()> {
    // Each slice has several tiles, and the last tile and block are ragged.
    let (count, query_count) = (3 * pass.scan.tile + 7, pass.scan.block + 5);
    let plan = KeyPlan {
        slices: 2,
        kept: 3,
        group_queries: 50,
        position_mask: 2 * pass.scan.tile as u32 - 1,
        ..pass.plan
    };
    let mut pass = *pass;
    pass.plan = plan;
    let points = values_for(&rows, count);
    let queries =
        points.select(Axis(0), &Vec::from_iter((0..query_count).map(|row| row * 37 % count)));

    let [of_points, of_queries] = rows.elements;
    let (sent_points, sent_queries) = (
        run.holding(&as_bytes(&points, of_points))?,
        run.holding(&as_bytes(&queries, of_queries))?,
    );
    let search =
        run.holding(&encode_clouds(&ShardClouds::new(&Clouds::single(count), 0..count), 1))?;
    let (indices, distances) = (&run.resident(4 * query_count)?, &run.resident(8 * query_count)?);
    let work = Work {
        rows,
        points: DeviceRows { buffer: &sent_points, element: of_points, count },
        queries: DeviceRows { buffer: &sent_queries, element: of_queries, count: query_count },
        search: &search,
        results: ResultSlots { indices, distances },
        blocks_at: 0,
        blocks: 0..2,
        own_queries: 0..query_count,
        ks: [1; 2],
        radius: f64::INFINITY,
        is_probe: true,
    };
    let lease = run.lease(pass.scratch_sizes(&rows, count, query_count))?;
    let scratch @ [frame, unsettled, ..] = lease.buffers.each_ref();
    pass.launch(run, programs, &work, scratch)?;

    let mut expected = vec![(f64::INFINITY, 0); query_count];
    let pair = |at: usize| Pair { query: at / count, point: at % count, note: at };
    Measurer::new(rows.space.metric, (&points).into(), (&queries).into()).each(
        &Vec::from_iter((0..count * query_count).map(pair)),
        |pair, distance| {
            if (distance, pair.point) < expected[pair.query] {
                expected[pair.query] = (distance, pair.point);
            }
        },
    );
    let unsettled = run.read::<u32>(unsettled, KeyOutcome::read(run, frame)?.totals.unsettled)?;
    let found = run
        .read::<f64>(distances, query_count)?
        .into_iter()
        .zip(run.read::<u32>(indices, query_count)?);
    let is_right = |(query, (distance, row)): (usize, (f64, u32))| {
        unsettled.contains(&(query as u32)) || (distance, row as usize) == expected[query]
    };
    // In so few dimensions, most of these rows have equals.
    let settles = unsettled.len() < query_count || rows.space.columns < 8;
    if settles && found.enumerate().all(is_right) {
        return Ok(());
    }
    Err(Error::new(ErrorKind::Unsupported, "its probe does not give the host's answers"))
}

/// Rows that both types hold exactly, and none of which is zero.
fn values_for(rows: &KeyedRows, count: usize) -> Array2<f32> {
    let values = hostile_rows(Format::F16, count, rows.space.columns);
    match rows.elements {
        own if own.iter().any(|each| each.bytes() == 1) => {
            values.mapv(|value| (1 + (value.to_bits() >> 13) % 127) as f32)
        }
        own if own.contains(&ElementType::Bf16) => {
            values.mapv(|value| f32::from_bits(value.to_bits() & !0xffff))
        }
        _ => values,
    }
}

fn as_bytes(values: &Array2<f32>, element: ElementType) -> Vec<u8> {
    let mut bytes = vec![0; values.len() * element.bytes()];
    for (to, &value) in bytes.chunks_exact_mut(element.bytes()).zip(values) {
        element.store(value.into(), to);
    }
    bytes
}
