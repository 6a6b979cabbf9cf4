//! Takes a set of queries along some points, a block at a time.

use std::ops::Range;

use super::bound::Terms;
use super::products::{Products, TILE_GROUPS, multiply};
use super::queries::{Framing, Queries};
use super::reader::{BLOCK, PANEL_COLUMNS, Panel, Reader, Use};
use crate::host::far_rows::{FarRows, Run};
use crate::host::floats::Floats;
use crate::model::{Result, Role, TOGETHER, vectorised};
use crate::system::parallel;

/// Products between two looks at the progress callback.
const PRODUCTS_PER_LOOK: usize = 1 << 27;

/// Some points, with the terms of each group of them.
#[derive(Default)]
pub(super) struct Block {
    pub rows: Range<usize>,
    pub terms: [Terms; BLOCK / TOGETHER],
}

pub(super) struct Pass<'a> {
    framing: &'a Framing<'a>,
    reader: Reader<'a>,
    /// The block that the panels hold. Few points stay there from one set to the next.
    block: Block,
    panels: Vec<Panel>,
    products: Vec<Products>,
    /// Whether its work is progress. A second attempt is none.
    pub counts: bool,
    unreported_pairs: usize,
}

impl<'a> Pass<'a> {
    pub fn new(framing: &'a Framing<'a>) -> Self {
        let reader = Reader::new(framing.task.points, &framing.centre, framing.instructions);
        let (block, panels, products) = Default::default();
        Self { framing, reader, block, panels, products, counts: true, unreported_pairs: 0 }
    }

    /// Gives `take` each block, with the first group of a tile and the products of its groups. It is
    /// false if a point has no bound.
    pub fn in_tiles(
        &mut self,
        (queries, points): (&Queries, Range<usize>),
        mut take: impl FnMut(&Block, usize, &[Products]),
    ) -> Result<bool> {
        let (columns, groups) = (self.framing.task.points.columns(), queries.terms.len());
        if self.panels.is_empty() {
            self.panels = bytemuck::zeroed_vec(columns.div_ceil(PANEL_COLUMNS));
        }
        self.products.resize(groups.min(TILE_GROUPS), [Floats::default(); BLOCK]);
        // The larger side is asked for in advance: the next block of the points, or else the next set.
        let far_points = FarRows::new(self.framing.task.points)
            .filter(|_| points.len() > 4 * queries.rows.len());
        let after = queries.rows.last().map_or(0, |&row| row as usize + 1);
        let next_set =
            self.framing.far.and_then(|far| far.run_of(after..after + queries.rows.len()));
        let (start, tiles) = (points.start, groups.div_ceil(TILE_GROUPS));
        let next_set =
            next_set.unwrap_or(Run::NONE).first_part(points.len().div_ceil(BLOCK).max(1));
        self.in_steps((queries, points), BLOCK, |pass, rows| {
            let next_block = far_points.and_then(|far| far.run_of(rows.end..rows.end + BLOCK));
            let next = next_block
                .unwrap_or(next_set.later((rows.start - start) / BLOCK))
                .first_part(tiles);
            if pass.block.rows != rows && !pass.keep(rows) {
                return false;
            }
            for (nth, tile) in queries.values.chunks(TILE_GROUPS * columns).enumerate() {
                let products = &mut pass.products[..tile.len() / columns];
                let block = (&pass.panels[..], pass.block.rows.len());
                multiply(pass.framing.instructions, block, tile, products, next.later(nth));
                take(&pass.block, nth * TILE_GROUPS, products);
            }
            true
        })
    }

    /// The same for few queries: `take` gets a group of points, a query, and their products.
    #[inline(always)]
    pub fn along_rows(
        &mut self,
        (queries, points): (&Queries, Range<usize>),
        mut take: impl FnMut((Range<usize>, &Terms), usize, &Floats),
    ) -> Result<bool> {
        let is_centre = queries.is_centre();
        self.in_steps(
            (queries, points),
            TOGETHER,
            #[inline(always)]
            |pass, rows| {
                let (mut terms, mut products) = (None, Floats::default());
                for (nth, query) in queries.values.chunks(pass.framing.centre.len()).enumerate() {
                    let to =
                        if is_centre { Use::Drop } else { Use::Multiply(query, &mut products) };
                    let squares = pass.reader.read(rows.clone(), to);
                    if nth == 0 {
                        terms = pass.terms_of(&squares);
                    }
                    let Some(terms) = &terms else { return false };
                    take((rows.clone(), terms), nth, &products);
                }
                true
            },
        )
    }

    /// Tells of its progress, which it does by itself only now and then.
    pub fn report(&mut self) -> Result<()> {
        let pairs = std::mem::take(&mut self.unreported_pairs);
        self.framing.task.search.progress.advance(pairs, self.counts.into())
    }

    #[inline(always)]
    fn in_steps(
        &mut self,
        (queries, points): (&Queries, Range<usize>),
        length: usize,
        mut step: impl FnMut(&mut Self, Range<usize>) -> bool,
    ) -> Result<bool> {
        let (task, count) = (self.framing.task, queries.rows.len());
        let per_look = PRODUCTS_PER_LOOK / ((count + 8) * (task.points.columns() + 8));
        for own in parallel::ranges(points.len(), (per_look + 1).next_multiple_of(length)) {
            let end = points.start + own.end;
            for first in (points.start + own.start..end).step_by(length) {
                if !step(self, first..end.min(first + length)) {
                    return Ok(false);
                }
            }
            self.unreported_pairs += count * own.len();
            if self.unreported_pairs >= count * per_look {
                self.report()?;
            }
        }
        Ok(true)
    }

    fn keep(&mut self, rows: Range<usize>) -> bool {
        self.block.rows = 0..0;
        for (nth, first) in rows.clone().step_by(TOGETHER).enumerate() {
            let to = Use::Keep(&mut self.panels, nth * TOGETHER);
            let squares = self.reader.read(first..rows.end.min(first + TOGETHER), to);
            let terms = vectorised(
                #[inline(always)]
                |_| self.terms_of(&squares),
            );
            let Some(terms) = terms else { return false };
            self.block.terms[nth] = terms;
        }
        self.block.rows = rows;
        true
    }

    #[inline(always)]
    fn terms_of(&self, squares: &Floats) -> Option<Terms> {
        let bound = self.framing.bound;
        match bound.suspects(squares) {
            0 => Some(bound.terms(Role::Points, squares)),
            _ => None,
        }
    }
}
