//! Whether a graph gains from scoring each pair once, and in what bands.

use std::iter::successors;

use super::chunk::ChunkPlan;
use super::experience::Experience;
use super::load::Load;
use super::memory::Budget;
use super::rates::Rates;
use super::screen::least_screen_seconds;
use super::shape::{ScanShape, Shape};
use crate::model::{Layout, Limits};

/// The estimates are too rough to chase a smaller share of the scan.
const LEAST_SAVED_SHARE: f64 = 0.1;

/// What it takes the host to deal a row to its band.
const SECONDS_PER_ROW: f64 = 1.5e-8;

/// A sample is a small share of the points, so one of this many bands still takes no longer than a scan.
const SAMPLED_BANDS: usize = 8;

#[derive(Clone, Copy, Debug)]
pub(crate) struct BandPlan {
    /// Its queries are those of one band, and fill whole tiles.
    pub chunk: ChunkPlan,
    /// For the sample that comes first, which takes the rows of several bands at once.
    pub radii: ChunkPlan,
    /// So many rows may lose hits before the bands are given up.
    pub spare_rows: usize,
    pub saved_seconds: f64,
}

impl BandPlan {
    /// The plan that saves the most, if any saves enough.
    pub fn new(
        (limits, budget): (&Limits, &Budget),
        load: &Load,
        (scan, layout): (&ScanShape, Layout),
        experience: Experience,
    ) -> Option<Self> {
        if !load.is_mutual {
            return None;
        }
        let (rates, points, queries) = (Rates::of(limits), load.cloud_points, load.queries as f64);
        let per_pair =
            (layout.columns as f64).max(scan.products_per_pair) / scan.products_per_second;
        let (per_query, spare_rows) = (points as f64 * per_pair, points / 128 + 16);
        let scanned_by_all = (points - load.queries + spare_rows) as f64;
        let packing = 8.0 * (points * layout.columns) as f64 / rates.f64_products;
        let saves_enough = |saved: f64| saved > LEAST_SAVED_SHARE * queries * per_query;

        // A band is one wave of work-groups, so more slices make it narrower.
        let width = |slices: usize| {
            let rows = scan.concurrent_groups / slices * scan.block;
            let rows = rows - rows % scan.point_tile;
            let is_short = rows as f64 * per_query <= budget.launch_time.as_secs_f64();
            let busy = (rows * slices) as f64 / (scan.concurrent_groups * scan.block) as f64;
            let scanning = (scanned_by_all + (queries + rows as f64) / 2.0) * per_pair / busy;
            let spent = scanning + least_screen_seconds(&rates) / rows as f64 + SECONDS_PER_ROW;
            let saved = queries * (per_query - spent) - packing;
            (saves_enough(saved) && (is_short || rows <= scan.block))
                .then_some((rows, slices, saved))
        };
        let all_slices = successors(Some(1), |slices| Some(slices + 1 + slices / 4));
        let all_slices = all_slices.take_while(|&slices| slices <= scan.concurrent_groups);
        let mut widths = Vec::from_iter(all_slices.filter_map(width));
        widths.sort_by(|(.., a), (.., b)| b.total_cmp(a));

        let hit_inflation = scan.hit_inflation * experience.crowding().max(1.0);
        let (scan, columns) = (&ScanShape { hit_inflation, ..*scan }, layout.columns);
        // What sending a hit to an inbox costs, as fitted to PoCL and to an H100.
        let gathers_per_hit = if limits.is_cpu() { 32.0 } else { 12.0 };
        let if_it_fits = |(rows, slices, saved): (usize, usize, f64)| {
            let shape = Shape { points, fewest_points: points, queries: rows, columns, k: load.k };
            let chunk = ChunkPlan::for_band(scan, &shape, slices)?;
            let fits = |chunk: &ChunkPlan| {
                let own_bytes = (chunk.queries + scan.block) * (layout.row_bytes() + 64);
                chunk.buffer_sizes().iter().sum::<usize>() + own_bytes <= budget.work_bytes
            };
            let queries_at_once = load.queries.min(SAMPLED_BANDS * rows);
            let radii = ChunkPlan::for_radii(scan, &Shape { queries: queries_at_once, ..shape });
            let radii = radii.filter(fits).unwrap_or(chunk);
            let sending = chunk.expected_hits(scan, &shape) * gathers_per_hit / rates.gathers;
            let saved_seconds = saved - queries * sending;
            fits(&chunk).then_some(Self { chunk, radii, spare_rows, saved_seconds })
        };
        widths.into_iter().find_map(if_it_fits).filter(|plan| saves_enough(plan.saved_seconds))
    }
}
