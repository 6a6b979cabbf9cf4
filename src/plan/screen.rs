//! What a screen costs.

use super::experience::Experience;
use super::groups::groups_ahead;
use super::load::Load;
use super::rates::Rates;
use super::shape::{ScanShape, Shape};
use crate::model::{ElementType, Format, Layout, Limits, Metric, Scaling};

/// What the host takes for each row, if one in ten has a duplicate.
const SORTING_SECONDS: f64 = 3e-9;

/// What a query that needs more attempts costs, in queries that do not.
const MISS_COST: f64 = 6.0;

/// What a query's work-groups in threshold, select and finish cost, in f32 products.
const PRODUCTS_PER_QUERY: f64 = 6e4;

/// The hits for each point within the radius, where only the sums' error is left.
const UNROUNDED_INFLATION: f64 = 2.0;

/// No screened search takes less.
pub(crate) fn least_screen_seconds(rates: &Rates) -> f64 {
    2.0 * rates.wait + 18.0 * rates.launch
}

pub(crate) fn screen_seconds(
    limits: &Limits,
    load: &Load,
    scan: &ScanShape,
    layout: Layout,
    experience: Experience,
) -> f64 {
    let (points, columns, k) = (load.cloud_points, layout.columns, load.k);
    // The sample's share that costs as much as the needless hits, and the points within its radius.
    let per_hit = usual_inflation(load, scan, layout) * scan.products_per_hit;
    let share = (5.0 * per_hit / (points * (columns + 32)) as f64).sqrt().min(1.0);
    let within_radius =
        k as f64 + (1.0 - share) * (5.0 * (k as f64 / share).sqrt() + 5.0 / share) + 2.0;
    sampled_seconds(limits, load, (scan, layout), [share, within_radius], experience)
}

fn usual_inflation(load: &Load, scan: &ScanShape, layout: Layout) -> f64 {
    if is_unrounded(load, layout) { UNROUNDED_INFLATION } else { scan.hit_inflation }
}

/// The same for a sample that is this share of the points, and whose radius holds so many.
pub(super) fn sampled_seconds(
    limits: &Limits,
    load: &Load,
    (scan, layout): (&ScanShape, Layout),
    [share, within_radius]: [f64; 2],
    experience: Experience,
) -> f64 {
    let (rates, queries) = (&Rates::of(limits), load.queries as f64);
    let (points, columns, k) = (load.cloud_points, layout.columns, load.k);
    let inflation = usual_inflation(load, scan, layout) * experience.crowding();
    let inflation = inflation.max(blurring(load, layout, scan));
    // Every work-group also takes time to start.
    let rows =
        (points.next_multiple_of(scan.point_tile) + 2 * scan.point_tile) as f64 * (1.0 + share);
    let slots = (load.clouds * load.cloud_queries().next_multiple_of(scan.block)) as f64;
    let products = slots * rows * (columns as f64).max(scan.products_per_pair);
    let bytes = load.clouds as f64 * rows * layout.row_bytes() as f64;
    let scanning = (products / scan.products_per_second).max(bytes / rates.bytes);

    // A sample keeps one score for each lane of a tile. With too few of those, every pair is a hit.
    // Where k is large, it is enough that some lanes are likely to see none of the k best.
    let lanes = points / scan.point_tile * scan.lanes;
    let can_sample = lanes > k + 2 || lanes as f64 * (-(k as f64) / lanes as f64).exp() > 30.0;
    let hits =
        if can_sample { (within_radius * inflation).min(points as f64) } else { points as f64 };
    // In wide rows, the products hide most of the time that recording a hit takes.
    // If all pairs are hits, a GPU's work-items record them side by side.
    let sharing = if can_sample || limits.is_cpu() { 1.0 } else { 4.0 };
    let exposed = (0.3 + 0.7 * (256.0 / columns as f64).min(1.0)) / sharing;
    let selecting = queries * hits * exposed * scan.products_per_hit / scan.products_per_second;

    let shape = Shape { points, fewest_points: points, queries: load.queries, columns, k };
    let (first_wave, per_query) = match scan.suits_item_per_query(&shape, hits as usize) {
        // A lone work-item has no second estimate, and waits for its neighbours' candidates too.
        true => (k as f64 * (2.0 * inflation - 2.0).max(1.0), PRODUCTS_PER_QUERY / 8.0),
        false => ((k + k / 16 + 6).min(points) as f64, PRODUCTS_PER_QUERY),
    };
    // The bound from leans rules out some of the hits before any is read again.
    let surviving = if layout.format.knows_leans() { inflation.powf(0.8) } else { inflation };
    let second_wave = (k as f64 * (surviving - 1.0)).min(points as f64 - first_wave);
    // A work-group reads with one compute unit, however few queries there are.
    let busy = queries.max(limits.compute_units as f64);
    let is_shared = groups_ahead(limits, load.queries, first_wave as usize, columns) > 0;
    let measured = first_wave * if is_shared { queries } else { busy };
    let gathering = (measured + busy * (2.0 + second_wave)) * load.row_bytes() / rates.bytes;
    let finishing = load.measuring(rates, measured, 1.0).max(gathering)
        + load.sorting(rates, first_wave)
        + load.space.columns as f64 * rates.column_alone;
    let work = packing(rates, load, queries)
        + scanning
        + selecting
        + finishing
        + queries * per_query / rates.f32_products;
    // A GPU works on the first stages while the host is still launching the last.
    let hidden = if limits.is_cpu() { 0.0 } else { (work / 2.0).min(6.0 * rates.launch) };
    (least_screen_seconds(rates) + work - hidden) * (1.0 + MISS_COST * experience.missed_share())
}

/// Whether int8 holds the points as they are.
fn is_unrounded(load: &Load, layout: Layout) -> bool {
    layout.format.is_integer()
        && matches!(load.element, ElementType::U8 | ElementType::I8)
        && matches!(load.space.metric, Metric::Euclidean | Metric::SqEuclidean)
}

/// The least inflation of the hits. In few dimensions, near points may lie closer together than f16's
/// rounding.
fn blurring(load: &Load, layout: Layout, scan: &ScanShape) -> f64 {
    let is_on_sphere = load.space.metric.definition().scaling == Scaling::UnitLength;
    let free = (load.space.dimensions() - usize::from(is_on_sphere)).max(1) as f64;
    if layout.format != Format::F16 || free > 3.0 {
        return 1.0;
    }
    let spacing = (load.k as f64 / load.cloud_points as f64).powf(free.recip());
    scan.hit_inflation * (1.0 + 5e-4 / spacing).powf(free)
}

/// What it takes to find the duplicates: a fingerprint of each row, a second look, and a sort of those that it finds.
pub(crate) fn duplicates_seconds(rates: &Rates, load: &Load) -> f64 {
    4.0 * rates.wait + load.points() * (SORTING_SECONDS + 2.0 * load.row_bytes() / rates.bytes)
}

/// What it takes to pack the points for a screen. One work-group fits the frame, column by column.
pub(crate) fn packing_seconds(rates: &Rates, load: &Load) -> f64 {
    let dimensions = load.space.dimensions() as f64;
    let framing = 16.0 * dimensions * rates.column_alone;
    rates.wait + 14.0 * rates.launch + framing + packing(rates, load, load.points())
}

/// The kernel's own seconds for so many rows.
fn packing(rates: &Rates, load: &Load, rows: f64) -> f64 {
    let values = rows * load.space.dimensions() as f64;
    (4.0 * values / rates.f64_products).max(6.0 * values / rates.bytes)
}
