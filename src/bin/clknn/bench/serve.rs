//! `--serve`: runs the rows that a script asks for, which times other libraries between them.
//!
//! A request is a line of JSON with `workload`, `data`, `strategy` and perhaps `rows`. The reply is
//! a line too: the row, or `error` and `is_unsupported`. If `rows` lists some queries, the script
//! does the checking, and the folder then holds the files `points`, `queries` and `indices`, the
//! last for those queries alone. They are bare values, row after row, in this machine's byte order.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;
use clknn::ErrorKind;
use clknn::formats::{Matrix, Store};
use clknn::ndarray::Axis;
use serde_json::{Value, json};

use super::generate::Data;
use super::problem::Problem;
use super::runner::Runner;
use super::supply::Supply;
use super::workloads;

struct Server<'a> {
    runner: Runner<'a>,
    folder: &'a Path,
    supply: Supply,
    /// Whether the folder has the supply's last points.
    are_points_saved: bool,
    /// The last problem, for another strategy, and whether the folder has its queries.
    last: Option<(Problem, bool)>,
}

pub fn run(runner: Runner, folder: &Path) -> Result<()> {
    let supply = Supply::default();
    let mut server = Server { runner, folder, supply, are_points_saved: false, last: None };
    for request in io::stdin().lines() {
        let reply = server.reply(&request?).unwrap_or_else(|error| {
            let kind = error.downcast_ref().map(clknn::Error::kind);
            json!({
                "error": format!("{error:#}"),
                "is_unsupported": kind == Some(ErrorKind::Unsupported),
            })
        });
        writeln!(io::stdout(), "{reply}")?;
    }
    Ok(())
}

impl Server<'_> {
    fn reply(&mut self, request: &str) -> Result<Value> {
        let request: Value = serde_json::from_str(request)?;
        let text = |key: &str| request[key].as_str().with_context(|| format!("no {key} is given"));
        let workload = workloads::named(text("workload")?).context("unknown workload")?;
        let data = Data::from_str(text("data")?, false).map_err(anyhow::Error::msg)?;
        let strategy = text("strategy")?.parse()?;
        let rows: Option<Vec<usize>> = serde_json::from_value(request["rows"].clone())?;
        ensure!(rows.iter().flatten().all(|&row| row < workload.m()), "a row is past the queries");

        let is_wanted =
            |last: &Problem| (last.workload.name, last.data) == (workload.name, data.name());
        let last = match self.last.take().filter(|(last, _)| is_wanted(last)) {
            Some(last) => last,
            None => {
                self.are_points_saved &= self.supply.has_points_of(workload, data);
                (self.supply.problem(workload, data)?, false)
            }
        };
        let (problem, are_queries_saved) = self.last.insert(last);
        let Some(rows) = rows else {
            let expected = self.runner.reference(problem)?;
            return Ok(self.runner.row(problem, strategy, expected.as_ref())?.to_json());
        };

        if !self.are_points_saved {
            save(&self.folder.join("points"), bytes_of(&problem.points)?)?;
            self.are_points_saved = true;
        }
        if !*are_queries_saved && !workload.is_self_search() {
            save(&self.folder.join("queries"), bytes_of(&problem.queries)?)?;
            *are_queries_saved = true;
        }
        let row = self.runner.row(problem, strategy, None)?;
        let indices = row.measured.found.indices().select(Axis(0), &rows);
        let indices: Vec<_> = indices.iter().map(|&index| index as i64).collect();
        save(&self.folder.join("indices"), bytemuck::cast_slice(&indices))?;
        Ok(row.to_json())
    }
}

fn bytes_of(matrix: &Matrix) -> Result<&[u8]> {
    let bytes = match matrix {
        Matrix::F32(Store::Owned(values)) => values.as_slice().map(bytemuck::cast_slice),
        Matrix::F16(Store::Owned(values)) => values.as_slice().map(bytemuck::cast_slice),
        Matrix::U8(Store::Owned(values)) => values.as_slice(),
        _ => bail!("no workload has points of this type"),
    };
    bytes.context("the points do not lie row after row")
}

fn save(path: &Path, bytes: &[u8]) -> Result<()> {
    fs::write(path, bytes).with_context(|| path.display().to_string())
}
