//! From a file and its log to a state.

use std::ops::ControlFlow;

use super::home::Home;
use super::segment::Segment;
use super::state::State;
use super::stored::{Contents, Found, Header, Reader, Version, map, replay};
use crate::api::Engine;
use crate::model::{Error, Result};

/// Where the file's rows are to lie.
pub(super) enum Keeping {
    Copied,
    Mapped,
}

pub(super) fn read_found(
    engine: &Engine,
    Found { mut file, records, version }: Found,
    keeping: Keeping,
    callback: &mut dyn FnMut(f64) -> ControlFlow<()>,
) -> Result<(Home, State, Version)> {
    let contents = match keeping {
        Keeping::Mapped => map(&file, callback)?,
        Keeping::Copied => {
            let length = file.metadata().map_err(Error::io)?.len();
            Reader::new(&mut file, length, callback)?.read_all()?
        }
    };
    let (home, mut state) = state_of(engine, contents)?;
    records.map_or(Ok(()), |records| replay(&home, &mut state, &records))?;
    Ok((home, state, version))
}

pub(super) fn state_of(engine: &Engine, contents: Contents) -> Result<(Home, State)> {
    let Contents { header, ids, labels, points } = contents;
    let Header { schema, rows, next_id, column_names } = header;
    let mut state = State { next_id, column_names, ..State::default() };
    if rows > 0 {
        state.segments.push(Segment::new(engine, schema, ids, labels, points)?.into());
    }
    Ok((Home::new(engine, schema)?, state))
}
