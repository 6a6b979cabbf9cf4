//! The arguments that the searching commands share.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clknn::formats;
use clknn::{Metric, Strategy};

use crate::common::filters::FilterArgs;
use crate::common::given::IsMetricGiven;
use crate::common::inputs::PointFile;
use crate::common::options::{self, EngineArgs, WrongUsage};
use crate::common::reading::ReadingArgs;

/// Stands for the file of a flag that was given without one. No argument can hold it.
pub const NO_FILE: &str = "\0";

pub fn after_help(examples: &str) -> String {
    format!(
        "\
Files hold a point in each row, and their extension gives the format:
  {}
Any may end in .gz. FILE:NAME is one array of a file that holds several, or some columns of a table.
A 3-D array is a batch of clouds. The name - is text on stdin or stdout. With no output file, the
results go to stdout as CSV: query,rank,index,distance. All but the distances count from 0.

Examples:{examples}",
        formats::extensions()
    )
}

#[derive(clap::Args)]
pub struct SharedArgs {
    // It comes first, since reading `metric` takes that out of the matches.
    #[command(flatten)]
    pub is_metric_given: IsMetricGiven,

    /// The distance to rank by
    #[arg(long, value_name = "NAME", default_value = "euclidean", ignore_case = true)]
    #[arg(value_parser = options::metric())]
    pub metric: Metric,

    #[command(flatten)]
    pub reading: ReadingArgs,

    /// The lengths of a box that wraps around, one for all columns or for each; a length of 0 does not
    #[arg(
        long = "box",
        value_name = "LX,LY,...",
        value_delimiter = ',',
        allow_negative_numbers = true
    )]
    pub box_lengths: Option<Vec<f64>>,

    /// Let rows with a NaN, an infinity or an empty cell match nothing; they keep their numbers
    #[arg(long)]
    pub skip_invalid: bool,

    /// Let k be more than the number of points; the rows then end as short rows do
    #[arg(long)]
    pub pad: bool,

    /// Print this column's values in place of row numbers; a second name is the queries' column
    #[arg(long, value_name = "NAME[,NAME]", value_delimiter = ',')]
    pub id_column: Vec<String>,

    /// Write the indices here; .npy holds int64, and a short row ends in -1
    #[arg(long, value_name = "FILE")]
    pub indices: Option<PathBuf>,

    /// Write the distances here; .npy holds float64, and a short row ends in inf
    #[arg(long, value_name = "FILE")]
    pub distances: Option<PathBuf>,

    /// Write JSON here: device, strategy, time per kernel, pairs scored in float64
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,

    #[command(flatten)]
    pub engine: EngineArgs,

    /// How to find the candidates; it changes the speed, never the answer
    #[arg(long, value_name = "NAME", default_value = "auto", ignore_case = true)]
    #[arg(value_parser = options::strategy())]
    pub strategy: Strategy,

    #[command(flatten)]
    pub filters: FilterArgs,
}

impl SharedArgs {
    pub fn distances_file(&self) -> Option<&Path> {
        self.distances.as_deref().filter(|&path| path != Path::new(NO_FILE))
    }

    pub fn check_radius(&self, radius: f64, points: &Path) -> Result<()> {
        ensure!(!radius.is_nan(), WrongUsage("the radius must be a number".into()));
        // A saved collection's metric is not known yet. The search checks the radius against that.
        let is_saved = points.extension().is_some_and(|own| own.eq_ignore_ascii_case("clknn"));
        ensure!(
            radius >= 0.0 || self.metric == Metric::Dot || is_saved,
            WrongUsage(format!("the radius is {radius}; only --metric dot has distances below 0"))
        );
        Ok(())
    }

    /// A saved collection is searched by its own metric, unless the user names another.
    pub fn metric_for(&self, points: &PointFile) -> Metric {
        let saved = points.saved.as_ref().filter(|_| !self.is_metric_given.0);
        saved.map_or(self.metric, |saved| saved.metric)
    }
}
