//! How many cells the points are divided into, and what a search has to meet of them.

use super::experience::Experience;
use super::load::Load;
use super::rates::Rates;
use super::sampling::Sampling;
use super::screen::{least_screen_seconds, sampled_seconds};
use super::shape::ScanShape;
use crate::model::{Arithmetic, Layout, Limits, Norm, Route, Search};

/// Each cell has a plane for each other one, so more would take many megabytes. A key has room for twice as many.
const MOST_CELLS: usize = 1024;

/// A GPU scores a point in a small part of the time that it takes for a centre.
const POINTS_IN_GPU_CELL: usize = 1800;

/// What a row's way through the host takes, once it is in the order of the cells.
const SORTING_SECONDS: f64 = 3e-9;

/// On an H100, a search by cells takes so many times as long as its pairs and hits would on the whole.
const GPU_SLOWDOWN: f64 = 1.3;

/// What the crowded hits of a query cost that needs more attempts, in f32 products.
const PRODUCTS_PER_MISS: f64 = 4e6;

/// What starting a block of visits costs a GPU, in the time that it takes for one tile.
const START_IN_TILES: f64 = 3.0;

#[derive(Clone, Copy, Debug)]
pub(crate) struct CellPlan {
    pub cells: usize,
    /// The share of the pairs that their bound leaves, and of those that lie in one region.
    pub share: f64,
    pub region_share: f64,
    /// How many of its radii a usual cell lies from the centre of its region, and from that of all the points.
    pub remoteness: f64,
    pub remoteness_in_one_frame: f64,
}

impl CellPlan {
    /// The look is due once it is this share of the time that searches have taken.
    pub const SHARE_FOR_LOOK: f64 = 0.04;

    /// The points whose searches the look foretells.
    pub const PROBES: usize = 32;

    /// The most other cells that a query's sample takes in.
    pub const NEIGHBOURS: usize = 32;

    /// Centres come in tiles of so many, which every tile of the host divides.
    pub const MULTIPLE: usize = 64;

    /// A query meets every centre, and the points of a few cells. This makes the two about equal.
    pub fn cells_for(points: usize) -> usize {
        (points.isqrt() + 1).min(MOST_CELLS)
    }

    pub fn cells_on(limits: &Limits, points: usize) -> usize {
        let fitting = if limits.is_cpu() { usize::MAX } else { points / POINTS_IN_GPU_CELL };
        Self::cells_for(points).min(fitting.max(8))
    }

    /// Far clusters get a cell each, even if that makes more than were wanted.
    pub fn most_cells(wanted: usize) -> usize {
        (2 * wanted).max(256)
    }

    /// It has several rows of each of a hundred clusters.
    pub fn sample_size(points: usize, cells: usize) -> usize {
        (8 * cells).max(2048).min(points)
    }

    pub fn serves(search: &Search<'_>, load: &Load) -> bool {
        Self::may_take(Route::Cells, search, load)
    }

    /// Whether a search is in one cloud, may meet any of its points, and has not asked for another route.
    pub(super) fn may_take(route: Route, search: &Search<'_>, load: &Load) -> bool {
        search.point_clouds.count() == 1
            && search.listed.is_none()
            && search.post_hook.is_none()
            && search.route.is_none_or(|own| own == route)
            && Self::applies(load)
    }

    /// Whether the points are placed where their distances are plain lengths.
    pub fn applies(load: &Load) -> bool {
        load.space.norm() == Norm::Euclidean && !load.space.is_on_bits() && !load.wraps
    }

    /// Among fewer points the sample would be most of them, and in fewer columns a tree is always faster.
    pub fn may_pay(load: &Load) -> bool {
        load.cloud_points >= 2048 && load.space.columns > 4
    }

    /// Whether they rule out so little that no estimate is needed.
    pub fn is_hopeless(&self) -> bool {
        self.share > 0.7 && self.region_share == 1.0
    }

    /// The best that a look could find.
    pub fn ideal(load: &Load, cells: usize) -> Self {
        let share = (2.0 / cells as f64 + 2.0 * load.k as f64 / load.cloud_points as f64).min(0.5);
        Self { cells, share, region_share: 1.0, remoteness: 0.0, remoteness_in_one_frame: 0.0 }
    }

    /// The same where the regions have no frames of their own.
    pub fn in_one_frame(self) -> Self {
        Self { region_share: 1.0, remoteness: self.remoteness_in_one_frame, ..self }
    }

