//! Prints results as CSV, with a line for each neighbour, count, pair or point.

use std::io::{self, BufWriter, StdoutLock, Write};

use clknn::NO_MATCH;

use super::chunks::Found;
use super::row_names::RowNames;

struct Printer<'a> {
    out: BufWriter<StdoutLock<'a>>,
    cloud_size: Option<usize>,
    id_of: &'a dyn Fn(usize) -> usize,
    names: &'a RowNames,
}

/// `cloud_size` is the number of queries in each cloud, if they are a batch.
pub fn print(
    first_query: usize,
    found: &Found,
    cloud_size: Option<usize>,
    id_of: &dyn Fn(usize) -> usize,
    names: &RowNames,
) -> io::Result<()> {
    let out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    let mut printer = Printer { out, cloud_size, id_of, names };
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
        Found::Nearest(found) => printer.matches(first_query, found.rows())?,
        Found::Matches(found) => printer.matches(first_query, found.rows())?,
        Found::Counts(found) => {
            for (query, &count) in (first_query..).zip(found.counts()) {
                printer.line(query, &[Cell::Number(count)])?;
            }
        }
        Found::Pairs(found, _) => {
            for (nth, pair) in found.indices().rows().into_iter().enumerate() {
                let second = Cell::Point(in_cloud(pair[1]));
                match found.distances().get(nth) {
                    Some(&distance) => {
                        printer.line(pair[0], &[second, Cell::Distance(distance)])?
                    }
                    None => printer.line(pair[0], &[second])?,
                }
            }
        }
        Found::Clusters(found) => {
            for (point, &label) in found.labels().iter().enumerate() {
                let label =
                    if label == NO_MATCH { Cell::NoPoint } else { Cell::Point(in_cloud(label)) };
                printer.line(point, &[label])?;
            }
        }
    }
    printer.out.flush()
}

#[derive(Clone, Copy)]
enum Cell {
    Number(usize),
    Point(usize),
    NoPoint,
    Distance(f64),
}

impl Printer<'_> {
    fn matches<'a>(
        &mut self,
        first_query: usize,
        rows: impl Iterator<Item = (&'a [usize], &'a [f64])>,
    ) -> io::Result<()> {
        for (query, (indices, distances)) in (first_query..).zip(rows) {
            for (rank, (&index, &distance)) in indices.iter().zip(distances).enumerate() {
                self.line(
                    query,
                    &[Cell::Number(rank), Cell::Point(index), Cell::Distance(distance)],
                )?;
            }
        }
        Ok(())
    }

    /// In a batch, the line starts with the query's cloud and its row there.
    fn line(&mut self, query: usize, cells: &[Cell]) -> io::Result<()> {
        let (Self { out, cloud_size, id_of, names }, mut digits) = (self, itoa::Buffer::new());
        let mut write = |text: &str| out.write_all(text.as_bytes());
        if let Some(size) = *cloud_size {
            write(digits.format(query / size))?;
            write(",")?;
        }
        let row = cloud_size.map_or(query, |size| query % size);
        write(names.queries().get(query).map_or_else(|| digits.format(row), String::as_str))?;
        for &cell in cells {
            write(",")?;
            match cell {
                Cell::Number(number) => write(digits.format(number)),
                Cell::Point(index) => match names.points.get(index) {
                    Some(name) => write(name),
                    None => write(digits.format(id_of(index))),
                },
                Cell::NoPoint => write(if names.points.is_empty() { "-1" } else { "" }),
                Cell::Distance(distance) => write(ryu::Buffer::new().format(distance)),
            }?;
        }
        write("\n")
    }
}
