//! Attacks the bound of `tensor_fused/rows.cl`, pair by pair, on the device at hand.

use ndarray::Array2;

use super::bounds::HOSTILE;
use super::problem::device;
use crate::compute::{Accelerator, Arg, Grid, Run};
use crate::host::{Measurer, Pair};
use crate::kernels::{FitFew, KeyedRows, encode_clouds};
use crate::model::ElementType::{Bf16, F16, F32, F64};
use crate::model::{Clouds, ElementType, Metric, Space};
use crate::plan::{KeyPlan, ShardClouds};

/// Scores a pair as a scan does, on a card that flushes f16's denormals. A wild pair gets a NaN.
const ALL_PAIRS: &str = "
INLINE float8 flushed(uint4 halves) {
    const float8 values = values_of_half(halves);
    return select(values, (float8)0.0f, fabs(values) < 0x1p-14f);
}

kernel void bound_pairs(global const POINT *rows, global const Search *search, global Frame *frame, global double *bounds,
                        uint columns) {
    const uint point = get_global_id(0), query = get_global_id(1);
    float point_square = 0.0f, query_square = 0.0f, product = 0.0f;
    for (uint unit = 0; unit * 8 < columns; unit++) {
#define HALVES(row, scale, square) to_halves(FRAMED(POINT, PASTE(load_unit_, POINT)(rows + row * columns, unit, columns), \\
                                                    framing_of(frame, frame->scale, unit, columns)), &square)
        const float8 terms = flushed(HALVES(point, point_scale, point_square)) * flushed(HALVES(query, query_scale, query_square));
        product = product + terms.s0 + terms.s1 + terms.s2 + terms.s3 + terms.s4 + terms.s5 + terms.s6 + terms.s7;
    }
    const float score = score_of(product, term_of(search, frame, point, point_square, columns));
    const double bound = length_of_score(score, query_square, frame, columns) / length_scale(frame);
    bounds[query * get_global_size(0) + point] = is_tame(point_square) && is_tame(query_square) ? bound : NAN;
}";

const ROWS: usize = 64;

/// Gives the shares of the pairs whose bound is above the truth, and whose bound is within a hundredth of it.
fn audit(
    accelerator: &Accelerator,
    (metric, element): (Metric, ElementType),
    values: &Array2<f64>,
    kept_share: f32,
) -> [f64; 2] {
    let (columns, mut bytes) = (values.ncols(), vec![0; values.len() * element.bytes()]);
    bytes
        .chunks_exact_mut(element.bytes())
        .zip(values)
        .for_each(|(to, &value)| element.store(value, to));
    let on_host = element
        .rows_from(values.dim(), |to| {
            to.copy_from_slice(&bytes);
            Ok(())
        })
        .unwrap();
    let rows = KeyedRows { space: Space { metric, columns }, elements: [element; 2] };
    let source = rows.finish_source(accelerator.limits()).with_files(&[("audit.cl", ALL_PAIRS)]);
    let launch = |run: &mut Run<'_>| {
        let (program, sent) = (run.program(&source)?, &*run.holding(&bytes)?);
        let search =
            &*run.holding(&encode_clouds(&ShardClouds::new(&Clouds::single(ROWS), 0..ROWS), 1))?;
        let (frame, bounds) =
            (&*run.resident(rows.frame_bytes())?, &*run.resident(ROWS * ROWS * 8)?);
        let shift_count = rows.shift_count();
        let fit = FitFew {
            points: sent,
            queries: sent,
            frame,
            point_count: ROWS,
            query_count: ROWS,
            columns,
            shift_count,
            is_probe: false,
        };
        run.launch("frame", &program, Grid { groups: [1, 1], group_size: KeyPlan::ITEMS }, &fit)?;
        // The frame's ninth word is its error.
        let mut words = run.read::<f32>(frame, 9)?;
        words[8] *= kept_share;
        run.write(frame, &words)?;
        let args =
            [sent.into(), search.into(), frame.into(), bounds.into(), Arg::U32(columns as u32)];
        run.queue.launch(
            &program,
            "bound_pairs",
            Grid { groups: [ROWS; 2], group_size: 1 },
            &args,
        )?;
        run.read::<f64>(bounds, ROWS * ROWS)
    };
    let bounds = accelerator.run(launch).unwrap().0;

    let tame = (0..ROWS * ROWS).filter(|&at| !bounds[at].is_nan());
    let pairs =
        Vec::from_iter(tame.map(|at| Pair { query: at / ROWS, point: at % ROWS, note: at }));
    let mut counts = [0.0; 2];
    Measurer::new(metric, on_host.points(), on_host.points()).each(&pairs, |pair, distance| {
        let (bound, length) = (bounds[pair.note], rows.space.placed_length(distance));
        counts[0] += f64::from(bound > length || length.is_nan());
        counts[1] += f64::from(length - bound <= length.abs() / 100.0);
    });
    counts.map(|count| count / (ROWS * ROWS) as f64)
}

#[test]
fn scores_bound_each_pair_of_hostile_rows() {
    let accelerator = &Accelerator::new(device(), None).unwrap();
    for case in [
        (Metric::Euclidean, F32),
        (Metric::Euclidean, Bf16),
        (Metric::Cosine, F16),
        (Metric::Dot, F64),
    ] {
        for (name, value) in HOSTILE {
            for (columns, scale) in
                [(3, 1.0), (700, 1.0), (20, 1e-5), (20, 1e-22), (20, 1e-41), (20, 1e19)]
            {
                let values = Array2::from_shape_fn((ROWS, columns), |(row, column)| {
                    value(row, column) * scale
                });
                let [wrong, tight] = audit(accelerator, case, &values, 1.0);
                assert_eq!(wrong, 0.0, "{case:?} on {name}, {columns} columns times {scale}");
                assert!(
                    tight > 0.6
                        || name != "plain"
                        || (columns, scale) != (700, 1.0)
                        || case.0 == Metric::Dot,
                    "{case:?}: {tight}"
                );
            }
        }
    }

    // Every value rounds down by almost half a step, so this would catch a tenth less error.
    let values = Array2::from_elem((ROWS, 20), 1.0 + 0.999 / 2048.0);
    assert_eq!(audit(accelerator, (Metric::Dot, F64), &values, 1.0)[0], 0.0);
    assert_eq!(audit(accelerator, (Metric::Dot, F64), &values, 0.9)[0], 1.0);
}
