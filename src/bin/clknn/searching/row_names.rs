//! The names that `--id-column` gives the rows, as cells of CSV.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use clknn::formats::NoSuchColumn;

use crate::common::inputs::PointFile;
use crate::common::options::WrongUsage;
use crate::common::reading::Reading;

/// A side that has none is printed by its numbers.
#[derive(Default)]
pub struct RowNames {
    pub points: Vec<String>,
    queries: Option<Vec<String>>,
}

impl RowNames {
    /// One column names the rows of each side that has it. Of two, each side must have its own.
    pub fn read(
        reading: Reading,
        points: (&[PathBuf], &PointFile),
        queries: Option<(&Path, &PointFile)>,
    ) -> Result<Self> {
        let (of_points, of_queries, is_shared) = match (reading.id_columns, queries) {
            ([], _) => return Ok(Self::default()),
            ([both], _) => (both, both, true),
            ([of_points, of_queries], Some(_)) => (of_points, of_queries, false),
            _ => bail!(WrongUsage(
                "--id-column takes a name, and a second only for a file of queries".into()
            )),
        };
        let points = names(reading, points, of_points, reading.part.rows);
        let Some((path, file)) = queries else {
            return Ok(Self { points: points?, queries: None });
        };
        let queries = names(reading, (&[path.to_owned()], file), of_queries, None);
        let is_lacking =
            |side: &Result<_>| side.as_ref().is_err_and(|error| error.is::<NoSuchColumn>());
        let (points, queries) = match (is_lacking(&points), is_lacking(&queries)) {
            (true, false) if is_shared => (Vec::new(), queries?),
            (false, true) if is_shared => (points?, Vec::new()),
            _ => (points?, queries?),
        };
        Ok(Self { points, queries: Some(queries) })
    }

    pub fn queries(&self) -> &[String] {
        self.queries.as_ref().unwrap_or(&self.points)
    }
}

fn names(
    reading: Reading,
    (paths, file): (&[PathBuf], &PointFile),
    column: &str,
    most: Option<usize>,
) -> Result<Vec<String>> {
    if file.rows() == 0 {
        return Ok(Vec::new());
    }
    let name = &file.name;
    ensure!(
        file.has_named_columns(),
        NoSuchColumn(format!(
            "{name}: --id-column needs a table with a header, to find {column:?} in"
        ))
    );
    let mut all = Vec::new();
    for path in paths {
        ensure!(path != Path::new("-"), "--id-column reads a file twice, so it cannot be stdin");
        all.append(&mut reading.names(path, column)?);
    }
    all.truncate(most.unwrap_or(usize::MAX));
    ensure!(
        all.len() == file.rows(),
        "{name}: {column:?} has {} values for {} rows",
        all.len(),
        file.rows()
    );
    all.into_iter().map(as_cell).collect()
}

fn as_cell(name: String) -> Result<String> {
    let mut writer = csv::WriterBuilder::new().buffer_capacity(64).from_writer(Vec::new());
    // A field that is alone in its record would be quoted if it is empty.
    writer.write_record([&name, ""])?;
    let mut cell = String::from_utf8(writer.into_inner()?)?;
    cell.truncate(cell.len() - ",\n".len());
    Ok(cell)
}
