//! What all screens do alike.

use super::attempts::Attempts;
use super::duplicates::stand_ins;
use super::probe::admit;
use super::scanner::{Scan, Scanner};
use super::staging::Staging;
use super::within::consume_hits;
use crate::compute::{Accelerator, Run, Source};
use crate::index::Structure;
use crate::kernels::{finish_source, pack_source, select_source};
use crate::model::{
    Arithmetic, Bound, Finisher, Limits, Packing, Pending, Result, Space, Strategy,
};
use crate::plan::{BandPlan, Load, Rates, ScanShape, least_screen_seconds, screen_seconds};
use crate::strategy::consume::Consuming;
use crate::strategy::exact::consume_all_pairs;
use crate::strategy::finish::candidates::for_columns;
use crate::strategy::finish::contract::Finish;
use crate::strategy::method::{Estimating, Method};
use crate::strategy::shard_search::ShardSearch;

/// A strategy that rules points out by a scan's estimates and their bound.
pub(crate) struct Screen<S>(pub S);

impl<S: Scanner> Screen<S> {
    fn packing(&self, limits: &Limits, space: Space) -> Option<Packing> {
        let (arithmetic, dimensions) = (self.0.arithmetic(space.norm())?, space.dimensions());
        (self.0.runs_on(limits) && dimensions <= arithmetic.max_dimensions()).then(|| {
            let layout = self.0.layout(limits, space);
            let arithmetic =
                if layout.format.is_bits() { Arithmetic::SharedBits } else { arithmetic };
            Packing::new(layout, Bound { arithmetic, space })
        })
    }

    fn served_packing(&self, limits: &Limits, space: Space) -> Packing {
        self.packing(limits, space).expect("only a strategy that can serve is chosen")
    }
}

impl<S: Scanner> Method for Screen<S> {
    fn strategy(&self) -> Strategy {
        self.0.strategy()
    }

    fn structure(&self, limits: &Limits, space: Space) -> Option<Structure> {
        self.packing(limits, space).map(Structure::Packed)
    }

    fn seconds(&self, estimating: &Estimating<'_>, to_beat: f64) -> f64 {
        let Estimating { limits, ref budget, ref load, mut experiences, cells } = *estimating;
        if !self.0.suits(limits, load.space.dimensions())
            || least_screen_seconds(&Rates::of(limits)) >= to_beat
        {
            return f64::INFINITY;
        }
        let Packing { layout, bound, .. } = self.served_packing(limits, load.space);
        let queries = cells.map_or(load.cloud_queries(), |own| own.usual_visitors(load.queries));
        let scan = self.0.tuned_kernel(limits, &Scan::plain(bound).of(queries));
        let experience = *experiences.of(bound.arithmetic);
        // A processor pays only for the tiles of a block that hold queries.
        let block = if limits.is_cpu() { scan.query_tile } else { scan.shape.block };
        let shape = &ScanShape { block, ..scan.shape };
        if let Some(cells) = cells {
            return cells.screen_seconds(limits, load, (shape, layout), experience);
        }
        let whole = screen_seconds(limits, load, shape, layout, experience);
        // Bands save less than half, and take a while to plan.
        if whole / 2.0 >= to_beat {
            return whole;
        }
        let bands = BandPlan::new((limits, budget), load, (&scan.shape, layout), experience);
        whole - bands.map_or(0.0, |bands| bands.saved_seconds)
    }

    fn can_take(&self, load: &Load) -> bool {
        !load.wraps
    }

    fn can_follow(&self) -> bool {
        true
    }

    fn likely_sources(&self, limits: &Limits, load: &Load) -> Vec<Source> {
        let (packing, finisher) = (self.served_packing(limits, load.space), Finisher::of(limits));
        let (plain, element) = (Scan::plain(packing.bound), finisher.held_element(load.element));
        let scans =
            [plain, plain.of(load.cloud_queries())].map(|scan| self.0.kernel(limits, &scan).source);
        let others = [pack_source(limits, packing, element), select_source(limits, packing.bound)];
        let finishes = finisher == Finisher::Device && !load.is_within;
        let finish =
            finishes.then(|| finish_source(limits, load.space.metric, [element; 2], false, None));
        let finish = finish.map(|source| for_columns(source, limits, load.space.columns));
        finish.into_iter().chain(scans).chain(others).collect()
    }

    fn admit(&self, accelerator: &Accelerator, space: Space) -> Result<()> {
        let bound = self.served_packing(accelerator.limits(), space).bound;
        admit(accelerator, &self.0, &Scan::plain(bound)).map(drop)
    }

    fn answer(
        &self,
        run: &mut Run<'_>,
        on: &ShardSearch<'_>,
        pending: Pending,
        finish: &mut dyn Finish,
    ) -> Result<Pending> {
        let packed = &*on.packed(run, self.served_packing(run.limits(), on.scanned_space()))?;
        let [pending, without_points] = by_having_points(on, pending);
        if !without_points.is_empty() {
            finish.all_pairs(run, on, &without_points)?;
        }
        let duplicates = stand_ins(run, on)?;
        let staging = Staging { scanner: &self.0, on, packed, duplicates: duplicates.as_deref() };
        Attempts::new(staging).make(run, &pending, finish).map(Pending::Listed)
    }

    fn consume(
        &self,
        run: &mut Run<'_>,
        consuming: &mut Consuming<'_>,
        pending: Pending,
    ) -> Result<Pending> {
        let on = consuming.on;
        let packed = &*on.packed(run, self.served_packing(run.limits(), on.scanned_space()))?;
        let [pending, without_points] = by_having_points(on, pending);
        consume_all_pairs(run, consuming, &without_points)?;
        let staging = Staging { scanner: &self.0, on, packed, duplicates: None };
        consume_hits(run, staging, consuming, &pending).map(Pending::Listed)
    }

    #[cfg(any(test, feature = "cli"))]
    fn scanner(&self) -> Option<&dyn Scanner> {
        Some(&self.0)
    }
}

/// The queries whose clouds have points in this shard, and the others.
fn by_having_points(on: &ShardSearch<'_>, pending: Pending) -> [Vec<u32>; 2] {
    let (clouds, rows) = (&on.points().clouds, pending.into_rows());
    if (0..clouds.count()).all(|cloud| clouds.size(cloud) > 0) {
        return [rows, Vec::new()];
    }
    let has_points = |&row: &u32| clouds.size(on.search.cloud_of(row as usize)) > 0;
    rows.into_iter().partition::<Vec<_>, _>(has_points).into()
}
