//! How the files of points and of queries are read, and how several count as one.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clknn::PointSource;
use clknn::formats::{self, Header, NamedFormat, Part, Role, Table};

use super::names::in_order_of;
use super::options;

pub const HOW_TO_SKIP: &str =
    "with --skip-invalid, search, graph and radius let such rows match nothing";

#[derive(clap::Args)]
pub struct ReadingArgs {
    /// The columns that hold the coordinates: names, numbers from 0, or ranges such as 0-63
    #[arg(long, value_name = "A,B,...")]
    columns: Option<formats::Columns>,

    /// The columns of the queries, where they are not those of --columns
    #[arg(long, value_name = "A,B,...")]
    query_columns: Option<formats::Columns>,

    /// The format of stdin or of files whose names do not give it: an extension, or kitti, glove or
    /// word2vec
    #[arg(long, value_name = "NAME")]
    format: Option<NamedFormat>,

    /// Take only the first N points
    #[arg(long, value_name = "N", value_parser = options::positive())]
    rows: Option<usize>,

    /// Whether a doubtful first line of text, such as 0,1,2, is a header
    #[arg(long, value_name = "WHICH", ignore_case = true)]
    header: Option<Answer>,

    /// What separates the cells of text, such as ';' or tab; by default it is worked out
    #[arg(long, value_name = "CHAR", value_parser = parse_separator)]
    separator: Option<u8>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Answer {
    Yes,
    No,
}

fn parse_separator(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" | b"\t" => Ok(b'\t'),
        b"space" | b" " => Ok(b' '),
        &[mark] if mark.is_ascii_punctuation() && !b"\"#.+-".contains(&mark) => Ok(mark),
        _ => Err("expected tab, space, or a mark such as ';' that is no part of a number"),
    }
}

impl ReadingArgs {
    pub fn of_files(&self, points: &[PathBuf], queries: &Path) -> Reading<'_> {
        let paths = points.iter().map(PathBuf::as_path).chain([queries]);
        let is_any_unknown = paths.map(formats::known_extension).any(|known| known.is_none());
        let extension = formats::known_extension(&points[0]).filter(|_| !is_any_unknown);
        let header = match self.header {
            None => Header::Unsaid,
            Some(Answer::Yes) => Header::Yes,
            Some(Answer::No) => Header::No,
        };
        let Self { rows, separator, .. } = *self;
        let part =
            Part { columns: self.columns.as_ref(), rows, header, separator, ..Part::default() };
        let format = self.format.map(|format| (format, extension));
        Reading { part, query_columns: self.query_columns.as_ref(), format, ..Reading::default() }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Reading<'a> {
    /// What is wanted of the points.
    pub part: Part<'a>,
    pub query_columns: Option<&'a formats::Columns>,
    /// A format, and the known extension of the files that have it, or `None` for all the unknown.
    pub format: Option<(NamedFormat, Option<&'static str>)>,
    /// Masks, labels and radii, which may be columns of the same files.
    pub other_inputs: &'a [&'a Path],
    /// The columns that name the rows.
    pub id_columns: &'a [String],
}

impl Reading<'_> {
    /// Reads a whole file, with its columns in the order of `names` if it has the same ones.
    pub fn queries(self, path: &Path, names: &[String]) -> Result<Table> {
        let columns = self.query_columns.or(self.part.columns);
        let table =
            self.one(path, Part { rows: None, role: Role::Queries, columns, ..self.part })?;
        in_order_of(names, table).with_context(|| path.display().to_string())
    }

    /// What holds for a list with a value for each row too.
    pub fn of_lists(self) -> Part<'static> {
        Part { header: self.part.header, separator: self.part.separator, ..Part::default() }
    }

    /// Reads files of points as one.
    pub fn points(self, paths: &[PathBuf]) -> Result<Table> {
        let first = self.one(&paths[0], self.part)?;
        let mut count = rows_in(&first);
        let mut tables = vec![(&paths[0], first)];
        for path in &paths[1..] {
            let wanted = self.part.rows.map(|rows| rows - count);
            if wanted == Some(0) {
                break;
            }
            let table = self.one(path, Part { rows: wanted, ..self.part })?;
            count += rows_in(&table);
            tables.push((path, table));
        }
        let name = name_of(paths);
        if let Some(rows) = self.part.rows {
            ensure!(count == rows, "--rows is {rows}, but {name} holds only {count} points");
        }
        if paths.len() == 1 || count == rows_in(&tables[0].1) {
            return Ok(tables.swap_remove(0).1);
        }
        join(tables)
    }

    /// The values of one column, for each row that a file has.
    pub fn names(self, path: &Path, column: &str) -> Result<Vec<String>> {
        let part = Part { keeps_holes: self.part.keeps_holes, ..self.of_lists() };
        formats::read_names(path, self.format_of(path), part, column)
    }

    fn format_of(self, path: &Path) -> Option<NamedFormat> {
        self.format.filter(|&(_, known)| known == formats::known_extension(path)).map(|own| own.0)
    }

    fn one(self, path: &Path, part: Part) -> Result<Table> {
        let others = self.other_inputs.iter().map(|other| formats::file_and_array(other));
        let left_out: Vec<_> = others
            .filter(|&(file, _)| is_same_file(file, path))
            .filter_map(|(_, name)| name)
            .chain(self.id_columns.iter().map(String::as_str))
            .collect();
        let table =
            formats::read(path, self.format_of(path), Part { left_out: &left_out, ..part })?;
        if let Some(warning) = &table.warning {
            log::warn!("{}: {warning}", path.display());
        }
        match table.first_hole.as_ref().filter(|_| !part.keeps_holes) {
            Some(hole) => bail!("{}: {hole}; {HOW_TO_SKIP}", path.display()),
            None => Ok(table),
        }
    }
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    one == other
        || one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|own| own == one))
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
    let (first_name, width) = (tables[0].0.display(), tables[0].1.matrix.points().columns());
    let all = || tables.iter().map(|(_, table)| table);
    let names =
        all().map(|table| &table.names).find(|own| !own.is_empty()).cloned().unwrap_or_default();
    let has_header = all().any(|table| table.has_header);
    let doubt = tables[0].1.doubt.clone().filter(|_| all().all(|table| table.doubt.is_some()));
    let mut parts = Vec::new();
    for (path, table) in tables {
        let (name, own_width) = (path.display(), table.matrix.points().columns());
        ensure!(table.clouds.is_none(), "{name}: the array is 3-D, and batches cannot be joined");
        ensure!(table.saved.is_none(), "{name}: a collection has ids, and so cannot be joined");
        ensure!(own_width == width, "{first_name} has {width} columns, but {name} has {own_width}");
        parts.push(in_order_of(&names, table).with_context(|| name.to_string())?);
    }
    let whole = formats::join(parts).context("cannot join the files of points")?;
    Ok(Table { names, has_header, doubt, ..whole })
}
