//! Moves points to the device and results back. Where the device has memory of its own, moves go
//! through pinned memory. Large ones take several threads, so that copying on the host overlaps the bus.

use std::ops::Range;

use super::accelerator::Accelerator;
use super::launcher::{Buffer, Queue};
use crate::model::{NO_MATCH, NO_ROW, Points, Result, ResultRows};
use crate::opencl::{Pinned, Transfer};
use crate::system::{lock, parallel, prefer_huge_pages};

/// The size of one pinned buffer.
const STAGING_BYTES: usize = 4 << 20;

/// Results whose distances are no larger all lie in pinned memory before the host copies any.
const MOST_BYTES_AT_ONCE: usize = 8 * STAGING_BYTES;

/// What one more thread should have to move, and to copy within the host.
const BYTES_PER_THREAD: usize = 1 << 20;
const COPIED_PER_THREAD: usize = 256 << 10;

/// Idle pinned buffers beyond this many are released.
const MOST_IDLE_STAGING: usize = 32;

fn widen_indices(indices: &[u32], to: &mut [usize]) {
    for (to, &index) in to.iter_mut().zip(indices) {
        *to = if index == NO_ROW { NO_MATCH } else { index as usize };
    }
}

impl Accelerator {
    /// Writes the points to the start of a buffer, row after row, for any queue to use.
    pub fn upload(&self, points: Points<'_>, to: &Buffer) -> Result<()> {
        self.upload_at(points, to, 0)
    }

    /// The same, from this row of the buffer on.
    pub fn upload_at(&self, points: Points<'_>, to: &Buffer, first_row: usize) -> Result<()> {
        let row_bytes = points.row_bytes();
        let shares = parallel::split(points.rows(), row_bytes, BYTES_PER_THREAD);
        let pinned = self.stages(row_bytes);
        // The threads share a queue, since OpenCL lets only one at a time write to a buffer.
        self.with_queue(|queue| {
            let sent = parallel::map(shares, |share| {
                parallel::ranges(share.len(), STAGING_BYTES / row_bytes).try_for_each(|piece| {
                    let rows = share.start + piece.start..share.start + piece.end;
                    let offset = (first_row + rows.start) * row_bytes;
                    self.send(queue, points.slice_rows(rows), to, offset, pinned)
                })
            });
            sent.into_iter().collect::<Result<()>>()?;
            queue.wait()
        })
    }

    /// Whether so many bytes go through one pinned buffer.
    pub(super) fn stages(&self, bytes: usize) -> bool {
        self.pins() && bytes <= STAGING_BYTES
    }

    /// Starts an upload of a size that it [`stages`](Self::stages).
    pub(super) fn start_upload(
        &self,
        queue: &Queue,
        points: Points<'_>,
        to: &Buffer,
    ) -> Result<Transfer> {
        let (row_bytes, bytes) = (points.row_bytes(), points.rows() * points.row_bytes());
        let mut staging = self.take_staging()?;
        let length = parallel::share_length(points.rows(), row_bytes, COPIED_PER_THREAD);
        let shares = parallel::ranges(points.rows(), length);
        let jobs = shares.zip(staging[..bytes].chunks_mut(length * row_bytes)).collect();
        parallel::map(jobs, |(share, to)| points.slice_rows(share).copy_to(to));
        queue.in_opencl()?.start_write(to.in_opencl()?, 0, staging, bytes)
    }

    fn send(
        &self,
        queue: &Queue,
        piece: Points<'_>,
        to: &Buffer,
        offset: usize,
        pinned: bool,
    ) -> Result<()> {
        let bytes = piece.rows() * piece.row_bytes();
        if pinned {
            let mut staging = self.take_staging()?;
            piece.copy_to(&mut staging[..bytes]);
            let (queue, to) = (queue.in_opencl()?, to.in_opencl()?);
            self.return_staging(queue.start_write(to, offset, staging, bytes)?.wait()?);
            return Ok(());
        }
        if let Some(bytes) = piece.as_bytes() {
            return queue.write(to, offset, bytes);
        }
        let mut aligned = vec![0_u64; bytes.div_ceil(8)];
        let gathered = &mut bytemuck::cast_slice_mut(&mut aligned)[..bytes];
        piece.copy_to(gathered);
        queue.write(to, offset, gathered)
    }

    /// Reads results into the caller's rows.
    pub fn download(
        &self,
        indices: &Buffer,
        distances: &Buffer,
        rows: ResultRows<'_>,
    ) -> Result<()> {
        if self.pins() && size_of_val(rows.distances) <= MOST_BYTES_AT_ONCE {
            return self.with_queue(|queue| self.download_at_once(queue, indices, distances, rows));
        }
        let shares = parallel::split(rows.len(), rows.k * 12, BYTES_PER_THREAD);
        let received = parallel::map(rows.split(shares), |(share, rows)| {
            let entries = share.start * rows.k..share.end * rows.k;
            self.with_queue(|queue| {
                self.receive(queue, indices, entries.clone(), |at, piece: &[u32]| {
                    widen_indices(piece, &mut rows.indices[at..]);
                })?;
                self.receive(queue, distances, entries, |at, piece: &[f64]| {
                    rows.distances[at..][..piece.len()].copy_from_slice(piece);
                })
            })
        });
        received.into_iter().collect()
    }

