//! Writes a state in one pass, with no second copy of its rows.

use std::io::Write;

use super::header::Header;
use super::tally::{BLOCK_BYTES, Fingerprint, Tally, Watch};
use crate::collection::schema::Schema;
use crate::collection::state::State;
use crate::model::{Error, Result};

/// The bytes depend on the live rows alone, and not on how they came to be there.
pub(in crate::collection) fn write(
    to: &mut dyn Write,
    schema: Schema,
    state: &State,
    callback: Watch<'_>,
) -> Result<Fingerprint> {
    let header = Header::of(schema, state);
    let length = header.file_length();
    let (mut tally, mut block) = (Tally::new(length, callback)?, Vec::new());
    // It asks for no memory to spare, since it may be what rescues the rows.
    let no_room = |_| Error::out_of_memory("the host has no room for a block of the file");
    block.try_reserve_exact(BLOCK_BYTES).map_err(no_room)?;
    let mut put = |bytes: &[u8]| {
        bytes.chunks(BLOCK_BYTES).try_for_each(|piece| {
            if block.len() + piece.len() > BLOCK_BYTES {
                tally.add(&block)?;
                to.write_all(&block).map_err(Error::io)?;
                block.clear();
            }
            block.extend_from_slice(piece);
            Result::Ok(())
        })
    };
    put(&header.to_bytes())?;
    state.rows().try_for_each(|row| put(&(row.id as u64).to_le_bytes()))?;
    state.rows().try_for_each(|row| put(&row.label.to_le_bytes()))?;
    state.rows().try_for_each(|row| put(row.bytes))?;
    tally.add(&block)?;
    let checksum = tally.checksum();
    to.write_all(&block).and_then(|()| to.write_all(&checksum)).map_err(Error::io)?;
    Ok(Fingerprint { length, checksum })
}
