//! Where a packed copy has the points of each cell.

use std::ops::Range;
use std::sync::Arc;

use super::cells::{Cells, Regions};
use crate::model::Packing;

/// A larger cell is shared among several blocks, so that it does not hold up a GPU.
const MOST_POINTS: usize = 4096;

pub(crate) struct ByCell {
    pub cells: Arc<Cells>,
    /// That of each cell, and then the number of tiles.
    first_tiles: Vec<u32>,
    /// The shortest come last, where they fill the gaps.
    pub pieces: Vec<Piece>,
    has_regions: bool,
}

/// The tiles of a cell that one block of visits meets.
pub(crate) struct Piece {
    pub cell: u32,
    pub tiles: Range<u32>,
}

impl ByCell {
    pub(super) fn new(cells: Arc<Cells>, packing: Packing) -> Self {
        let (tile, has_regions) = (packing.layout.tile, packing.bound.arithmetic.takes_regions());
        let first_tiles = cells.clouds.positions(tile).iter().map(|at| at / tile as u32).collect();
        let own = Self { cells, first_tiles, pieces: Vec::new(), has_regions };
        let of_cell = |cell: usize| {
            let parts = (own.tiles_of(cell).len() * tile).div_ceil(MOST_POINTS);
            own.parts_of(cell, parts).map(move |tiles| Piece { cell: cell as u32, tiles })
        };
        let mut pieces = Vec::from_iter((0..own.cells.centres.count).flat_map(of_cell));
        pieces.sort_by_key(|piece| std::cmp::Reverse(piece.tiles.len()));
        Self { pieces, ..own }
    }

    /// Those that it has packed in frames of their own.
    pub fn regions(&self) -> Option<&Regions> {
        self.cells.regions.as_ref().filter(|_| self.has_regions)
    }

    /// The number of a cell's frame, and all the cells that are packed in that.
    pub fn region_of(&self, cell: usize) -> (usize, Range<usize>) {
        let Some(Regions { cells, .. }) = self.regions() else {
            return (0, 0..self.cells.centres.count);
        };
        let number = cells.partition_point(|own| own.end <= cell);
        (number, cells[number].clone())
    }

    pub(super) fn tiles(&self) -> usize {
        self.first_tiles[self.first_tiles.len() - 1] as usize
    }

    fn tiles_of(&self, cell: usize) -> Range<u32> {
        self.first_tiles[cell]..self.first_tiles[cell + 1]
    }

    /// A cell's tiles, in so many even parts.
    pub fn parts_of(&self, cell: usize, parts: usize) -> impl Iterator<Item = Range<u32>> + use<> {
        let all = self.tiles_of(cell);
        let end_of = move |part: usize| all.start + (all.len() * part / parts) as u32;
        (0..parts).map(move |part| end_of(part)..end_of(part + 1))
    }
}
