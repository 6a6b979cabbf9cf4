//! Where the rows of a graph keep what earlier bands have found of them. `cl/inbox.cl` describes it.

use std::ops::Range;
use std::sync::Arc;

use crate::compute::{Groups, Program, Resident, Run};
use crate::index::Packed;
use crate::kernels::{EmptyInboxes, ExchangeCandidates, FillInboxes, inbox_source};
use crate::model::Result;
use crate::strategy::scratch::Screened;

pub(super) struct Inboxes {
    program: Arc<Program>,
    inboxes: Resident,
    heaps: Resident,
    radii: Resident,
}

impl Inboxes {
    /// They grow with the rows and not with a chunk, so they do not count as scratch.
    pub fn allocate(run: &mut Run<'_>, rows: usize, room: usize) -> Result<Self> {
        Ok(Self {
            heaps: run.resident(rows * room * 8)?,
            inboxes: run.resident(rows * 8)?,
            radii: run.resident(rows * 4)?,
            program: run.program(&inbox_source(run.limits()))?,
        })
    }

    /// Empties them, and gives each row's its radius.
    pub fn open(&self, run: &mut Run<'_>, radii: &[f32]) -> Result<()> {
        run.write(&self.radii, radii)?;
        let kernel = EmptyInboxes { inboxes: &self.inboxes, rows: radii.len() };
        run.launch_items("inbox", &self.program, radii.len(), &kernel)
    }

    /// Adds a band's inboxes to its candidates, and sends its own to the rows that are `waiting` at
    /// these positions.
    pub fn exchange(
        &self,
        run: &mut Run<'_>,
        Screened { chunk, plan, scratch, .. }: Screened<'_>,
        packed: &Packed,
        waiting: Range<usize>,
    ) -> Result<()> {
        let exchange = ExchangeCandidates {
            inboxes: &self.inboxes,
            heaps: &self.heaps,
            inbox_radii: &self.radii,
            list: scratch.list,
            links: scratch.found,
            stretches: scratch.stretches,
            radii: scratch.radii,
            chunk_rows: chunk.list,
            chunk_start: chunk.start,
            room: plan.inbox_room,
            first_wave: plan.first_wave,
        };
        let queries = Groups { count: chunk.rows.len(), entries: plan.inbox_room };
        run.launch_groups("inbox", &self.program, queries, &exchange)?;
        if waiting.is_empty() {
            return Ok(());
        }
        let fill = FillInboxes {
            inboxes: &self.inboxes,
            heaps: &self.heaps,
            inbox_radii: &self.radii,
            list: scratch.list,
            links: scratch.found,
            point_facts: &packed.facts,
            first_waiting: waiting.start,
            waiting: waiting.len(),
            room: plan.inbox_room,
        };
        run.launch_items("inbox", &self.program, waiting.len(), &fill)
    }
}