    /// Whether an arithmetic's error would hide the differences among a point's neighbours.
    pub fn blurs(&self, arithmetic: Arithmetic, dimensions: usize) -> bool {
        let (dimensions, square) = (dimensions as f64, 4.0 * self.remoteness.powi(2));
        let sum_error = (dimensions + 8.0) * f64::from(f32::EPSILON) / 2.0;
        match arithmetic {
            Arithmetic::IntegerDots => self.remoteness > 8.0,
            _ => {
                f64::from(arithmetic.roundoffs()) * sum_error * square * (dimensions / 2.0).sqrt()
                    > 1.0
            }
        }
    }

    /// The cells that a usual query visits.
    pub fn visits(&self) -> f64 {
        (self.share * self.cells as f64).max(1.0)
    }

    /// How many of so many queries visit a usual cell.
    pub fn usual_visitors(&self, queries: usize) -> usize {
        (queries as f64 * self.visits() / self.cells as f64).ceil() as usize
    }

    /// The points that a usual query meets.
    pub fn points_met(&self, load: &Load) -> usize {
        let points = self.visits() / self.cells as f64 * load.cloud_points as f64;
        (points as usize).max(8 * load.k).max(256).min(load.cloud_points)
    }

    /// The places in the blocks that so many rows take, if each block has those of one cell.
    fn places(&self, rows: f64, block: usize) -> f64 {
        let (block, cells) = (block as f64, rows.min(self.cells as f64));
        (rows + cells * block / 2.0).max(cells * block)
    }

    /// What it takes a device to score so many rows against the centres.
    fn homing_seconds(&self, rates: &Rates, load: &Load, rows: f64) -> f64 {
        let centres = self.cells.next_multiple_of(Self::MULTIPLE) as f64;
        let columns = load.space.dimensions() as f64;
        let products = rows * centres * (columns + 8.0);
        6.0 * rates.launch + 4.0 * columns * rates.column_alone + products / rates.f32_products
    }

    /// What it takes a device to put the points in their cells.
    pub fn building_seconds(&self, rates: &Rates, load: &Load) -> f64 {
        let homing = self.homing_seconds(rates, load, load.points());
        4.0 * rates.wait + 2.0 * homing
    }

    /// The time of a device's screen by cells.
    pub fn screen_seconds(
        &self,
        limits: &Limits,
        load: &Load,
        (scan, layout): (&ScanShape, Layout),
        experience: Experience,
    ) -> f64 {
        let (rates, queries) = (&Rates::of(limits), load.queries as f64);
        let passes = if load.is_graph { 1.0 } else { 2.0 };
        let sampled = if load.is_within {
            0
        } else {
            Sampling::slices_of_homes(scan, load.k) * scan.point_tile
        };
        if sampled > Self::NEIGHBOURS / 2 * load.cloud_points / self.cells {
            return f64::INFINITY;
        }
        // The last tile of each cell is half empty.
        let (tile, start) =
            (scan.point_tile as f64, if limits.is_cpu() { 0.0 } else { START_IN_TILES });
        let cell = load.points() / self.cells as f64 + tile / 2.0;
        let visits = self.places(queries * self.visits(), scan.block);
        let scanned = visits * (cell + start * tile);
        let in_sample = match sampled {
            0 => 0.0,
            _ => {
                self.places(queries, scan.block)
                    * (cell.max(sampled as f64) + start * sampled as f64)
            }
        };
        let cloud_points = scanned / load.queries.next_multiple_of(scan.block) as f64;
        let met =
            Load { cloud_points: (cloud_points as usize).max(self.points_met(load)), ..*load };
        let sample = [in_sample / scanned, Sampling::within_radius_of_homes(load.k)];
        let slowdown = if limits.is_cpu() { 1.0 } else { GPU_SLOWDOWN };
        let unmissed = Experience { missed: 0, ..experience };
        let attempt = slowdown * sampled_seconds(limits, &met, (scan, layout), sample, unmissed)
            + 2.0 * visits * layout.row_bytes() as f64 / rates.bytes
            + 3.0 * rates.wait
            + passes * self.homing_seconds(rates, load, queries)
            + queries * SORTING_SECONDS;
        // A single query that is missed costs the launches and the waits of further attempts.
        let missed = experience.missed_share();
        attempt
            + missed * (2.0 * attempt + queries * PRODUCTS_PER_MISS / rates.f32_products)
            + (missed * queries).min(2.0) * (least_screen_seconds(rates) + rates.wait)
    }
}
