//! One pass over the rows: which scan it takes, its programs, its scratch and its launches.

use std::ops::Range;

use super::ring::Ring;
use super::tiling::Tiling;
use crate::compute::{Buffer, Grid, Program, Run, Source};
use crate::kernels::{
    DeviceRows, FinishKeys, FitFew, KeyedRows, MergeKeys, PackFewPoints, PackWideQueries, ScanKeys,
};
use crate::model::{Limits, Result};
use crate::plan::{Budget, KeyPlan, KeyScan, Load, Rates};
use crate::strategy::finish::contract::ResultSlots;

#[derive(Clone, Copy)]
enum Kind {
    Shared(Tiling),
    Hopper(Ring),
}

#[derive(Clone, Copy)]
pub(crate) struct Pass {
    kind: Kind,
    pub(super) scan: KeyScan,
    pub(super) plan: KeyPlan,
}

/// What a pass reads and writes, for some blocks of the queries.
pub(super) struct Work<'a> {
    pub rows: KeyedRows,
    pub points: DeviceRows<'a>,
    pub queries: DeviceRows<'a>,
    pub search: &'a Buffer,
    pub results: ResultSlots<'a>,
    pub blocks_at: usize,
    pub blocks: Range<usize>,
    pub own_queries: Range<usize>,
    /// The k of the results, and that with a query's own point if it is left out.
    pub ks: [usize; 2],
    pub radius: f64,
    pub is_probe: bool,
}

/// That of the scan, and that of the other kernels.
pub(super) type Programs<'a> = [&'a Program; 2];

/// The frame, the unsettled queries, and then what only the pass itself reads.
pub(super) type Scratch<T> = [T; 8];

impl Pass {
    /// The fastest of the scans.
    pub fn new(limits: &Limits, load: &Load, budget: &Budget, has_labels: bool) -> Option<Self> {
        let shared = |packs_points| {
            let tiling = Tiling::new(limits, load, packs_points)?;
            Some((Kind::Shared(tiling), tiling.scan(limits, load)))
        };
        let ring = Ring::new(limits, load, has_labels);
        let scans =
            [shared(false), shared(true), ring.map(|ring| (Kind::Hopper(ring), ring.scan(limits)))];
        // Packing pays only for points that several blocks meet.
        let suits = |(_, scan): &(Kind, KeyScan)| {
            let has_room = 16.0 * scan.units(load.space.columns) as f64 * load.points()
                <= budget.work_bytes as f64 / 3.0;
            scan.packed_tiles[0].is_none() || has_room && load.cloud_queries() > 2 * scan.block
        };
        let rates = &Rates::of(limits);
        let passes = scans.into_iter().flatten().filter(suits).filter_map(|(kind, scan)| {
            Some(Self { kind, scan, plan: KeyPlan::new(rates, load, &scan)? })
        });
        passes.min_by(|a, b| a.plan.seconds.total_cmp(&b.plan.seconds))
    }

    /// Those of the scan and of the other kernels.
    pub fn sources(&self, limits: &Limits, rows: &KeyedRows) -> [Source; 2] {
        let start = rows
            .scan_source(limits)
            .define("CAPACITY", self.plan.capacity)
            .define("KEEPS_WINNERS", u8::from(self.plan.keeps_winners()));
        let scan = match self.kind {
            Kind::Shared(tiling) => tiling.source(limits, start),
            Kind::Hopper(ring) => ring.source(start),
        };
        [scan, rows.finish_source(limits)]
    }

    pub(super) fn scratch_sizes(
        &self,
        rows: &KeyedRows,
        points: usize,
        queries: usize,
    ) -> Scratch<usize> {
        let packed_rows = self.scan.packed_rows([points, queries]);
        let ([packed_points, packed_queries], terms) = (
            packed_rows.map(|count| count * 16 * self.scan.units(rows.space.columns)),
            8 * packed_rows[0],
        );
        let (lists, slices) = (queries * self.plan.list_bytes(), self.plan.slices);
        let of_slices = if slices > 1 { lists * slices } else { 0 };
        [
            rows.frame_bytes(),
            4 * queries,
            4 * queries,
            lists,
            of_slices,
            packed_points,
            terms,
            packed_queries,
        ]
    }

