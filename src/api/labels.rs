//! Numbers labels of 64 bits on the device, as `cl/exchange.cl` describes.

use crate::compute::{Accelerator, Buffer, Resident};
use crate::kernels::{NumberLabels, exchange_source};
use crate::model::{Error, Result};

/// With more, a slot's number could be that of a label which no query has.
const MOST_QUERIES: usize = 1 << 29;

/// Takes the labels of so many points and queries. Without the points', those are the queries' own.
pub(super) fn numbered(
    accelerator: &Accelerator,
    of_points: Option<(&Buffer, usize)>,
    (of_queries, query_count): (&Buffer, usize),
) -> Result<[Resident; 2]> {
    if query_count > MOST_QUERIES {
        let message = format!(
            "{query_count} labels of 64 bits are past the limit of {MOST_QUERIES}; give int32"
        );
        return Err(Error::invalid(message));
    }
    let slot_bits = (2 * query_count).next_power_of_two().ilog2().max(1);
    let program = accelerator.context.program(&exchange_source())?;
    let numbered = accelerator.run(|run| {
        let slots = run.holding(&vec![0_u32; 1 << slot_bits])?;
        let mut number = |(labels, count): (&Buffer, usize), are_queries| {
            let numbers = run.resident(4 * count)?;
            let kernel = NumberLabels {
                labels,
                of_queries,
                slots: &slots,
                numbers: &numbers,
                count,
                slot_bits,
                are_queries,
            };
            run.launch_items("filter", &program, count.max(1), &kernel).map(|()| numbers.clone())
        };
        let queries = number((of_queries, query_count), true)?;
        Ok([of_points.map_or_else(|| Ok(queries.clone()), |own| number(own, false))?, queries])
    });
    Ok(numbered?.0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tests::problem::device;

    #[test]
    fn numbers_are_equal_where_labels_are() {
        let label = |at: i64| {
            [at % 7, -(at % 50), (at % 90) << 32, (1 << 31) + at % 3, i64::MIN][at as usize % 5]
        };
        let [points, queries] =
            [0..900, 300..500].map(|range| Vec::from_iter(range.map(|at| label(at * at / 11))));
        let accelerator = Accelerator::new(device(), None).unwrap();
        let (sent, _) =
            accelerator.run(|run| Ok([run.holding(&points)?, run.holding(&queries)?])).unwrap();
        let numbers = numbered(&accelerator, Some((&sent[0], 900)), (&sent[1], 200)).unwrap();
        let read = |side: usize, count| {
            accelerator.run(|run| run.read::<u32>(&numbers[side], count)).unwrap().0
        };
        let (of_points, of_queries) = (read(0, 900), read(1, 200));
        for (point, query) in (0..900 * 200).map(|at| (at / 200, at % 200)) {
            assert_eq!(of_points[point] == of_queries[query], points[point] == queries[query]);
        }
    }
}
