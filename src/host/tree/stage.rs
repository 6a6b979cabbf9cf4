//! The points that lie near a party, side by side, for each of its members to measure.

use super::build::Tree;
use crate::model::{Column, Forest, NO_ROW, Result, TOGETHER, reserve};

#[derive(Default)]
pub(super) struct Stage {
    /// Each has a point's row in its high half, and its position in the tree in its low one.
    keys: Vec<u64>,
    /// These are laid out as the tree's leaves are.
    pub columns: Vec<Column>,
    pub rows: Vec<[u32; TOGETHER]>,
    /// A point that was lately the root of each one's cluster, where the points unite.
    pub roots: Vec<[u32; TOGETHER]>,
}

impl Stage {
    pub fn len(&self) -> usize {
        self.keys.len()
    }

    /// It can then take all the leaves of a node.
    #[inline(always)]
    pub fn make_room(&mut self) -> Result<()> {
        reserve(&mut self.keys, TOGETHER * TOGETHER)
    }

    #[inline(always)]
    pub fn add(&mut self, row: u32, position: usize) {
        self.keys.push(u64::from(row) << 32 | position as u64);
    }

    /// Lays out the points that have been added since the last time, in the order of their rows if that is wanted.
    #[inline(always)]
    pub fn lay_out(
        &mut self,
        (tree, axes): (&Tree, usize),
        by_row: bool,
        forest: Option<(&Forest, u32)>,
    ) -> Result<()> {
        if by_row {
            self.keys.sort_unstable();
        }
        let blocks = self.keys.len().div_ceil(TOGETHER);
        self.rows.clear();
        self.roots.clear();
        reserve(&mut self.rows, blocks)?;
        if let Some(more) = (blocks * axes).checked_sub(self.columns.len()) {
            reserve(&mut self.columns, more)?;
            self.columns.resize(blocks * axes, [0.0; TOGETHER]);
        }
        for (keys, columns) in self.keys.chunks(TOGETHER).zip(self.columns.chunks_exact_mut(axes)) {
            let mut rows = [NO_ROW; TOGETHER];
            for (lane, (row, &key)) in rows.iter_mut().zip(keys).enumerate() {
                let position = key as u32 as usize;
                let leaf = &tree.leaves[position / TOGETHER * axes..][..axes];
                columns
                    .iter_mut()
                    .zip(leaf)
                    .for_each(|(to, from)| to[lane] = from[position % TOGETHER]);
                *row = (key >> 32) as u32;
            }
            self.rows.push(rows);
            if let Some((forest, offset)) = forest {
                self.roots.push(
                    rows.map(|row| if row == NO_ROW { row } else { forest.root_of(offset + row) }),
                );
            }
        }
        self.keys.clear();
        Ok(())
    }
}
