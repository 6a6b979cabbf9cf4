//! What it costs to use a device at all. The figures are an H100's, and `benches/run.py routes` prints
//! the times to refit them by.

use super::load::Load;

/// Loading the drivers, opening the card and building the first kernels.
pub(crate) const START_SECONDS: f64 = 0.4;

/// No search from the host's memory takes less, however small it is.
const LEAST_CALL_SECONDS: f64 = 7e-5;

/// Bytes a second, of a search's queries and results, and of points in bulk.
const TRANSIT_RATE: f64 = 1e10;
const UPLOAD_RATE: f64 = 2e10;

/// What sending the queries and fetching the results add to the kernels' time.
pub(crate) fn transit_seconds(load: &Load) -> f64 {
    let bytes = load.queries as f64 * (load.row_bytes() + 12.0 * load.k as f64);
    LEAST_CALL_SECONDS + bytes / TRANSIT_RATE
}

/// What sending lists of so many rows in all takes.
pub(crate) fn lists_seconds(rows: usize) -> f64 {
    4.0 * rows as f64 / TRANSIT_RATE
}

pub(crate) fn upload_seconds(load: &Load) -> f64 {
    LEAST_CALL_SECONDS / 2.0 + load.points() * load.row_bytes() / UPLOAD_RATE
}
