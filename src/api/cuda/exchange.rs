//! Brings the caller's filters to a search, and its results to the caller, on the card.

use super::request::{Destination, Labelled, Request, borrowed};
use crate::api::options::check_length;
use crate::compute::{Accelerator, Grid, Groups, Kernel, Program, Resident, ResultBuffers, Run};
use crate::kernels::{ExportResults, PackMask, Rounding, exchange_source};
use crate::model::{AddressedFilters, LabelRule, Result};

/// So many work-groups fill a compute unit several times over.
const GROUPS_PER_UNIT: usize = 32;

/// Launches a kernel whose work-items stride over its work, with at most so many of them.
pub(super) fn launch_strided<K: Kernel>(
    run: &mut Run<'_>,
    program: &Program,
    items: usize,
    kernel: &K,
) -> Result<()> {
    let group_size = run.group_size::<K>(program, Groups { count: 0, entries: 0 })?;
    let groups = items.div_ceil(group_size).min(GROUPS_PER_UNIT * run.limits().compute_units);
    run.launch("exchange", program, Grid { groups: [groups, 1], group_size }, kernel)
}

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

/// The results of a search, with `found` entries for each of so many queries, on their way out.
pub(super) struct Export {
    pub buffers: ResultBuffers,
    pub queries: usize,
    pub found: usize,
    /// The size of every cloud, if indices are to count from the start of each.
    pub cloud_size: Option<usize>,
    pub k: usize,
}

impl Export {
    /// Queues the kernel that writes them to the caller's rows of k.
    pub fn write(&self, accelerator: &Accelerator, to: &Destination) -> Result<()> {
        let (k, entries) = (self.k, self.queries * self.k);
        let distance_bytes = match to.rounding {
            Rounding::F64 => 8,
            Rounding::F32 => 4,
            Rounding::F16 | Rounding::Bf16 => 2,
        };
        let kernel = ExportResults {
            indices: &self.buffers.indices,
            distances: &self.buffers.distances,
            to_indices: &borrowed(&to.indices, entries * 8),
            to_distances: &borrowed(&to.distances, entries * distance_bytes),
            entries: entries as u64,
            found: self.found,
            k,
            cloud_size: self.cloud_size.unwrap_or(0),
            rounding: to.rounding as u32,
        };
        let program = accelerator.context.program(&exchange_source())?;
        accelerator.run(|run| launch_strided(run, &program, entries, &kernel)).map(drop)
    }
}
