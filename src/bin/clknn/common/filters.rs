//! Masks and labels, from their files to a query.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clknn::Query;
use clknn::formats::{self, Label, Part, filled};

use super::inputs::PointFile;

/// The labels of the holes among the points, and among the queries.
const OF_HOLES: [u32; 2] = [u32::MAX - 1, u32::MAX];

#[derive(clap::Args)]
#[command(next_help_heading = "Filters")]
pub struct FilterArgs {
    /// A file with 1 or true for each point that may be found, and 0 or false for the others
    #[arg(long, value_name = "FILE")]
    mask: Option<PathBuf>,

    /// A file with an integer label for each point, or FILE:NAME for a column of integers or text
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
    /// Those of the points and those of the queries, which a match must share.
    same: Option<[Vec<u32>; 2]>,
    /// Those in which it must differ.
    other: Option<[Vec<u32>; 2]>,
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
        part: Part,
    ) -> Result<Filters> {
        // Labels may be negative, wide or text, and the library's are none of those.
        let mut numbers = HashMap::new();
        let mut renumber = |label| {
            let next = u32::try_from(numbers.len()).ok().filter(|&next| next < OF_HOLES[0]);
            let next = next.filter(|_| numbers.try_reserve(1).is_ok());
            Ok(*numbers.entry(label).or_insert(next.context("there are too many labels")?))
        };
        let mut labels_for =
            |file: &PointFile, path| formats::read_labels(path, part, &file.shape(), &mut renumber);
        let labels = match self.point_labels.as_deref() {
            Some(path) => {
                let of_points = labels_for(points, path)?;
                let of_queries = match query_labels {
                    Some(path) => labels_for(queries, path)?,
                    None => {
                        let mut copy = filled(&[of_points.len()], 0)?;
                        copy.copy_from_slice(&of_points);
                        copy
                    }
                };
                Some([of_points, of_queries])
            }
            None => None,
        };
        let (same, other) = match self.matching {
            Matching::Same => (labels, None),
            Matching::Other => (None, labels),
        };
        let mask = self.mask.as_deref();
        let mask = mask.map(|path| formats::read_labels(path, part, &points.shape(), mask_entry));
        Ok(Filters {
            mask: mask.transpose()?,
            same: apart_from_holes(same, [points, queries])?,
            other,
        })
    }
}

/// The library knows a hole by its NaN, which bytes lack. So theirs get labels that match nothing.
fn apart_from_holes(
    same: Option<[Vec<u32>; 2]>,
    files: [&PointFile; 2],
) -> Result<Option<[Vec<u32>; 2]>> {
    let mut same = match same {
        Some(labels) => labels,
        None if files.iter().all(|file| file.holes.is_empty()) => return Ok(None),
        None => [filled(&[files[0].rows()], 0)?, filled(&[files[1].rows()], 0)?],
    };
    for ((labels, file), of_a_hole) in same.iter_mut().zip(files).zip(OF_HOLES) {
        let holes = labels.iter_mut().zip(&*file.holes).filter(|(_, is_hole)| **is_hole);
        holes.for_each(|(label, _)| *label = of_a_hole);
    }
    Ok(Some(same))
}

fn mask_entry(value: Label) -> Result<bool> {
    match value {
        Label::Integer(bit @ (0 | 1)) => Ok(bit == 1),
        _ => bail!("a mask holds 0 or 1 for each point, not {value}"),
    }
}

impl Filters {
    pub fn apply<'a>(&'a self, mut query: Query<'a>) -> Query<'a> {
        if let Some(mask) = &self.mask {
            query = query.filter(mask);
        }
        if let Some([points, queries]) = &self.same {
            query = query.same_label(points, queries);
        }
        if let Some([points, queries]) = &self.other {
            query = query.other_labels(points, queries);
        }
        query
    }
}
