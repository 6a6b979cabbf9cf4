//! The frame of a log: a header that names the file which it follows, and then records.
//!
//! ```text
//! header: "clknnlog" | format | mark | the file's length | the file's checksum | checksum
//! record: mark | length | entries | checksum
//! ```
//!
//! A record is begun only once the one before it is on the disk. So a bad record is a torn one if no
//! mark follows it, and otherwise a damaged one. The mark is random, so that no row can pass for it.

use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::time::SystemTime;

use crc32fast::Hasher;

use super::tally::Fingerprint;
use crate::model::{Error, Result, zeroed_vec};
use crate::system::disk;

const MAGIC: [u8; WORD] = *b"clknnlog";
const FORMAT: u64 = 1;

/// Every part of a record takes a multiple of so many bytes.
pub(super) const WORD: usize = 8;
const HEADER_BYTES: usize = 5 * WORD;
const FRAME_BYTES: u64 = 3 * WORD as u64;

/// A sync takes about twice as long if the file has grown, so the log grows by so many zeros at once.
const ZEROS: u64 = if cfg!(test) { 128 } else { 256 << 10 };
const BUFFER_BYTES: u64 = 64 << 10;

/// Where the whole records of a log end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct End {
    pub offset: u64,
    mark: [u8; WORD],
    /// That of the last record or of the header. The next record's goes on from it.
    checksum: u32,
}

/// The whole records of a log, of which there is at least one.
pub(in crate::collection) struct Records {
    bytes: Vec<u8>,
    entries: Vec<Range<usize>>,
    pub(super) end: End,
}

pub(super) fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::invalid(format!("the file's log is damaged: {cause}"))
}

pub(super) fn word_at(bytes: &[u8], at: usize) -> Option<u64> {
    Some(u64::from_le_bytes(*bytes.get(at..)?.first_chunk()?))
}

fn header(mark: [u8; WORD], file: Fingerprint) -> (Vec<u8>, End) {
    let words = [MAGIC, FORMAT.to_le_bytes(), mark, file.length.to_le_bytes()];
    let mut bytes = [words.as_flattened(), &file.checksum].concat();
    let checksum = crc32fast::hash(&bytes);
    bytes.extend(checksum.to_le_bytes());
    (bytes, End { offset: HEADER_BYTES as u64, mark, checksum })
}

/// `None` if the log follows another file than this.
fn read_header(bytes: &[u8], file: Fingerprint) -> Result<Option<End>> {
    if !bytes.iter().zip(MAGIC).all(|(&found, own)| found == own) {
        return Err(damaged("it does not start as a log does"));
    }
    if let Some(newer) = word_at(bytes, WORD).filter(|&format| format > FORMAT) {
        return Err(Error::invalid(format!(
            "the file's log is damaged, or has the newer format {newer}; upgrade clknn"
        )));
    }
    let Some(found) = bytes.first_chunk::<HEADER_BYTES>() else { return Ok(None) };
    let (facts, checksum) = found.split_at(HEADER_BYTES - 4);
    if crc32fast::hash(facts).to_le_bytes() != checksum {
        return Err(damaged("its header does not match its checksum"));
    }
    let (own, end) = header(found.as_chunks().0[2], file);
    Ok((own == found).then_some(end))
}

/// The entries of the record that follows `end`, and the new end, if that record is whole.
fn next_record(bytes: &[u8], end: End) -> Option<(Range<usize>, End)> {
    let (start, first) = (end.offset as usize, end.offset as usize + 2 * WORD);
    let length = usize::try_from(word_at(bytes, start + WORD)?).ok()?;
    let entries = first..first.checked_add(length)?;
    let stored = word_at(bytes, entries.end).filter(|_| bytes[start..].starts_with(&end.mark))?;
    let mut hasher = Hasher::new_with_initial(end.checksum);
    hasher.update(&bytes[start..entries.end]);
    let next = End { offset: (entries.end + WORD) as u64, checksum: hasher.finalize(), ..end };
    (stored == u64::from(next.checksum)).then_some((entries, next))
}

impl Records {
    /// `None` if the log has no records for this file.
    pub(super) fn read(log: &File, file: Fingerprint) -> Result<Option<Self>> {
        let Some(mut records) = Self::up_to_a_bad_one(log, file)? else { return Ok(None) };
        if records.is_followed_by_a_mark() {
            // A writer may have finished that record and begun the next while they were being read.
            let bad = records.end;
            drop(records);
            let again = Self::up_to_a_bad_one(log, file)?;
            records = again
                .filter(|again| again.end != bad || !again.is_followed_by_a_mark())
                .ok_or_else(|| {
                    damaged(format!(
                        "its record at byte {} does not match its checksum",
                        bad.offset
                    ))
                })?;
        }
        Ok(Some(records).filter(|records| !records.entries.is_empty()))
    }

