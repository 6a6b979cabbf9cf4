//! Brings the caller's filters to a search, on the card where that can be.

use super::request::{Labelled, Request, borrowed};
use crate::api::options::{GivenLabels, Options, check_length};
use crate::compute::{Accelerator, Resident};
use crate::cuda::Memory;
use crate::kernels::{PackMask, exchange_source};
use crate::model::{LabelRule, Result, zeroed_vec};

/// Sets the filters of a request for so many queries. They are read to the host if that `has_a_hand`
/// in the search. Otherwise what this returns must outlive the search.
pub(super) fn set_filters(
    options: &mut Options<'_>,
    accelerator: &Accelerator,
    (request, query_count): (&Request<'_>, usize),
    has_a_hand: bool,
) -> Result<Option<Resident>> {
    let count = options.index.rows();
    if let Some(Labelled { points, queries, wants_same }) = &request.labels {
        check_length(points.1, "point labels", count, "points")?;
        check_length(queries.1, "query labels", query_count, "queries")?;
        if has_a_hand {
            let (points, queries) =
                (read(accelerator, points)?.into(), read(accelerator, queries)?.into());
            let given =
                if *wants_same { &mut options.same_label } else { &mut options.other_labels };
            *given = Some(GivenLabels { points, queries });
        } else {
            let rule = if *wants_same { LabelRule::Same } else { LabelRule::Other };
            options.addressed.labels = Some((rule, [points.0.address(), queries.0.address()]));
        }
    }
    let Some(given @ (memory, length)) = &request.mask else { return Ok(None) };
    check_length(*length, "entries in the mask", count, "points")?;
    if has_a_hand {
        options.mask =
            Some(read::<u8>(accelerator, given)?.into_iter().map(|byte| byte != 0).collect());
        return Ok(None);
    }
    let (mask, word_count) = (&borrowed(memory, count), count.div_ceil(32));
    let words = accelerator.resident(4 * word_count)?;
    let program = accelerator.context.program(&exchange_source())?;
    let kernel = PackMask { mask, words: &words, count };
    accelerator.run(|run| run.launch_items("filter", &program, word_count, &kernel))?;
    options.addressed.mask = Some(*words.in_cuda()?.address());
    Ok(Some(words))
}

fn read<T: bytemuck::Pod>(
    accelerator: &Accelerator,
    (memory, length): &(Memory, usize),
) -> Result<Vec<T>> {
    let mut values = zeroed_vec(*length)?;
    let from = borrowed(memory, size_of_val(&values[..]));
    accelerator.with_queue(|queue| queue.read(&from, 0, bytemuck::cast_slice_mut(&mut values)))?;
    Ok(values)
}
