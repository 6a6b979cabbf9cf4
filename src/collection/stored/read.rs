//! Reads a file in one pass. It allocates nothing for a size that the file's length does not bear out.

use std::cmp::Ordering;
use std::io::Read;
use std::ops::Range;
use std::sync::Arc;

use super::header::{CHECKSUM_BYTES, Header, damaged, names_the_format};
use super::tally::{BLOCK_BYTES, Tally, Watch};
use crate::model::{Error, PointSource, Result, Role, zeroed_vec};
use crate::system::{parallel, prefer_huge_pages, threads};

/// The limit of every safetensors file.
const MOST_HEADER_BYTES: u64 = 100_000_000;

/// The format's key lies within so many bytes of the start of a file that this release wrote.
const OPENING_BYTES: u64 = 64;

/// A mapped file's values are checked in pieces that the checksum has just brought into the cache.
const PIECE_BYTES: usize = 64 << 10;

/// A thread checks so many pieces in a row, and so many such runs between two calls back.
const PIECES_IN_A_RUN: usize = 32;
const RUNS_IN_A_ROUND: usize = 32;

/// A file whose header has been read, and whose length is the one that the header implies.
pub(crate) struct Reader<'a> {
    pub header: Header,
    source: &'a mut dyn Read,
    tally: Tally<'a>,
}

/// All of a file, checked.
pub(crate) struct Contents {
    pub header: Header,
    pub ids: Vec<usize>,
    pub labels: Vec<i64>,
    pub points: Arc<dyn PointSource>,
}

/// The same, with the places of the labels and the rows in the file.
pub(crate) struct InPlace {
    pub header: Header,
    pub ids: Vec<usize>,
    pub labels: Range<usize>,
    pub rows: Range<usize>,
}

fn cut_short(length: u64, rest: &str) -> Error {
    Error::invalid(format!("the file is cut short: it has {length} bytes, {rest}"))
}

/// The header's bytes with its length in front.
fn read_opening(source: &mut dyn Read, length: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(OPENING_BYTES).read_to_end(&mut bytes).map_err(Error::io)?;
    let promised = bytes.first_chunk().map(|first| u64::from_le_bytes(*first));
    let plausible = promised.filter(|size| (OPENING_BYTES - 8..=MOST_HEADER_BYTES).contains(size));
    if let Some(size) = plausible {
        source.take(8 + size - OPENING_BYTES).read_to_end(&mut bytes).map_err(Error::io)?;
    }
    let is_ours = names_the_format(&bytes);
    match plausible {
        Some(size) if is_ours && bytes.len() as u64 == 8 + size => Ok(bytes),
        None if is_ours => Err(damaged("its header has an impossible length")),
        _ if is_ours || promised.is_none() || (plausible.is_some() && length < OPENING_BYTES) => {
            Err(cut_short(length, "and ends within its header"))
        }
        _ => Err(Error::invalid("the file is not a clknn collection, or its start is damaged")),
    }
}

impl<'a> Reader<'a> {
    pub fn new(source: &'a mut dyn Read, length: u64, callback: Watch<'a>) -> Result<Self> {
        let opening = read_opening(source, length)?;
        let header = Header::parse(&opening[8..])?;
        let expected = opening.len() as u64 + header.ends()[3];
        let promise = format!("and its header promises {expected}");
        match length.cmp(&expected) {
            Ordering::Less => return Err(cut_short(length, &promise)),
            Ordering::Greater => return Err(damaged(format!("it has {length} bytes, {promise}"))),
            Ordering::Equal => {}
        }
        let mut tally = Tally::new(length, callback)?;
        tally.add(&opening)?;
        Ok(Self { header, source, tally })
    }

