//! What stays the same through a collection's life: the form of its rows, and its engines.

use std::sync::OnceLock;

use super::schema::Schema;
use crate::api::Engine;
use crate::device::host;
use crate::model::Result;

pub(super) struct Home {
    pub schema: Schema,
    pub engine: Engine,
    /// For the tail, whose rows are too few and live too briefly to be worth moving to a device.
    pub host: Engine,
}

impl Home {
    pub fn new(engine: &Engine, schema: Schema) -> Result<Self> {
        // Describing the host asks the system, which takes longer than all else in a new collection.
        static HOST: OnceLock<Engine> = OnceLock::new();
        let host = match HOST.get() {
            Some(known) => known,
            None => Engine::open(vec![host()], None).map(|new| HOST.get_or_init(|| new))?,
        };
        Ok(Self { schema, engine: engine.clone(), host: host.clone() })
    }
}
