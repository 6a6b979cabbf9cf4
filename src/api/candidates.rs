//! Checks the caller's candidates into the rows that a search lists, on the host or on the device.

use ndarray::{ArrayView2, CowArray, Ix2};

use crate::compute::{Accelerator, Buffer, Groups, Resident};
use crate::kernels::{ListCandidates, exchange_source};
use crate::model::{Clouds, Error, Listed, NO_MATCH, Result, RowLists};
use crate::system::parallel;

pub(super) enum Candidates<'a> {
    Given(CowArray<'a, usize, Ix2>),
    Checked(RowLists),
    /// As [`Listed::Addressed`].
    Addressed {
        address: u64,
        width: usize,
    },
}

/// The error for a radius search that has them.
pub(crate) fn candidates_need_k() -> Error {
    Error::invalid("candidates go with a search for the k nearest; give that a max_distance")
}

impl Candidates<'_> {
    /// For points and queries in these clouds.
    pub fn checked(self, points: &Clouds, queries: &Clouds) -> Result<Self> {
        match &self {
            Self::Given(given) => lists_of(given.view(), points, queries).map(Self::Checked),
            _ => Ok(self),
        }
    }

    /// `None` until they have been checked.
    pub fn listed(&self) -> Option<Listed<'_>> {
        match *self {
            Self::Given(_) => None,
            Self::Checked(ref lists) => Some(Listed::Own(lists)),
            Self::Addressed { address, width } => Some(Listed::Addressed { address, width }),
        }
    }
}

fn lists_of(given: ArrayView2<'_, usize>, points: &Clouds, queries: &Clouds) -> Result<RowLists> {
    let size = points.equal_size.unwrap_or(points.total_rows());
    RowLists::new(given.dim(), |query, rows| {
        let start = points.equal_size.map_or(0, |size| size * queries.holding(query));
        for &row in given.row(query).into_iter().filter(|&&row| row != NO_MATCH) {
            if row >= size {
                // Read as signed, it is the number that Python has given.
                let (row, last) = (row as isize, size - 1);
                return Err(Error::invalid(format!(
                    "query {query} has the candidate {row}; it must be from 0 to {last}, or -1 for none"
                )));
            }
            rows.push((start + row) as u32);
        }
        Ok(())
    })
}

/// Does the same with a table of `i64` on the device, as `cl/exchange.cl` describes, and sets both flags in the place of
/// an error. Each run of `cloud_queries` queries has a cloud of `size` points.
pub(super) fn list_on_device(
    accelerator: &Accelerator,
    (candidates, (queries, width)): (&Buffer, (usize, usize)),
    (size, cloud_queries): (usize, usize),
    [halt, notice]: [&Buffer; 2],
) -> Result<Resident> {
    let slot_bits = (2 * width).next_power_of_two().ilog2().max(1);
    let program = accelerator.context.program(&exchange_source())?;
    let listed = accelerator.run(|run| {
        let at_once = (run.budget.work_bytes / (4 << slot_bits)).clamp(1, queries.max(1));
        let (rows, lease) =
            (run.resident(4 * queries * width)?, run.lease([at_once * (4 << slot_bits)])?);
        for range in parallel::ranges(queries, at_once) {
            let kernel = ListCandidates {
                candidates,
                tables: &lease.buffers[0],
                rows: &rows,
                halt,
                notice,
                first_query: range.start,
                width,
                slot_bits,
                size,
                cloud_queries,
            };
            let work = Groups { count: range.len(), entries: 4 * width };
            run.launch_groups("filter", &program, work, &kernel)?;
        }
        run.wait_and_recycle(lease).map(|()| rows)
    });
    Ok(listed?.0)
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;

    use super::*;
    use crate::model::{Division, NO_ROW};
    use crate::tests::problem::device;

    #[test]
    fn a_device_lists_the_rows_that_the_host_does() {
        let accelerator = Accelerator::new(device(), None).unwrap();
        let clouds = |rows| Clouds::new(Division::Equal(3), rows, "rows").unwrap();
        for (width, odd_one) in [(1, 0), (70, 49), (70, 50), (5, -2), (5, 1 << 32)] {
            let mut given =
                Array2::from_shape_fn((6, width), |(a, b)| ((a + b * b) % 51) as i64 - 1);
            given[[5, width - 1]] = odd_one;
            let sent = accelerator
                .run(|run| Ok([run.holding(given.as_slice().unwrap())?, run.holding(&[0])?]));
            let [table, flag] = &sent.unwrap().0;
            let rows =
                list_on_device(&accelerator, (table, given.dim()), (50, 2), [flag, flag]).unwrap();
            let read = |buffer: &Buffer, count| {
                accelerator.run(|run| run.read::<u32>(buffer, count)).unwrap().0
            };
            let expected =
                lists_of(given.mapv(|row| row as usize).view(), &clouds(150), &clouds(6));
            assert_eq!(read(flag, 1) == [1], expected.is_err(), "{odd_one}");
            assert_eq!(expected.is_ok(), (0..50).contains(&odd_one));
            let Ok(expected) = expected else { continue };
            for (query, own) in read(&rows, given.len()).chunks(width).enumerate() {
                let [own, expected] = [own, Listed::Own(&expected).of(query)].map(|rows| {
                    let mut rows =
                        Vec::from_iter(rows.iter().copied().filter(|&row| row != NO_ROW));
                    rows.sort_unstable();
                    rows
                });
                assert_eq!(own, expected);
            }
        }
    }
}
