//! The JSON fields that `search --report` and `bench --json` share.

use std::time::Duration;

use clknn::Report;
use serde_json::{Map, Value, json};

pub fn milliseconds(time: Duration) -> f64 {
    time.as_micros() as f64 / 1e3
}

/// The fields of `object`, followed by the report's.
pub fn with_report(mut object: Value, report: &Report) -> Value {
    let times = report.kernel_times().iter();
    let times: Map<_, _> = times.map(|&(name, t)| (name.into(), milliseconds(t).into())).collect();
    object["device"] = json!(report.device());
    object["route"] = json!(report.route());
    object["strategy"] = json!(report.strategy().name());
    object["kernel_ms"] = times.into();
    object["rescored"] = json!(report.rescored());
    object["stepped_down"] = json!(report.stepped_down());
    object["exact_queries"] = json!(report.exact_queries());
    object["scratch_bytes"] = json!(report.scratch_bytes());
    object
}
