//! A run of an index's points on the host, with what strategies have built on it so far.

use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};

use super::screen::{Packed, Scanner, attempts, within};
use super::structure::Structure;
use super::task::{Assignment, Outcome};
use super::tree::Tree;
use super::{all_pairs, fused, tree};
use crate::model::{
    Arithmetic, Clouds, Error, ErrorKind, Frame, Instructions, Points, Repeats, Result, Route,
    Space, Strategy,
};
use crate::plan::ledger::Account;
use crate::plan::{Experience, HostPlan, Saving, Tactic, TreePlan};
use crate::system::{lock, parallel};

/// The strategies of the host.
pub(crate) const STRATEGIES: [Strategy; 6] = {
    use Strategy::{Direct, Exact, Fused, Int8, Pruned, Vector};
    [Int8, Vector, Direct, Fused, Pruned, Exact]
};

/// What one strategy has built and learned.
#[derive(Default)]
struct Slot {
    /// A screen's copy. One in the order of the cells replaces the first.
    packed: Mutex<Option<Arc<Packed>>>,
    account: Account,
    experience: Mutex<Experience>,
    /// Why it is no longer used, if it was caught with a wrong bound.
    retired: OnceLock<Error>,
}

pub(crate) struct HostShard {
    space: Space,
    /// The strategy that every query meets first, if the caller forced one.
    pub forced: Option<Strategy>,
    /// The first row of each cloud, and then the number of rows.
    clouds: Vec<u32>,
    slots: [Slot; STRATEGIES.len()],
    trees: OnceLock<Vec<Tree>>,
    pub structure: Structure,
    pub duplicates: OnceLock<Repeats>,
    pub duplicates_account: Account,
    /// Says whether so many more bytes may be taken.
    pub(super) has_room: fn(usize) -> bool,
}

impl HostShard {
    /// It builds nothing until a search is worth it.
    pub fn new(
        space: Space,
        clouds: &Clouds,
        rows: Range<usize>,
        has_room: fn(usize) -> bool,
    ) -> Self {
        Self {
            space,
            forced: None,
            clouds: clouds.starts_within(rows),
            slots: Default::default(),
            trees: OnceLock::new(),
            structure: Structure::default(),
            duplicates: OnceLock::new(),
            duplicates_account: Account::default(),
            has_room,
        }
    }

