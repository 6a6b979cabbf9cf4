//! Brings the caller's filters to a search, on the card where that can be.

use std::cell::OnceCell;
use std::sync::Arc;

use ndarray::Array2;

use super::request::{Form, Labelled, Request, borrowed};
use crate::api::candidates::{Candidates, list_on_device};
use crate::api::labels::{numbered, recalled};
use crate::api::options::{GivenLabels, Options, check_candidates, check_length};
use crate::compute::{Accelerator, Buffer, Resident};
use crate::cuda::Queue;
use crate::kernels::{PackMask, exchange_source};
use crate::model::{Division, LabelRule, Result, if_able};
use crate::plan::TreePlan;
use crate::search::Selection;

/// A tree meets the points of all labels. Until the host has those, it takes them to be so many.
const LABELS_IN_TREE: usize = 16;

/// Sets the filters of a request for so many queries. They are read to the host if that `has_a_hand`
/// in the search. Otherwise what this returns must outlive the search. Labels that the index knows go into `known`.
pub(super) fn set_filters<'a>(
    (options, known): (&mut Options<'a>, &'a OnceCell<Arc<Selection>>),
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
            let corpus = &*options.index.corpus;
            if let Some(k) = k_for_a_view(options, accelerator, request) {
                let k = if TreePlan::supports(corpus.space) {
                    k.saturating_mul(LABELS_IN_TREE)
                } else {
                    k
                };
                let seconds = corpus.seconds_on_device(query_count.max(1), k.clamp(1, count))?;
                let recalled =
                    recalled(accelerator, (corpus, points), (queries, query_count), seconds);
                options.same_label =
                    if_able(recalled)?.flatten().map(|(selection, own)| GivenLabels {
                        points: known.get_or_init(|| selection).words[..].into(),
                        queries: own.into(),
                    });
            }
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

/// The k of a request that could go through a view which is kept for its labels.
fn k_for_a_view(
    options: &Options<'_>,
    accelerator: &Accelerator,
    request: &Request<'_>,
) -> Option<usize> {
    let (Form::Nearest { k, .. }, blueprint) = (request.form, &options.index.corpus.blueprint)
    else {
        return None;
    };
    let applies = request.labels.as_ref().is_some_and(|labels| labels.wants_same)
        && request.mask.is_none()
        && request.candidates.is_none()
        && blueprint.is_kept
        && !blueprint.clouds.is_batch
        && accelerator.budget().may_read;
    applies.then_some(k)
}

/// Sets the candidates of a request for so many queries. With a `guarded` queue they stay on the card, and one that is
/// no point halts it, or in a capture counts as none. What this returns must outlive the search.
pub(super) fn set_candidates(
    options: &mut Options<'_>,
    accelerator: &Accelerator,
    (request, query_count): (&Request<'_>, usize),
    guarded: Option<&Queue>,
) -> Result<Option<Resident>> {
    let &Some((ref memory, shape @ (_, width))) = &request.candidates else { return Ok(None) };
    check_candidates(shape, query_count)?;
    let (entries, clouds) = (query_count * width, options.index.clouds());
    let given = &borrowed(memory, 8 * entries);
    let numbering = match (clouds.equal_size, request.queries.as_ref().map(|own| own.division)) {
        _ if entries == 0 => None,
        (None, _) => Some((clouds.total_rows(), query_count)),
        (Some(size), Some(Division::Equal(count))) if count == clouds.count() => {
            Some((size, query_count.div_ceil(count)))
        }
        (Some(_), _) => None,
    };
    let Some((queue, numbering)) = guarded.zip(numbering) else {
        let table = Array2::from_shape_vec(shape, read::<usize>(accelerator, given, entries)?);
        options.candidates = Some(Candidates::Given(table.expect("it has read so many").into()));
        return Ok(None);
    };
    let (unheeded, flags);
    let flags = if queue.is_captured() {
        unheeded = accelerator.resident(4)?;
        [&*unheeded; 2]
    } else {
        flags = queue.guard().map(Buffer::Cuda);
        flags.each_ref()
    };
    let rows = list_on_device(accelerator, (given, shape), numbering, flags)?;
    options.candidates = Some(Candidates::Addressed { address: *rows.in_cuda()?.address(), width });
    Ok(Some(rows))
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
