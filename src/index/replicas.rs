//! Checked points, ready to be searched on each of an engine's devices.

use std::ops::Range;
use std::sync::Arc;

use super::replica::DeviceReplica;
use super::rows::{HostRows, Rows};
use crate::device::Device;
use crate::model::{Clouds, PointSource, Result, Space};

/// An index as one device holds it.
pub(crate) enum Replica {
    Host { device: Box<Device>, source: Arc<dyn PointSource> },
    Device(DeviceReplica),
}

pub(crate) struct Replicas {
    pub space: Space,
    pub clouds: Arc<Clouds>,
    pub list: Vec<Replica>,
}

impl Replicas {
    /// A range of the points, as they are stored.
    pub fn points(&self, range: Range<usize>) -> Result<Rows<'static>> {
        match &self.list[..] {
            [Replica::Host { source, .. }, ..] => {
                Ok(Rows::Host(HostRows::Shared(source.clone(), range)))
            }
            [Replica::Device(replica)] => replica.points(range),
            // The other devices cannot read this one's buffers.
            [Replica::Device(replica), ..] => Ok(replica.points(range)?.share()?.into()),
            [] => unreachable!("an engine has a device"),
        }
    }

    /// The one replica, if it can answer for this k without the host.
    pub fn sole_replica(&self, k: usize) -> Option<&DeviceReplica> {
        match &self.list[..] {
            [Replica::Device(replica)] if replica.sole_shard()?.points.count() >= k => {
                Some(replica)
            }
            _ => None,
        }
    }
}
