//! Checked points, ready to be searched on each of an engine's devices.

use std::ops::Range;
use std::sync::Arc;

use super::replica::DeviceReplica;
use super::rows::{HostRows, Rows};
use crate::device::host_memory_left;
use crate::host::HostShard;
use crate::model::{Clouds, PointSource, Result, Space};

/// An index as one device holds it.
pub(crate) enum Replica {
    Host(Box<HostReplica>),
    Device(DeviceReplica),
}

pub(crate) struct HostReplica {
    /// The device's, for reports.
    pub name: String,
    pub source: Arc<dyn PointSource>,
    pub shard: HostShard,
}

/// Whether the host can spare so many bytes. Asking the system is slow, so a few are taken on trust.
pub(crate) fn has_room_on_host(bytes: usize) -> bool {
    bytes <= 16 << 20 || host_memory_left().is_none_or(|left| bytes as u64 <= left / 2)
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
            [Replica::Host(replica), ..] => {
                Ok(Rows::Host(HostRows::Shared(replica.source.clone(), range)))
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