    /// Builds what this strategy needs, and gives it the first turn in every search.
    pub fn force(mut self, strategy: Strategy, points: Points<'_>) -> Result<Self> {
        if !self.is_served_by(strategy) {
            let (metric, dimensions) = (self.space.metric, self.space.dimensions());
            let message = format!(
                "the {strategy} strategy does not run on host with the {metric} metric and \
                 {dimensions} dimensions"
            );
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        self.build(strategy, points)?;
        self.forced = Some(strategy);
        Ok(self)
    }

    pub(super) fn scanner(&self, strategy: Strategy) -> Option<Scanner> {
        Scanner::new(strategy, self.space, Instructions::best())
    }

    /// How a strategy scores pairs, if it is a screen.
    pub fn arithmetic(&self, strategy: Strategy) -> Option<Arithmetic> {
        self.scanner(strategy).map(|scanner| scanner.packing.bound.arithmetic)
    }

    pub(super) fn is_served_by(&self, strategy: Strategy) -> bool {
        match strategy {
            Strategy::Exact => true,
            Strategy::Fused => HostPlan::can_fuse(self.space),
            Strategy::Pruned => TreePlan::supports(self.space),
            _ => self.scanner(strategy).is_some(),
        }
    }

    fn slot(&self, strategy: Strategy) -> &Slot {
        let position = STRATEGIES.iter().position(|&each| each == strategy);
        &self.slots[position.expect("it is a strategy of the host")]
    }

    /// The account of what the strategy needs, unless that has been built.
    pub(super) fn lacking(&self, strategy: Strategy) -> Option<&Account> {
        let slot = self.slot(strategy);
        let is_current =
            |packed: &Arc<Packed>| packed.cells.is_some() == self.structure.cells.get().is_some();
        let is_built = match strategy {
            _ if HostPlan::reads_in_place(strategy) => true,
            Strategy::Pruned => self.trees.get().is_some(),
            _ => lock(&slot.packed).as_ref().is_some_and(is_current),
        };
        (!is_built).then_some(&slot.account)
    }

    pub fn experience(&self, strategy: Strategy) -> Experience {
        *lock(&self.slot(strategy).experience)
    }

    pub(super) fn learn(&self, strategy: Strategy, experience: Experience) {
        lock(&self.slot(strategy).experience).add(experience);
    }

    pub(super) fn forget_experience(&self) {
        self.slots.iter().for_each(|slot| *lock(&slot.experience) = Experience::default());
    }

    pub(super) fn retirement(&self, strategy: Strategy) -> Option<&Error> {
        self.slot(strategy).retired.get()
    }

    /// Warns of a wrong bound, and gives the error for a caller who forced the strategy.
    pub fn retire(&self, strategy: Strategy, cause: &Error) -> Error {
        let message = format!("the {strategy} strategy does not work on host: {cause}");
        let error = Error::new(ErrorKind::Unsupported, message);
        if self.slot(strategy).retired.set(error.clone()).is_ok() {
            log::warn!("{error}");
        }
        error
    }

    /// Two threads may build the same at once. Neither waits for the other, since in a forked child
    /// that would be for ever.
    pub fn build(&self, strategy: Strategy, points: Points<'_>) -> Result<()> {
        if self.lacking(strategy).is_none() {
            return Ok(());
        }
        let (rows, scanner) = (points.rows(), self.scanner(strategy));
        let (cells, slot) = (self.structure.cells.get(), self.slot(strategy));
        let bytes = match &scanner {
            Some(scanner) => {
                Packed::bytes(scanner, rows, cells.map_or(self.clouds.len() - 1, |own| own.count()))
            }
            None => Tree::bytes(rows, points.columns()),
        };
        if !(self.has_room)(bytes) {
            if lock(&slot.packed).is_some() {
                return Ok(());
            }
            let message =
                format!("the host has no room for the {bytes} bytes that {strategy} needs");
            return Err(Error::out_of_memory(message));
        }
        let Some(scanner) = scanner else {
            let clouds = self.clouds.windows(2).map(|ends| ends[0] as usize..ends[1] as usize);
            let threads = parallel::split(rows, 1, 1 << 12).len();
            let trees =
                parallel::map_on(threads, clouds.collect(), |cloud| Tree::new(points, cloud));
            let _ = self.trees.set(trees.into_iter().collect::<Result<_>>()?);
            return Ok(());
        };
        let in_frame = |frame| Packed::new(&scanner, points, &self.clouds, frame);
        let packed = match cells {
            Some(cells) => Packed::by_cell(&scanner, points, cells.clone()),
            None if scanner.counts_bits => in_frame(Frame { scale: 1.0, centre: Vec::new() }),
            None => in_frame(Frame::fit(points, self.space)),
        }?;
        // The old copy is freed once the lock is.
        let _old = lock(&slot.packed).replace(packed.into());
        Ok(())
    }

    /// Takes the look for cells, that for axes, or both.
    pub fn look(&self, points: Points<'_>, wanted: [bool; 2]) {
        self.scanner(Strategy::Vector)
            .into_iter()
            .for_each(|own| self.structure.look(own, points, wanted));
    }

    pub(super) fn prefix_scanner(&self, strategy: Strategy, width: usize) -> Option<Scanner> {
        let mut own = Scanner::new(strategy, Space::euclidean(width), Instructions::best())?;
        own.packing.prefix_of = Some(self.space);
        Some(own)
    }

    /// Packs the points along so many axes, unless that has been done.
    pub fn prefix(&self, strategy: Strategy, width: usize, points: Points<'_>) -> Result<()> {
        let scanner =
            self.prefix_scanner(strategy, width).ok_or_else(|| Route::Prefix.inapplicable())?;
        self.structure.prefix(&scanner, points, self.has_room).map(drop)
    }

    /// All screens go by them from then on.
    pub fn build_cells(&self, points: Points<'_>) -> Result<()> {
        if self.structure.build(points, self.has_room)? {
            // In frames of their own, the points are rounded anew.
            *lock(&self.slot(Strategy::Int8).experience) = Experience::default();
        }
        Ok(())
    }

    /// The tree of its only cloud, if that has been built.
    pub(super) fn sole_tree(&self) -> Option<&Tree> {
        self.trees.get().filter(|trees| trees.len() == 1)?.first()
    }

    pub(super) fn run(
        &self,
        Tactic { strategy, saving }: Tactic,
        assignment: &Assignment<'_>,
    ) -> Result<Outcome> {
        let is_within = assignment.task.search.harvest.is_some();
        let (packed, scanner) = match saving {
            Saving::Prefix(width) => {
                let scanner = self.prefix_scanner(strategy, width);
                (scanner.and_then(|own| self.structure.known_prefix(&own)), scanner)
            }
            Saving::None | Saving::Cells => {
                (lock(&self.slot(strategy).packed).clone(), self.scanner(strategy))
            }
        };
        let trees = self.trees.get().filter(|_| strategy == Strategy::Pruned);
        match (packed.zip(scanner), trees) {
            (Some((packed, scanner)), _) if is_within => {
                within::consume(assignment, &scanner, &packed)
            }
            (Some((packed, scanner)), _) => attempts::search(assignment, &scanner, &packed),
            (_, Some(trees)) if is_within => tree::consume(assignment, trees),
            (_, Some(trees)) => tree::search(assignment, trees),
            _ if strategy == Strategy::Fused => fused::search(assignment),
            _ => all_pairs::search(assignment),
        }
    }
}
