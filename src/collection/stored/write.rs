//! Writes a state in one pass, with no second copy of its rows.

use std::io::Write;

use super::header::Header;
use super::tally::{BLOCK_BYTES, Tally, Watch};
use crate::collection::schema::Schema;
use crate::collection::state::State;
use crate::model::{Error, Result};

/// The bytes depend on the live rows alone, and not on how they came to be there.
pub(in crate::collection) fn write(
    to: &mut dyn Write,
    schema: Schema,
    state: &State,
    callback: Watch<'_>,
) -> Result<()> {
    let (header, rows) = (Header::of(schema, state), state.rows());
    let (mut tally, mut block) = (Tally::new(header.file_length(), callback)?, header.to_bytes());
    let mut put = |bytes: &[u8]| {
        if block.len() + bytes.len() > BLOCK_BYTES {
            tally.add(&block)?;
            to.write_all(&block).map_err(Error::io)?;
            block.clear();
        }
        block.extend_from_slice(bytes);
        Result::Ok(())
    };
    rows.iter().try_for_each(|row| put(&(row.id as u64).to_le_bytes()))?;
    rows.iter().try_for_each(|row| put(&row.label.to_le_bytes()))?;
    rows.iter().try_for_each(|row| put(row.bytes))?;
    tally.add(&block)?;
    block.extend(tally.checksum());
    to.write_all(&block).map_err(Error::io)
}
