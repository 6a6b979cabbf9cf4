//! Brings the caller's filters to a search, on the card where that can be.

use super::request::{Labelled, Request, borrowed};
use crate::api::labels::numbered;
use crate::api::options::{GivenLabels, Options, check_length};
use crate::compute::{Accelerator, Buffer, Resident};
use crate::kernels::{PackMask, exchange_source};
use crate::model::{LabelRule, Result};

/// Sets the filters of a request for so many queries. They are read to the host if that `has_a_hand`
/// in the search. Otherwise what this returns must outlive the search.
pub(super) fn set_filters(
    options: &mut Options<'_>,
    accelerator: &Accelerator,
    (request, query_count): (&Request<'_>, usize),
    has_a_hand: bool,
) -> Result<Vec<Resident>> {
    let (count, mut held) = (options.index.rows(), Vec::new());
    if let Some(labels @ Labelled { points, queries, wants_same, .. }) = &request.labels {
        check_length(points.1, "point labels", count, "points")?;
        check_length(queries.1, "query labels", query_count, "queries")?;
        let sides @ [points, queries] = &narrow(accelerator, labels)?;
        if has_a_hand {
            let (points, queries) = (
                read(accelerator, points, count)?.into(),
                read(accelerator, queries, query_count)?.into(),
            );
            let given =
                if *wants_same { &mut options.same_label } else { &mut options.other_labels };
            *given = Some(GivenLabels { points, queries });
        } else {
            let rule = if *wants_same { LabelRule::Same } else { LabelRule::Other };
            options.addressed.labels =
                Some((rule, [*points.in_cuda()?.address(), *queries.in_cuda()?.address()]));
            held.extend_from_slice(sides);
        }
    }
    let Some((memory, length)) = &request.mask else { return Ok(held) };
    check_length(*length, "entries in the mask", count, "points")?;
    let (mask, word_count) = (&borrowed(memory, count), count.div_ceil(32));
    if has_a_hand {
        options.mask =
            Some(read::<u8>(accelerator, mask, count)?.into_iter().map(|byte| byte != 0).collect());
        return Ok(held);
    }
    let words = accelerator.resident(4 * word_count)?;
    let program = accelerator.context.program(&exchange_source())?;
    let kernel = PackMask { mask, words: &words, count };
    accelerator.run(|run| run.launch_items("filter", &program, word_count, &kernel))?;
    options.addressed.mask = Some(*words.in_cuda()?.address());
    held.push(words);
    Ok(held)
}

/// The points' labels and the queries' in 32 bits. They keep one address if they had one.
fn narrow(accelerator: &Accelerator, labels: &Labelled) -> Result<[Resident; 2]> {
    let Labelled { points, queries, are_wide, .. } = labels;
    let bytes = if *are_wide { 8 } else { 4 };
    let sides = [points, queries].map(|(memory, count)| borrowed(memory, count * bytes));
    if !are_wide {
        return Ok(sides.map(Resident::unmetered));
    }
    let are_one = (points.0.address(), points.1) == (queries.0.address(), queries.1);
    numbered(accelerator, (!are_one).then_some((&sides[0], points.1)), (&sides[1], queries.1))
}

fn read<T: bytemuck::Pod>(
    accelerator: &Accelerator,
    from: &Buffer,
    count: usize,
) -> Result<Vec<T>> {
    Ok(accelerator.run(|run| run.read(from, count))?.0)
}
