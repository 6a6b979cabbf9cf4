//! How the files of points and of queries are read, and how several count as one.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clknn::PointSource;
use clknn::formats::{self, Columns, NamedFormat, Table};
use clknn::ndarray::Axis;

use super::options;

pub const HOW_TO_SKIP: &str =
    "with --skip-invalid, search, graph and radius let such rows match nothing";

#[derive(clap::Args)]
pub struct ReadingArgs {
    /// The columns that hold the coordinates: names, numbers from 0, or ranges such as 0-63
    #[arg(long, value_name = "A,B,...")]
    columns: Option<Columns>,

    /// The format of stdin or of files whose names do not give it: an extension, or kitti, glove or
    /// word2vec
    #[arg(long, value_name = "NAME")]
    format: Option<NamedFormat>,

    /// Take only the first N points
    #[arg(long, value_name = "N", value_parser = options::positive())]
    rows: Option<usize>,
}

impl ReadingArgs {
    pub fn of_files(&self, points: &[PathBuf], queries: &Path) -> Reading<'_> {
        let paths = points.iter().map(PathBuf::as_path).chain([queries]);
        let is_any_unknown = paths.map(formats::known_extension).any(|known| known.is_none());
        let extension = formats::known_extension(&points[0]).filter(|_| !is_any_unknown);
        Reading {
            columns: self.columns.as_ref(),
            format: self.format.map(|format| (format, extension)),
            rows: self.rows,
            skips_invalid: false,
        }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Reading<'a> {
    pub columns: Option<&'a Columns>,
    /// A format, and the known extension of the files that have it, or `None` for all the unknown.
    pub format: Option<(NamedFormat, Option<&'static str>)>,
    /// The number of points to take.
    pub rows: Option<usize>,
    pub skips_invalid: bool,
}

impl Reading<'_> {
    /// Reads a whole file, with its columns in the order of `names` if it has the same ones.
    pub fn whole(self, path: &Path, names: &[String]) -> Result<Table> {
        self.first_rows(path, None).map(|table| in_order_of(names, table))
    }

    /// Reads files of points as one.
    pub fn points(self, paths: &[PathBuf]) -> Result<Table> {
        let first = self.first_rows(&paths[0], self.rows)?;
        let mut count = rows_in(&first);
        let mut tables = vec![(&paths[0], first)];
        for path in &paths[1..] {
            let wanted = self.rows.map(|rows| rows - count);
            if wanted == Some(0) {
                break;
            }
            let table = self.first_rows(path, wanted)?;
            count += rows_in(&table);
            tables.push((path, table));
        }
        let name = name_of(paths);
        if let Some(rows) = self.rows {
            ensure!(count == rows, "--rows is {rows}, but {name} holds only {count} points");
        }
        if paths.len() == 1 || count == rows_in(&tables[0].1) {
            return Ok(tables.swap_remove(0).1);
        }
        join(tables)
    }

    fn first_rows(self, path: &Path, rows: Option<usize>) -> Result<Table> {
        let named = self.format.filter(|&(_, known)| known == formats::known_extension(path));
        let table = formats::read(path, named.map(|(format, _)| format), self.columns, rows)?;
        match table.first_hole.as_ref().filter(|_| !self.skips_invalid) {
            Some(hole) => bail!("{}: {hole}; {HOW_TO_SKIP}", path.display()),
            None => Ok(table),
        }
    }
}

/// What messages call the points of these files.
pub fn name_of(paths: &[PathBuf]) -> String {
    match paths {
        [only] => only.display().to_string(),
        _ => format!("the join of {} files from {} on", paths.len(), paths[0].display()),
    }
}

fn rows_in(table: &Table) -> usize {
    table.matrix.points().rows()
}

/// At least one of the tables has rows.
fn join(mut tables: Vec<(&PathBuf, Table)>) -> Result<Table> {
    tables.retain(|(_, table)| rows_in(table) > 0);
    let (first_name, first) = (tables[0].0.display(), &tables[0].1);
    let (width, names) = (first.matrix.points().columns(), first.names.clone());
    let mut matrices = Vec::new();
    for (path, table) in tables {
        let (name, own_width) = (path.display(), table.matrix.points().columns());
        ensure!(table.clouds.is_none(), "{name}: the array is 3-D, and batches cannot be joined");
        ensure!(table.saved.is_none(), "{name}: a collection has ids, and so cannot be joined");
        ensure!(own_width == width, "{first_name} has {width} columns, but {name} has {own_width}");
        matrices.push(in_order_of(&names, table).matrix);
    }
    let matrix = formats::join(matrices).context("cannot join the files of points")?;
    Ok(Table { names, ..Table::new(matrix) })
}

/// Lines up a file's columns with the points' where the headers differ only in their order.
fn in_order_of(names: &[String], table: Table) -> Table {
    let sorted = |names: &[String]| {
        let mut pairs: Vec<_> = names.iter().map(|name| name.to_lowercase()).zip(0..).collect();
        pairs.sort();
        pairs.into_iter().unzip::<String, usize, Vec<_>, Vec<_>>()
    };
    let ((wanted, wanted_at), (present, present_at)) = (sorted(names), sorted(&table.names));
    if wanted != present || wanted_at == present_at {
        return table;
    }
    let mut order = vec![0; names.len()];
    for (to, from) in wanted_at.into_iter().zip(present_at) {
        order[to] = from;
    }
    log::info!("taking the columns in the order {names:?}");
    Table { matrix: table.matrix.select(Axis(1), &order), names: names.to_vec(), ..table }
}