    fn up_to_a_bad_one(mut log: &File, file: Fingerprint) -> Result<Option<Self>> {
        let mut start = Vec::new();
        log.rewind()
            .and_then(|()| log.take(HEADER_BYTES as u64).read_to_end(&mut start))
            .map_err(Error::io)?;
        let Some(mut end) = read_header(&start, file)? else { return Ok(None) };

        let length = log.metadata().map_err(Error::io)?.len();
        let mut bytes = zeroed_vec(usize::try_from(length).unwrap_or(usize::MAX))?;
        bytes.clear();
        log.rewind().and_then(|()| log.take(length).read_to_end(&mut bytes)).map_err(Error::io)?;
        let mut entries = Vec::new();
        while let Some((range, next)) = next_record(&bytes, end) {
            entries
                .try_reserve(1)
                .map_err(|_| Error::out_of_memory("the host has no room for the log"))?;
            entries.push(range);
            end = next;
        }
        Ok(Some(Self { bytes, entries, end }))
    }

    fn is_followed_by_a_mark(&self) -> bool {
        let rest = self.bytes.get(self.end.offset as usize + WORD..).unwrap_or_default();
        rest.as_chunks().0.contains(&self.end.mark)
    }

    /// The entries of each record, from the oldest.
    pub(super) fn entries(&self) -> impl Iterator<Item = &[u8]> {
        self.entries.iter().map(|range| &self.bytes[range.clone()])
    }
}

/// Takes the next bytes of a record.
pub(super) type Put<'a> = &'a mut dyn FnMut(&[u8]) -> io::Result<()>;

/// A log that is open for writing.
pub(super) struct Appender {
    log: File,
    pub end: End,
    /// Only zeros lie from the end to here. `None` if some of a record that does not count may.
    length: Option<u64>,
}

impl Appender {
    /// Starts a log in an empty file, for the changes that follow `file`.
    pub fn start(log: File, file: Fingerprint) -> io::Result<Self> {
        let mark = RandomState::new().hash_one(SystemTime::now()) | 1;
        let (bytes, end) = header(mark.to_le_bytes(), file);
        disk::Writer(&log).write_all(&bytes)?;
        disk::sync(&log).map(|()| Self { log, end, length: Some(end.offset) })
    }

    /// Goes on with a log that another writer has left.
    pub fn resume(log: File, end: End) -> io::Result<Self> {
        let mut resumed = Self { log, end, length: None };
        resumed.cut_back().map(|_| resumed)
    }

    pub fn has_records(&self) -> bool {
        self.end.offset > HEADER_BYTES as u64
    }

    /// Returns once a record is on the disk, with the `length` bytes that `fill` puts in it. After an
    /// error the log is as it was, unless the disk has also refused to take the record out again.
    pub fn append(
        &mut self,
        length: u64,
        fill: impl FnOnce(Put<'_>) -> io::Result<()>,
    ) -> io::Result<()> {
        let room = self.length.take().map_or_else(|| self.cut_back(), Ok)?;
        self.write(length, fill, room).inspect_err(|_| {
            self.length = None;
            let _ = self.cut_back();
        })
    }

    fn write(
        &mut self,
        length: u64,
        fill: impl FnOnce(Put<'_>) -> io::Result<()>,
        mut room: u64,
    ) -> io::Result<()> {
        let (old, bytes) = (self.end, FRAME_BYTES + length);
        (&self.log).seek(SeekFrom::Start(old.offset))?;
        let mut to =
            BufWriter::with_capacity(bytes.min(BUFFER_BYTES) as usize, disk::Writer(&self.log));
        let mut hasher = Hasher::new_with_initial(old.checksum);
        let mut put = |bytes: &[u8]| {
            hasher.update(bytes);
            to.write_all(bytes)
        };
        put([old.mark, length.to_le_bytes()].as_flattened())?;
        fill(&mut put)?;
        let end = End { offset: old.offset + bytes, checksum: hasher.finalize(), ..old };
        to.write_all(&u64::from(end.checksum).to_le_bytes())?;
        to.flush()?;
        if end.offset > room {
            // Large records would gain little, and write each byte twice.
            let zeros = if bytes <= BUFFER_BYTES { ZEROS } else { 0 };
            room = end.offset + io::copy(&mut io::repeat(0).take(zeros), to.get_mut())?;
        }
        disk::sync_contents(&self.log)?;
        (self.end, self.length) = (end, Some(room));
        Ok(())
    }

    /// Leaves just the whole records, all of them on the disk. Gives the log's length.
    fn cut_back(&mut self) -> io::Result<u64> {
        disk::resize(&self.log, self.end.offset)?;
        disk::sync(&self.log)?;
        Ok(*self.length.insert(self.end.offset))
    }
}