    pub(super) fn launch(
        &self,
        run: &mut Run<'_>,
        [scanning, finishing]: Programs<'_>,
        work: &Work<'_>,
        scratch: Scratch<&Buffer>,
    ) -> Result<()> {
        let [
            frame,
            unsettled,
            query_squares,
            entries,
            of_slices,
            packed_points,
            terms,
            packed_queries,
        ] = scratch;
        let Work { search, ks: [k, wanted], .. } = *work;
        let KeyPlan { slices, kept, position_mask, group_queries, .. } = self.plan;
        let (points, queries, point_count) =
            (work.points.buffer, work.queries.buffer, work.points.count);
        let (Range { start: first_query, end: query_end }, columns) =
            (work.own_queries.clone(), work.rows.space.columns);
        let (count, small) = (work.own_queries.len(), |groups| Grid {
            groups: [groups, 1],
            group_size: KeyPlan::ITEMS,
        });

        let fit = FitFew {
            points,
            queries,
            frame,
            point_count,
            query_count: work.queries.count,
            columns,
            shift_count: work.rows.shift_count(),
            is_probe: work.is_probe,
        };
        run.launch("frame", finishing, small(1), &fit)?;
        let ([point_tile, query_tile], units) = (self.scan.packed_tiles, self.scan.units(columns));
        let packing = self
            .scan
            .packed_rows([point_count, count])
            .map(|rows| small(rows / KeyPlan::PACKED_ROWS));
        if let Some(tile_rows) = point_tile {
            let (packed, count) = (packed_points, point_count);
            let pack = PackFewPoints {
                points,
                search,
                frame,
                packed,
                terms,
                count,
                tile_rows,
                units,
                columns,
            };
            run.launch("pack", finishing, packing[0], &pack)?;
        }
        if let Some(tile_rows) = query_tile {
            let packed = packed_queries;
            let pack = PackWideQueries {
                queries,
                frame,
                packed,
                query_squares,
                first_query,
                count,
                tile_rows,
                units,
                columns,
            };
            run.launch("pack", finishing, packing[1], &pack)?;
        }
        let scan = ScanKeys {
            points: point_tile.map_or(points, |_| packed_points),
            queries: query_tile.map_or(queries, |_| packed_queries),
            terms,
            search,
            frame,
            entries: if slices > 1 { of_slices } else { entries },
            query_squares,
            blocks_at: work.blocks_at,
            first_block: work.blocks.start,
            first_query,
            query_end,
            columns,
            kept,
            position_mask,
        };
        let grid = match self.kind {
            Kind::Shared(tiling) => {
                Grid { groups: [work.blocks.len(), slices], group_size: tiling.group_size() }
            }
            Kind::Hopper(ring) => {
                let groups = self.scan.concurrent_groups.min(work.blocks.len());
                Grid { groups: [groups, slices], group_size: ring.group_size() }
            }
        };
        run.launch("distance", scanning, grid, &scan)?;
        if slices > 1 {
            let group_size = self.plan.merging_items();
            run.launch(
                "select",
                finishing,
                Grid { groups: [count, 1], group_size },
                &MergeKeys { of_slices, entries, slices, kept },
            )?;
        }
        let finish = FinishKeys {
            points,
            queries,
            search,
            frame,
            entries,
            query_squares,
            indices: work.results.indices,
            distances: work.results.distances,
            unsettled,
            first_query,
            query_end,
            group_queries,
            columns,
            k,
            wanted,
            kept,
            position_mask,
            radius: work.radius,
        };
        run.launch("finish", finishing, small(count.div_ceil(group_queries)), &finish)
    }
}
