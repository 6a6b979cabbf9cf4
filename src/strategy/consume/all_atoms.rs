//! A neighbour list that the host has no hand in. `cl/within/all_atoms.cl` describes it.

use super::Exits;
use super::starts::{Lengths, SUMS_BYTES, add_up};
use crate::compute::{Buffer, Run};
use crate::index::ResidentRows;
use crate::kernels::{MeetAllAtoms, all_atoms_source};
use crate::model::{Error, Result, UnitCell};
use crate::plan::Rates;

/// A work-item sets up its cell in the time that it takes for so many pairs.
const LEAST_PART: usize = 16;

pub(crate) struct AllAtoms<'a> {
    /// There is one at least.
    pub atoms: &'a ResidentRows,
    pub cells: &'a [UnitCell],
    /// Nine f64 for each cell, which take the place of its own vectors.
    pub vectors: Option<&'a Buffer>,
    /// An i64 for each atom, which numbers its structure.
    pub batch: Option<&'a Buffer>,
    pub radius: f64,
    pub is_half: bool,
    pub capacity: usize,
}

impl AllAtoms<'_> {
    /// Queues the kernels. The number of pairs goes to the exit for offsets.
    pub fn list(&self, run: &mut Run<'_>, exits: &Exits) -> Result<()> {
        let Exits {
            indices: pairs,
            offsets: Some(total),
            distances: Some((distances, rounding)),
            shifts: Some(shifts),
        } = exits
        else {
            return Err(Error::invalid("a part of the neighbour list has nowhere to go"));
        };
        let Self { atoms, cells, radius, is_half, .. } = *self;
        let (count, program) =
            (atoms.rows, run.program(&all_atoms_source(run.limits(), atoms.element))?);
        let wanted = (4.0 * Rates::of(run.limits()).items) as usize;
        let parts = (wanted / count).min(count / cells.len() / LEAST_PART).max(1);

        let (vectors, axes): (Vec<_>, Vec<_>) = cells.iter().map(UnitCell::parts).unzip();
        let own_vectors = self.vectors.is_none().then(|| run.holding(&vectors)).transpose()?;
        let (axes, summary) = (&*run.holding(&axes)?, &*run.holding(&[0_u32; 4])?);
        let (lengths, starts) =
            (&*run.resident(4 * count * parts)?, &*run.resident(8 * (count * parts + 1))?);
        let sums = &*run.resident(SUMS_BYTES)?;
        let counting = MeetAllAtoms {
            positions: &atoms.buffer,
            // Any buffer stands in for one that is not read.
            vectors: self.vectors.or(own_vectors.as_deref()).unwrap_or(axes),
            axes,
            batch: self.batch.unwrap_or(axes),
            lengths,
            starts,
            summary,
            pairs,
            shifts,
            distances,
            total,
            count,
            parts,
            cells: cells.len(),
            has_batch: self.batch.is_some(),
            is_half,
            writes: false,
            rounding: *rounding as u32,
            capacity: self.capacity as u64,
            radius,
        };
        run.launch_items("count", &program, count * parts, &counting)?;
        add_up(
            run,
            Lengths { buffer: lengths, stride: 1, word: 0, count: count * parts },
            [sums, starts],
            (summary, 1),
        )?;
        // More work-items only fill the rest of the room.
        let items = (count * parts).max(wanted.min(self.capacity));
        run.launch_items("list", &program, items, &MeetAllAtoms { writes: true, ..counting })
    }
}
