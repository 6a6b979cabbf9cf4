//! Masks and labels, from their files to a query.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clknn::Query;
use clknn::formats;

use crate::common::inputs::PointFile;

#[derive(clap::Args)]
#[command(next_help_heading = "Filters")]
pub struct FilterArgs {
    /// A file with 1 or true for each point that may be found, and 0 or false for the others
    #[arg(long, value_name = "FILE")]
    mask: Option<PathBuf>,

    /// A file with an integer label for each point
    #[arg(long, value_name = "FILE")]
    point_labels: Option<PathBuf>,

    /// Which labels a query may find, compared with its own
    #[arg(long = "match", value_name = "WHICH", default_value = "same", ignore_case = true)]
    #[arg(requires = "point_labels")]
    matching: Matching,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Matching {
    Same,
    Other,
}

pub struct Filters {
    mask: Option<Vec<bool>>,
    point_labels: Option<Vec<u32>>,
    /// `None` if the points are their own queries.
    query_labels: Option<Vec<u32>>,
    matching: Matching,
}

impl FilterArgs {
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.mask.as_deref().into_iter().chain(self.point_labels.as_deref())
    }

    pub fn has_labels(&self) -> bool {
        self.point_labels.is_some()
    }

    pub fn read(
        &self,
        points: &PointFile,
        queries: &PointFile,
        query_labels: Option<&Path>,
    ) -> Result<Filters> {
        // Labels may be negative or wide, and the library's are neither.
        let mut numbers = HashMap::new();
        let mut renumber = |label| {
            let next = u32::try_from(numbers.len()).context("there are too many labels")?;
            Ok(*numbers.entry(label).or_insert(next))
        };
        Ok(Filters {
            mask: read_for(points, self.mask.as_deref(), mask_entry)?,
            point_labels: read_for(points, self.point_labels.as_deref(), &mut renumber)?,
            query_labels: read_for(queries, query_labels, &mut renumber)?,
            matching: self.matching,
        })
    }
}

fn read_for<T>(
    file: &PointFile,
    path: Option<&Path>,
    convert: impl FnMut(i128) -> Result<T>,
) -> Result<Option<Vec<T>>> {
    path.map(|path| formats::read_integers(path, &file.shape(), convert)).transpose()
}

fn mask_entry(value: i128) -> Result<bool> {
    match value {
        0 | 1 => Ok(value == 1),
        _ => bail!("a mask holds 0 or 1 for each point, not {value}"),
    }
}

impl Filters {
    pub fn apply<'a>(&'a self, mut query: Query<'a>) -> Query<'a> {
        if let Some(mask) = &self.mask {
            query = query.filter(mask);
        }
        let Some(points) = &self.point_labels else { return query };
        let queries = self.query_labels.as_ref().unwrap_or(points);
        match self.matching {
            Matching::Same => query.same_label(points, queries),
            Matching::Other => query.other_labels(points, queries),
        }
    }
}
