//! Attacks the bound of `estimate.cl`, pair by pair, on the device at hand.

use ndarray::Array2;

use super::bounds::HOSTILE;
use super::problem::device;
use crate::compute::{Accelerator, Run};
use crate::compute::{Arg, Grid};
use crate::host::{Measurer, Pair, check_rows};
use crate::kernels::finish_source;
use crate::model::{Metric, Points, Space};

/// Sums the columns in order, as `fused.cl` does, which is the longest chain that any caller has.
const ALL_PAIRS: &str = "
kernel void bound_pairs(global const POINT *rows, global float *bounds, uint count, uint columns) {
    global const POINT *point = rows + get_global_id(0) * columns, *query = rows + get_global_id(1) * columns;
    float sum = 0, point_square = 0, query_square = 0, query_length = 0;
    for (uint at = 0; at < columns; at++) {
#if USES_ORIGIN
        const float p = FROM_ORIGIN(float, point[at], rows[at]), q = FROM_ORIGIN(float, query[at], rows[at]);
        query_length += fabs(q);
#else
        const float p = point[at], q = query[at];
#endif
        sum = ADD_TO_SUM(sum, p, q);
        point_square += p * p;
        query_square += q * q;
    }
    const float estimate = estimate_of(sum, point_square, query_square, columns);
    bounds[get_global_id(1) * count + get_global_id(0)] = length_below(estimate, query_length, columns);
}";

const ROWS: usize = 96;

/// Returns the share of the pairs whose bound is within a hundredth of the truth.
fn audit(accelerator: &Accelerator, metric: Metric, rows: Points<'_>, name: &str) -> f64 {
    let (space, element) = (Space { metric, columns: rows.columns() }, rows.element_type());
    let source = finish_source(accelerator.limits(), metric, [element; 2], false, None);
    let program =
        accelerator.context.program(&source.with_files(&[("audit.cl", ALL_PAIRS)])).unwrap();
    let [sent, bounds] = [ROWS * rows.row_bytes(), ROWS * ROWS * 4]
        .map(|bytes| accelerator.resident(bytes).unwrap());
    accelerator.upload(rows, &sent).unwrap();
    let args =
        [(&*sent).into(), (&*bounds).into(), Arg::U32(ROWS as u32), Arg::U32(space.columns as u32)];
    let launch = |run: &mut Run<'_>| {
        run.queue.launch(
            &program,
            "bound_pairs",
            Grid { groups: [ROWS; 2], group_size: 1 },
            &args,
        )?;
        run.read::<f32>(&bounds, ROWS * ROWS)
    };
    let bounds = accelerator.run(launch).unwrap().0;

    let pairs = (0..ROWS * ROWS).map(|at| Pair { query: at / ROWS, point: at % ROWS, note: at });
    let mut tight = 0;
    Measurer::new(metric, rows, rows).each(&Vec::from_iter(pairs), |pair, distance| {
        let (Pair { query, point, note: at }, length) = (pair, space.placed_length(distance));
        let bound = f64::from(bounds[at]);
        assert!(
            bound <= length,
            "{space:?} in {element:?} on {name}: {query}, {point}: {bound} > {length}"
        );
        tight += usize::from(length - bound <= length.abs() / 100.0);
    });
    tight as f64 / (ROWS * ROWS) as f64
}

#[test]
fn estimates_are_below_the_truth_for_each_pair_of_hostile_rows() {
    let accelerator = Accelerator::new(device(), None).unwrap();
    for metric in
        [Metric::Euclidean, Metric::Cosine, Metric::Dot, Metric::Manhattan, Metric::Chebyshev]
    {
        for (name, value) in HOSTILE {
            for (columns, scale) in [(3, 1.0), (700, 1.0), (20, 1e-22), (20, 1e-41), (20, 1e19)] {
                let wide = Array2::from_shape_fn((ROWS, columns), |(r, c)| value(r, c) * scale);
                let narrow = wide.mapv(|value| value.clamp(-1e38, 1e38) as f32);
                for rows in [Points::from(&wide), Points::from(&narrow)] {
                    if check_rows(rows, metric, "", 0).is_ok() {
                        let tight = audit(&accelerator, metric, rows, name);
                        assert!(
                            tight > 0.8 || name != "plain" || scale != 1.0,
                            "{metric}: {tight}"
                        );
                    }
                }
            }
        }
    }
}
