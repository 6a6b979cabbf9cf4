//! Prints results as CSV, with a line for each neighbour, count, pair or point.

use std::io::{self, BufWriter, StdoutLock, Write};

use clknn::NO_MATCH;

use super::chunks::Found;

struct Printer<'a> {
    out: BufWriter<StdoutLock<'a>>,
    cloud_size: Option<usize>,
    id_of: &'a dyn Fn(usize) -> usize,
}

/// `cloud_size` is the number of queries in each cloud, if they are a batch.
pub fn print(
    first_query: usize,
    found: &Found,
    cloud_size: Option<usize>,
    id_of: &dyn Fn(usize) -> usize,
) -> io::Result<()> {
    let out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    let mut printer = Printer { out, cloud_size, id_of };
    if first_query == 0 {
        let cloud = if cloud_size.is_some() { "cloud," } else { "" };
        let columns = match found {
            Found::Nearest(_) | Found::Matches(_) => "query,rank,index,distance",
            Found::Counts(_) => "query,count",
            Found::Pairs(_, false) => "first,second",
            Found::Pairs(_, true) => "first,second,distance",
            Found::Clusters(_) => "point,cluster",
        };
        writeln!(printer.out, "{cloud}{columns}")?;
    }
    let in_cloud = |row: usize| cloud_size.map_or(row, |size| row % size);
    match found {
        Found::Nearest(found) => {
            let (indices, distances) = (found.indices(), found.distances());
            let rows = indices.rows().into_iter().zip(distances.rows());
            for (query, (indices, distances)) in (first_query..).zip(rows) {
                printer.matches(query, indices.iter().zip(distances))?;
            }
        }
        Found::Matches(found) => {
            for (query, (indices, distances)) in (first_query..).zip(found.rows()) {
                printer.matches(query, indices.iter().zip(distances))?;
            }
        }
        Found::Counts(found) => {
            for (query, &count) in (first_query..).zip(found.counts()) {
                printer.line(query, &[], itoa::Buffer::new().format(count))?;
            }
        }
        Found::Pairs(found, _) => {
            for (nth, pair) in found.indices().rows().into_iter().enumerate() {
                let second = in_cloud(pair[1]);
                match found.distances().get(nth) {
                    Some(&distance) => {
                        printer.line(pair[0], &[second], ryu::Buffer::new().format(distance))?
                    }
                    None => printer.line(pair[0], &[], itoa::Buffer::new().format(second))?,
                }
            }
        }
        Found::Clusters(found) => {
            for (point, &label) in found.labels().iter().enumerate() {
                let label = if label == NO_MATCH { -1 } else { in_cloud(label) as i64 };
                printer.line(point, &[], itoa::Buffer::new().format(label))?;
            }
        }
    }
    printer.out.flush()
}

impl Printer<'_> {
    fn matches<'a>(
        &mut self,
        query: usize,
        row: impl Iterator<Item = (&'a usize, &'a f64)>,
    ) -> io::Result<()> {
        let matches = row.take_while(|&(&index, _)| index != NO_MATCH);
        matches.enumerate().try_for_each(|(rank, (&index, &distance))| {
            self.line(query, &[rank, (self.id_of)(index)], ryu::Buffer::new().format(distance))
        })
    }

    /// In a batch, the line starts with the query's cloud and its row there.
    fn line(&mut self, query: usize, integers: &[usize], last: &str) -> io::Result<()> {
        let (cloud, query) =
            self.cloud_size.map_or((None, query), |size| (Some(query / size), query % size));
        for &value in cloud.iter().chain([&query]).chain(integers) {
            self.out.write_all(itoa::Buffer::new().format(value).as_bytes())?;
            self.out.write_all(b",")?;
        }
        self.out.write_all(last.as_bytes())?;
        self.out.write_all(b"\n")
    }
}
