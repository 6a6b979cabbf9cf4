//! Decides whether a scan kernel may be used. One with special instructions, or that goes by cells, first has to get a
//! known answer right, pair by pair.

use ndarray::Array2;

use super::audit::{Audit, AuditRadius, Pair, failure};
use super::scanner::{Scan, ScanKernel, Scanner};
use crate::compute::{Accelerator, Kernel, Run};
use crate::index::Centres;
use crate::kernels::DistanceScores;
use crate::model::{Arithmetic, Bound, Format, Frame, Packing, Result, Space};
use crate::strategy::noise::hostile_rows;

/// The probe fails if the hardware's sums use more than this share of the error allowed for them.
const MOST_ERROR_SHARE: f64 = 0.5;

/// Gives the screen's kernel for this scan if it can be used, and is `Unsupported` if it cannot.
pub(super) fn admit(
    accelerator: &Accelerator,
    scanner: &dyn Scanner,
    scan: &Scan,
) -> Result<ScanKernel> {
    let kernel = scanner.tuned_kernel(accelerator.limits(), scan);
    // One source can serve rows of any length, and a probe vouches only for the length it saw.
    let columns = scanner.layout(accelerator.limits(), scan.bound.space).columns;
    let examine = || examine(accelerator, scanner, &kernel, scan);
    accelerator.record.verdict(scanner.strategy(), &kernel.source, columns, examine)?;
    Ok(kernel)
}

fn examine(
    accelerator: &Accelerator,
    scanner: &dyn Scanner,
    kernel: &ScanKernel,
    scan: &Scan,
) -> Result<()> {
    let program = accelerator.context.program(&kernel.source)?;
    program.check_fits(DistanceScores::NAME, kernel.group_size)?;
    if scan.by_cells {
        accelerator.run(|run| probe_cells(run, scanner, scan))?;
    }
    if scan.bound.arithmetic == Arithmetic::SharedBits {
        accelerator.run(|run| probe_bits(run, scanner, kernel, scan))?;
    } else if scan.bound.arithmetic.needs_probe() {
        let (share, _) = accelerator.run(|run| probe(run, scanner, kernel, scan))?;
        log::debug!(
            "{} passed its probe, using {share:.4} of the error allowed",
            scanner.strategy()
        );
    }
    Ok(())
}

/// A cell that is skipped is never measured, so no search can notice that it should not have been. These points lie on a
/// line, where the bound of the cells is tight, and each query must find a point at the very end of its radius.
fn probe_cells(run: &mut Run<'_>, scanner: &dyn Scanner, scan: &Scan) -> Result<()> {
    let (dimensions, queries) = (scan.bound.space.dimensions(), 24);
    let bound = Bound { space: Space::euclidean(dimensions), ..scan.bound };
    let count = ((1 << 17) / dimensions).clamp(64, 600);
    let place = |row: usize| (row * 211 % count) as f32 / count as f32;
    let rows = Array2::from_shape_fn((count, dimensions), |(row, column)| {
        place(row) - 0.1 * (column % 7) as f32
    });
    let audit = Audit {
        scanner,
        scan: Scan { bound, ..*scan },
        points: (&rows).into(),
        queries: rows.slice(ndarray::s![..queries, ..]).into(),
        frame: Frame { scale: 1.0, centre: vec![0.0; dimensions] },
    };
    let partners = &Vec::from_iter((0..queries).map(|query| (queries + query * query) % count));
    audit.check(run, AuditRadius::To { partners, slack: Centres::slack_for(dimensions) }).map(drop)
}

/// Enough points to go round a ring of stages, a whole block of queries, and a ragged last tile and block.
fn sizes(kernel: &ScanKernel, columns: usize) -> [usize; 2] {
    let tile = kernel.shape.point_tile;
    [((1 << 18) / columns).clamp(2 * tile, 9 * tile) + 7, kernel.shape.block + 5]
}

