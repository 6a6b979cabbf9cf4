//! Brings the caller's filters to a search, on the card.

use super::request::{Labelled, Request, borrowed};
use crate::api::options::check_length;
use crate::compute::{Accelerator, Resident};
use crate::kernels::{PackMask, exchange_source};
use crate::model::{AddressedFilters, LabelRule, Result};

/// A request's filters, as kernels read them.
pub(super) struct Filters {
    pub addresses: AddressedFilters,
    _mask_bits: Option<Resident>,
}

impl Filters {
    /// For so many points and queries.
    pub fn new(
        accelerator: &Accelerator,
        request: &Request<'_>,
        (count, query_count): (usize, usize),
    ) -> Result<Self> {
        let (mut addresses, mut mask_bits) = (AddressedFilters::default(), None);
        if let Some((memory, length)) = &request.mask {
            check_length(*length, "entries in the mask", count, "points")?;
            let (mask, word_count) = (&borrowed(memory, count), count.div_ceil(32));
            let words = mask_bits.insert(accelerator.resident(4 * word_count)?);
            let program = accelerator.context.program(&exchange_source())?;
            let kernel = PackMask { mask, words, count };
            accelerator.run(|run| run.launch_items("filter", &program, word_count, &kernel))?;
            addresses.mask = Some(*words.in_cuda()?.address());
        }
        if let Some(Labelled { points, queries, wants_same }) = &request.labels {
            check_length(points.1, "point labels", count, "points")?;
            check_length(queries.1, "query labels", query_count, "queries")?;
            let rule = if *wants_same { LabelRule::Same } else { LabelRule::Other };
            addresses.labels = Some((rule, [points.0.address(), queries.0.address()]));
        }
        Ok(Self { addresses, _mask_bits: mask_bits })
    }
}
