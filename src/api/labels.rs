//! Labels that lie on the device. It numbers those of 64 bits, as `cl/exchange.cl` describes, and knows those that
//! come again.

use std::sync::Arc;

use crate::compute::{Accelerator, Buffer, Resident};
use crate::kernels::{CompareWords, NumberLabels, exchange_source};
use crate::model::{Error, Result};
use crate::plan::link;
use crate::search::{Corpus, Selection};

/// With more, a slot's number could be that of a label which no query has.
const MOST_QUERIES: usize = 1 << 29;

/// A shorter search is over before its queries could be sorted by label.
const LEAST_SECONDS: f64 = 5e-4;

/// A search is taken to lose this share of its time while the host lacks its labels. So if they change with each
/// search, fetching them wastes no more.
const LOST_SHARE: f64 = 0.125;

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

/// Gives the host the labels of the points and of so many queries, where that may let a search of so many seconds go
/// through a kept view. The points' are fetched only when they are new.
pub(super) fn recalled(
    accelerator: &Accelerator,
    (corpus, of_points): (&Corpus, &Buffer),
    (of_queries, count): (&Buffer, usize),
    seconds: f64,
) -> Result<Option<(Arc<Selection>, Vec<u32>)>> {
    let (selections, length) = (&corpus.selections, corpus.blueprint.clouds.total_rows());
    if seconds < LEAST_SECONDS {
        return Ok(None);
    }
    if let Some(known) = selections.labels.get()
        && let Some(other) = known.on_device.get()
    {
        let program = accelerator.context.program(&exchange_source())?;
        let (mut words, _) = accelerator.run(|run| {
            let to = &*run.holding(&vec![0_u32; count + 1])?;
            let kernel = CompareWords {
                one: of_points,
                other,
                length: length as u64,
                copied: of_queries,
                to,
                count,
            };
            run.launch_strided("filter", &program, length.max(count), &kernel)?;
            run.read::<u32>(to, count + 1)
        })?;
        if words.pop() == Some(0) {
            return Ok(Some((known, words)));
        }
    }
    // They go to the host and back, and are copied there.
    let need = selections.labels_account.need(3.0 * link::lists_seconds(length));
    if !need.is_some_and(|need| need.is_due_after(LOST_SHARE * seconds)) {
        return Ok(None);
    }
    selections.labels_account.reset();
    let (fetched, _) = accelerator.run(|run| {
        let (words, own) = (run.read::<u32>(of_points, length)?, run.read(of_queries, count)?);
        let copy = run.holding(&words)?;
        // Other streams may find the copy at once, so it is read from before they can.
        run.read::<u32>(&copy, 1)?;
        Ok((Selection::of_labels(words, copy), own))
    })?;
    Ok(selections.labels.replace(fetched.0).map(|new| (new, fetched.1)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::Engine;
    use crate::tests::problem::device;

    #[test]
    fn labels_on_the_device_are_known_again_until_one_changes() {
        let engine = Engine::open(vec![device()], None).unwrap();
        let index = engine.index(&[[0_f32]; 900]).build().unwrap();
        let accelerator = engine.devices.opened().unwrap()[0].accelerator().unwrap();
        let (mut points, queries) = (Vec::from_iter(0..900_u32), [5_u32, 7]);
        let recall = |points: &[u32], seconds| {
            let (sent, _) =
                accelerator.run(|run| Ok([run.holding(points)?, run.holding(&queries)?])).unwrap();
            let (known, own) =
                recalled(accelerator, (&index.corpus, &sent[0]), (&sent[1], 2), seconds)
                    .unwrap()?;
            assert_eq!((&known.words[..], &own[..]), (points, &queries[..]));
            Some(known)
        };
        assert!(recall(&points, 1e-5).is_none());
        let first = recall(&points, 1.0).unwrap();
        assert!(Arc::ptr_eq(&first, &recall(&points, 1.0).unwrap()));
        points[899] = 0;
        assert!(!Arc::ptr_eq(&first, &recall(&points, 1.0).unwrap()));
    }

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
