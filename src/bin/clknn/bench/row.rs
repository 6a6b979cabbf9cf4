//! One measurement, as a line of the table or of JSON.

use clknn::{Neighbours, Strategy};
use serde_json::{Value, json};

use super::measure::Measurement;
use super::workload::Workload;
use crate::common::compare;
use crate::common::json::{milliseconds, with_report};

pub const HEADER: &str = "workload            data       strategy     device ms    host ms  \
    build ms  first ms  peak MiB  scratch  rescored  stepped  wrong  bits  kernel ms";

pub struct Row {
    pub workload: Workload,
    pub data: &'static str,
    pub requested: Strategy,
    pub measured: Measurement,
    pub peak_memory: Option<u64>,
    pub check: Option<Check>,
}

pub struct Check {
    queries: usize,
    wrong_sets: usize,
    pub mismatch: Option<String>,
}

impl Check {
    pub fn new(found: &Neighbours, expected: &Neighbours) -> Self {
        Self {
            queries: expected.indices().nrows(),
            wrong_sets: compare::wrong_sets(found, expected),
            mismatch: compare::first_mismatch(found, expected),
        }
    }
}

impl Row {
    pub fn to_json(&self) -> Value {
        let Workload { name, n, d, k, metric, .. } = self.workload;
        let (measured, check) = (&self.measured, self.check.as_ref());
        let row = json!({
            "workload": name,
            "data": self.data,
            "n": n, "m": self.workload.m(), "d": d, "k": k,
            "metric": metric.name(),
            "requested_strategy": self.requested.name(),
            "on_device_ms": milliseconds(measured.on_device),
            "host_to_host_ms": milliseconds(measured.host_to_host),
            "build_ms": milliseconds(measured.build),
            "first_call_ms": milliseconds(measured.first_call),
            "peak_memory_bytes": self.peak_memory,
            "checked_queries": check.map_or(0, |check| check.queries),
            "wrong_sets": check.map(|check| check.wrong_sets),
            "identical": check.map(|check| check.mismatch.is_none()),
        });
        with_report(row, &measured.report)
    }

    pub fn to_text(&self) -> String {
        let (measured, report) = (&self.measured, &self.measured.report);
        let mebibytes = |bytes: u64| bytes.div_ceil(1 << 20);
        let (wrong, bits) = match &self.check {
            Some(Check { wrong_sets, mismatch, .. }) => {
                (wrong_sets.to_string(), if mismatch.is_none() { "same" } else { "DIFF" })
            }
            None => ("-".to_owned(), "-"),
        };
        let kernels = report.kernel_times().iter();
        let kernels: Vec<_> =
            kernels.map(|&(name, time)| format!("{name} {:.2}", milliseconds(time))).collect();
        format!(
            "{:<19} {:<10} {:<11} {:>10.3} {:>10.3} {:>9.1} {:>9.1} {:>9} {:>8} {:>9.1} {:>8} \
             {wrong:>6} {bits:>5}  {}",
            self.workload.name,
            self.data,
            report.strategy().name(),
            milliseconds(measured.on_device),
            milliseconds(measured.host_to_host),
            milliseconds(measured.build),
            milliseconds(measured.first_call),
            self.peak_memory.map_or("-".to_owned(), |bytes| mebibytes(bytes).to_string()),
            mebibytes(report.scratch_bytes()),
            report.rescored() as f64 / self.workload.m() as f64,
            report.stepped_down(),
            kernels.join(", "),
        )
    }
}