/// No bound may be too high, and none lower than the rounding of a bias or a weight explains.
fn probe_bits(
    run: &mut Run<'_>,
    scanner: &dyn Scanner,
    kernel: &ScanKernel,
    scan: &Scan,
) -> Result<()> {
    let space = scan.bound.space;
    let ([count, queries], bytes) =
        (sizes(kernel, space.columns), Format::I8 { unit: 1, query_offset: 0, limit: 127 });
    let rows = hostile_rows(bytes, count.max(queries), space.columns)
        .mapv(|value| (value as i8).cast_unsigned());
    let [points, queries] =
        [count, queries].map(|count| rows.slice(ndarray::s![..count, ..]).into());
    let frame = Frame { scale: 1.0, centre: vec![0.0; space.dimensions()] };
    let audit = Audit { scanner, scan: *scan, points, queries, frame };
    audit.check(run, AuditRadius::Sampled)?;
    let shared_by = |pair: &Pair| -> u32 {
        rows.row(pair.query)
            .iter()
            .zip(rows.row(pair.point))
            .map(|(one, other)| (one & other).count_ones())
            .sum()
    };
    for pair @ Pair { query, point, score, square, .. } in
        &audit.check(run, AuditRadius::Infinite)?
    {
        let (shared, weight) = (shared_by(pair) as f32, 16384.0 / square.sqrt().max(1.0));
        let is_right = match scan.bound.scores_shares() {
            true => (shared * weight..=shared * (weight + 1.1)).contains(score),
            false => *score == shared + (-0.5 * square).ceil(),
        };
        if !is_right {
            return Err(failure(format!(
                "query {query} scores {score} with point {point}, and they share {shared} bits"
            )));
        }
    }
    Ok(())
}

/// Screens values that the format holds exactly, so that any error is the arithmetic's, and returns
/// the largest share of the allowed error that a pair used.
fn probe(
    run: &mut Run<'_>,
    scanner: &dyn Scanner,
    kernel: &ScanKernel,
    scan: &Scan,
) -> Result<f64> {
    // Every metric that uses dot products uses the same kernel.
    let dimensions = scan.bound.space.dimensions();
    let bound = Bound { space: Space::euclidean(dimensions), ..scan.bound };
    let layout = scanner.layout(run.limits(), bound.space);
    let [count, query_count] = sizes(kernel, dimensions);
    let rows = hostile_rows(layout.format, count.max(query_count), dimensions);
    let scale = f64::from(layout.format.gain()).recip();
    let pairs_of = |run: &mut Run<'_>, rows: &Array2<f32>| {
        let [points, queries] =
            [count, query_count].map(|count| rows.slice(ndarray::s![..count, ..]));
        let audit = Audit {
            scanner,
            scan: Scan { bound, ..*scan },
            points: points.into(),
            queries: queries.into(),
            frame: Frame { scale, centre: vec![0.0; dimensions] },
        };
        audit.check(run, AuditRadius::Sampled)?;
        audit.check(run, AuditRadius::Infinite)
    };
    if layout.format.is_integer() {
        // Only shorter rows can hold all of their biases, and a scan may treat those apart.
        let shorter = layout.holds_biases.then(|| rows.mapv(|value| (value / 4.0).trunc()));
        for rows in std::iter::once(&rows).chain(&shorter) {
            pairs_of(run, rows)?.iter().try_for_each(|pair| check_exact(rows, pair))?;
        }
        return Ok(0.0);
    }

    let pairs = pairs_of(run, &rows)?;
    let square = |sum: f64, &value: &f32| sum + f64::from(value).powi(2);
    let lengths = rows.map_axis(ndarray::Axis(1), |row| row.fold(0.0, square).sqrt());
    let [_, error_per_norm, _, error_floor, ..] = Packing::new(layout, bound).constants();
    let mut worst_share = 0_f64;
    for pair in pairs {
        // Undo the margins of `lower_bound` in `bound.cl`, to see the estimate behind it.
        let norms = 1.01 * (lengths[pair.query] + lengths[pair.point]);
        let allowed = f64::from(error_per_norm) * norms * norms + f64::from(error_floor);
        let packed = (pair.lower + norms * 2_f64.powi(-22)) / (1.0 - 2_f64.powi(-18));
        if pair.lower > 0.0 || pair.length.powi(2) > allowed {
            let error = packed * packed + allowed - pair.length.powi(2);
            worst_share = worst_share.max(error.abs() / allowed);
        }
    }
    if worst_share > MOST_ERROR_SHARE {
        return Err(failure(format!("its sums have {worst_share:.2} times the error allowed")));
    }
    Ok(worst_share)
}

/// An integer sum has no excuse for any error.
fn check_exact(rows: &Array2<f32>, pair: &Pair) -> Result<()> {
    let columns = rows.row(pair.query).into_iter().zip(rows.row(pair.point));
    let products = columns.map(|(&x, &y)| x as i64 * y as i64);
    let expected = ((-0.5 * pair.square).ceil() as i64 + products.sum::<i64>()) as f32;
    if pair.score == expected {
        return Ok(());
    }
    let Pair { query, point, score, .. } = pair;
    Err(failure(format!("query {query} scores {score} with point {point}, and should {expected}")))
}