    pub fn read_all(mut self) -> Result<Contents> {
        let header @ Header { schema, rows, .. } = self.header.clone();
        let (ids, labels) = (self.integers()?, self.integers()?);
        let points = schema.element.rows_from((rows, schema.columns), |bytes| {
            prefer_huge_pages(bytes);
            self.fill(bytes)
        })?;
        let ids = self.verify(ids)?;
        schema.check(points.points(), Role::Points)?;
        Ok(Contents { header, ids, labels, points })
    }

    /// Checks the whole of a mapped file in one pass, since it may be larger than memory. The values
    /// of its rows are checked only if they are aligned.
    pub fn check_in_place(file: &[u8], callback: Watch<'_>) -> Result<InPlace> {
        let mut rest = file;
        let mut reader = Reader::new(&mut rest, file.len() as u64, callback)?;
        let (header, ids) = (reader.header.clone(), reader.integers()?);
        let start = file.len() - header.ends()[3] as usize;
        let [ids_end, labels_end, rows_end, _] = header.ends().map(|end| start + end as usize);
        reader.tally.add(&file[ids_end..labels_end])?;
        let values = reader.add_rows(&file[labels_end..rows_end])?;
        let mut checksum = &file[rows_end..];
        reader.source = &mut checksum;
        let ids = reader.verify(ids)?;
        values.map(|()| InPlace {
            header,
            ids,
            labels: ids_end..labels_end,
            rows: labels_end..rows_end,
        })
    }

    /// Gives the outcome of the values' check, which counts only if the checksum then matches.
    fn add_rows(&mut self, rows: &[u8]) -> Result<Result<()>> {
        let (schema, mut values) = (self.header.schema, Ok(()));
        let piece_rows = (PIECE_BYTES / schema.row_bytes()).max(1);
        let run_rows = piece_rows * PIECES_IN_A_RUN;
        let runs =
            Vec::from_iter(rows.chunks(run_rows * schema.row_bytes()).zip((0..).step_by(run_rows)));
        for round in runs.chunks(RUNS_IN_A_ROUND * threads()) {
            let outcomes = parallel::map(round.to_vec(), |(run, first): (&[u8], usize)| {
                let (mut sum, mut values) = (crc32fast::Hasher::new(), Ok(()));
                let firsts = (first..).step_by(piece_rows);
                for (piece, first) in run.chunks(piece_rows * schema.row_bytes()).zip(firsts) {
                    sum.update(piece);
                    let check = |rows| schema.check_values(rows, Role::Points, first);
                    values = values.and(schema.view(piece).map_or(Ok(()), check));
                }
                (sum, run.len(), values)
            });
            for (sum, bytes, own) in outcomes {
                self.tally.add_summed(&sum, bytes)?;
                values = values.and(own);
            }
        }
        Ok(values)
    }

    fn integers(&mut self) -> Result<Vec<i64>> {
        let mut values = zeroed_vec(self.header.rows)?;
        self.fill(bytemuck::cast_slice_mut(&mut values)).map(|()| values)
    }

    fn fill(&mut self, bytes: &mut [u8]) -> Result<()> {
        bytes.chunks_mut(BLOCK_BYTES).try_for_each(|block| {
            self.source.read_exact(block).map_err(Error::io)?;
            self.tally.add(block)
        })
    }

    /// Reads the checksum, which is all that is left, and then checks the ids.
    fn verify(self, ids: Vec<i64>) -> Result<Vec<usize>> {
        let mut stored = [0; CHECKSUM_BYTES];
        self.source.read_exact(&mut stored).map_err(Error::io)?;
        if stored != self.tally.checksum() {
            return Err(damaged("its checksum does not match its contents"));
        }
        let in_range = |&id: &i64| usize::try_from(id).is_ok_and(|id| id < self.header.next_id);
        if !ids.iter().all(in_range) || !ids.is_sorted_by(|one, next| one < next) {
            return Err(damaged("its ids do not ascend from 0 to below its next id"));
        }
        // This keeps the vector's memory.
        Ok(ids.into_iter().map(|id| id as usize).collect())
    }
}
