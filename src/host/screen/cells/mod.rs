//! Cells let a screen leave out the tiles that a query cannot need. `docs/bounds.md` derives the bound.
//!
//! `centres` scores rows against those that a look has found.
//! `planes` puts each point in its cell and bounds a query's distance to each. `visits` is the scan's way
//! through those that are left.

#[cfg(test)]
mod audit;
mod centres;
mod planes;
mod visits;

#[cfg(test)]
pub(crate) use audit::audit_cells;
pub(in crate::host) use centres::Framer;
pub(super) use planes::Bounds;
pub(in crate::host) use planes::Cells;
