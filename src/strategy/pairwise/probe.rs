//! Decides whether a matrix instruction may measure. No vendor says in what order it adds, so it
//! first has to give the host's bits for every pair of some rows.

use crate::compute::{Grid, Run, Source};
use crate::host::{Measurer, Pair};
use crate::kernels::{MeasureTiles, encode_clouds};
use crate::model::{Clouds, ElementType, Error, ErrorKind, Metric, Result, Strategy, if_usable};
use crate::plan::{ShardClouds, Tile};
use crate::strategy::noise::noise_at;

/// Every size of tile then has whole and ragged tiles, and whole and ragged steps.
const ROWS: usize = 69;
const COLUMNS: usize = 261;

/// Whether the kernels of this source work on the device. It warns once if they do not.
pub(super) fn passes_probe(
    run: &Run<'_>,
    source: &Source,
    metric: Metric,
    elements: [ElementType; 2],
) -> Result<bool> {
    let accelerator = run.accelerator;
    let examine = || accelerator.probe(|run| probe(run, source, metric, elements));
    let verdict = accelerator.record.verdict(Strategy::Pairwise, source, COLUMNS, examine);
    Ok(if_usable(verdict)?.is_some())
}

fn probe(
    run: &mut Run<'_>,
    source: &Source,
    metric: Metric,
    [of_points, of_queries]: [ElementType; 2],
) -> Result<()> {
    let bytes = [hostile_bytes(of_points, metric, 0), hostile_bytes(of_queries, metric, 1)];
    let on_host = |element: ElementType, bytes: &[u8]| {
        element.rows_from((ROWS, COLUMNS), |to| {
            to.copy_from_slice(bytes);
            Ok(())
        })
    };
    let rows = [on_host(of_points, &bytes[0])?, on_host(of_queries, &bytes[1])?];
    let [points, queries] = [rows[0].points(), rows[1].points()];
    let words = encode_clouds(&ShardClouds::new(&Clouds::single(ROWS), 0..ROWS), 1);
    let (program, search) = (run.program(source)?, &run.holding(&words)?);
    let (sent_points, sent_queries) = (&run.holding(&bytes[0])?, &run.holding(&bytes[1])?);

    let pair = |at: usize| Pair { query: at / ROWS, point: at % ROWS, note: at };
    let mut expected = vec![0; ROWS * ROWS];
    Measurer::new(metric, points, queries).each(
        &Vec::from_iter((0..ROWS * ROWS).map(pair)),
        |pair, distance| {
            expected[pair.note] = distance.to_bits();
        },
    );
    let measured = &run.resident(ROWS * ROWS * 8)?;
    for tile in Tile::for_matrices() {
        run.write(measured, &vec![f64::NAN; ROWS * ROWS])?;
        let kernel = MeasureTiles {
            points: sent_points,
            queries: sent_queries,
            search,
            measured,
            // Any buffer stands in for one that is not written.
            indices: search,
            distances: search,
            blocks_at: 0,
            first_block: 0,
            first_query: 0,
            query_count: ROWS,
            pitch: ROWS,
            columns: COLUMNS,
            tile_queries: tile.queries,
            tile_points: tile.points,
            is_graph: false,
            ranked: 0,
        };
        let groups = [ROWS.div_ceil(tile.queries), ROWS.div_ceil(tile.points)];
        let grid = Grid { groups, group_size: tile.summing.group_size(run.limits()) };
        kernel.launch(run, &program, grid, tile.size)?;
        if run.read::<u64>(measured, ROWS * ROWS)? != expected {
            let message = "its matrix instruction does not give the bits of sums in order";
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
    }
    Ok(())
}

/// Rows of mixed signs and sizes with full mantissas, whose sums change with any other order or
/// rounding. Where the metric allows it, some have products that underflow.
fn hostile_bytes(element: ElementType, metric: Metric, seed: u64) -> Vec<u8> {
    let mut bytes = vec![0; ROWS * COLUMNS * element.bytes()];
    for (at, to) in bytes.chunks_exact_mut(element.bytes()).enumerate() {
        let noise = noise_at(2 * at as u64 + seed + 1);
        let value = (noise as i64) as f64 * 2_f64.powi((noise >> 8) as i32 % 12 - 63);
        let is_tiny = metric == Metric::Dot && at / COLUMNS % 8 == 7;
        let scaled = |tiny: f64| if is_tiny { value * tiny } else { value };
        match element {
            ElementType::F64 => element.store(scaled(1e-160), to),
            ElementType::F32 => element.store(scaled(1e-40), to),
            ElementType::F16 | ElementType::Bf16 => element.store(value, to),
            ElementType::U8 | ElementType::I8 => to[0] = (noise >> 56) as u8,
        }
    }
    bytes
}