    /// All the reads start before any is waited for, which saves trips to the device.
    fn download_at_once(
        &self,
        queue: &Queue,
        indices: &Buffer,
        distances: &Buffer,
        rows: ResultRows<'_>,
    ) -> Result<()> {
        const IN_PIECE: usize = STAGING_BYTES / 8;
        let start = |from: &Buffer, entries: &Range<usize>, size: usize| {
            let (offset, bytes) = (entries.start * size, entries.len() * size);
            queue.in_opencl()?.start_read(from.in_opencl()?, offset, self.take_staging()?, bytes)
        };
        let reads = parallel::ranges(rows.indices.len(), IN_PIECE)
            .map(|piece| Ok((start(indices, &piece, 4)?, start(distances, &piece, 8)?)))
            .collect::<Result<Vec<_>>>()?;
        // The last read ends last, so waiting for it first leaves nothing else to wait for.
        let mut pieces = (reads.into_iter().rev())
            .map(|(indices, distances)| Ok([distances.wait()?, indices.wait()?]))
            .collect::<Result<Vec<_>>>()?;
        pieces.reverse();

        // A power of two divides a piece, so no share lies in two.
        let share = parallel::share_length(rows.indices.len(), 16, COPIED_PER_THREAD);
        let share = share.next_power_of_two().min(IN_PIECE);
        let shares = rows.indices.chunks_mut(share).zip(rows.distances.chunks_mut(share));
        parallel::map(shares.enumerate().collect(), |(nth, (to_indices, to_distances))| {
            let ([distances, indices], at) =
                (&pieces[nth * share / IN_PIECE], nth * share % IN_PIECE);
            widen_indices(&bytemuck::cast_slice(indices)[at..], to_indices);
            to_distances
                .copy_from_slice(&bytemuck::cast_slice(distances)[at..][..to_distances.len()]);
        });
        pieces.into_iter().flatten().for_each(|staging| self.return_staging(staging));
        Ok(())
    }

    /// Hands `take` each piece of a range of values, with its position in the range.
    pub(super) fn receive<T: bytemuck::Pod>(
        &self,
        queue: &Queue,
        from: &Buffer,
        values: Range<usize>,
        mut take: impl FnMut(usize, &[T]),
    ) -> Result<()> {
        for piece in parallel::ranges(values.len(), STAGING_BYTES / size_of::<T>()) {
            let offset = (values.start + piece.start) * size_of::<T>();
            let bytes = piece.len() * size_of::<T>();
            if self.pins() {
                let (queue, from) = (queue.in_opencl()?, from.in_opencl()?);
                let staging =
                    queue.start_read(from, offset, self.take_staging()?, bytes)?.wait()?;
                take(piece.start, bytemuck::cast_slice(&staging[..bytes]));
                self.return_staging(staging);
            } else {
                let mut plain = vec![T::zeroed(); piece.len()];
                queue.read(from, offset, bytemuck::cast_slice_mut(&mut plain))?;
                take(piece.start, &plain);
            }
        }
        Ok(())
    }

    /// The same, into memory of their own.
    pub(super) fn receive_all<T: bytemuck::Pod>(
        &self,
        queue: &Queue,
        from: &Buffer,
        range: Range<usize>,
    ) -> Result<Vec<T>> {
        let mut values = vec![T::zeroed(); range.len()];
        prefer_huge_pages(&mut values);
        if self.pins() {
            self.receive(queue, from, range, |at, piece| {
                values[at..][..piece.len()].copy_from_slice(piece)
            })?;
        } else if !values.is_empty() {
            queue.read(
                from,
                range.start * size_of::<T>(),
                bytemuck::cast_slice_mut(&mut values),
            )?;
        }
        Ok(values)
    }

    /// CUDA's launcher is for rows that are on the card already, so its driver's staging will do.
    fn pins(&self) -> bool {
        !self.limits().unified_memory && self.context.in_opencl().is_ok()
    }

    fn take_staging(&self) -> Result<Pinned> {
        let idle = lock(&self.idle_staging).pop();
        idle.map_or_else(|| self.context.in_opencl()?.pinned(STAGING_BYTES), Ok)
    }

    pub(super) fn return_staging(&self, staging: Pinned) {
        let mut idle = lock(&self.idle_staging);
        if idle.len() < MOST_IDLE_STAGING {
            idle.push(staging);
        }
    }
}
