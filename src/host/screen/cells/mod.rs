//! Cells let a screen leave out the tiles that a query cannot need. `docs/bounds.md` derives the bound.
//!
//! `centres` are fitted to a sample, and `look` says from another how much their cells would rule out.
//! `planes` puts each point in its cell and bounds a query's distance to each. `visits` is the scan's way
//! through those that are left.

#[cfg(test)]
mod audit;
mod centres;
mod look;
mod planes;
mod visits;

#[cfg(test)]
pub(crate) use audit::audit_cells;
pub(in crate::host) use look::Look;
pub(in crate::host) use planes::Cells;
