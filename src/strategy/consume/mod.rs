//! A radius search's consumer on a device. A strategy is a source of pairs, which this runs once, and
//! once more for long lists. `cl/within/consumer.cl` describes both passes.

mod all_atoms;
mod consuming;
mod images;
mod kept;
mod order;
mod starts;

pub(crate) use all_atoms::AllAtoms;
pub(crate) use consuming::Consuming;
pub(super) use consuming::{CONSUMER_BUFFERS, Station};
pub(crate) use images::list_images;
pub(crate) use kept::{Exits, Kept, Outlet};
