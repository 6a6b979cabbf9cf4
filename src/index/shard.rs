//! A run of consecutive points on the device, with what strategies have built on them.

use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};

use super::cells::Cells;
use super::centres::Centres;
use super::design::{Design, Structure};
use super::duplicates::Duplicates;
use super::packed::{Basis, Packed};
use super::points::ShardPoints;
use super::tree::Tree;
use crate::compute::{Accelerator, Program, Resident, Run};
use crate::host::{Axes, Look};
use crate::model::{Capacity, Clouds, Frame, Packing, Points, Result, Role, Strategy};
use crate::plan::ledger::Account;
use crate::plan::{Experiences, Saving, ShardClouds, Tactic};
use crate::system::lock;

pub(crate) struct Shard {
    pub points: ShardPoints,
    /// The design's structure, which is one of these two or neither.
    first_packed: Option<Arc<Packed>>,
    pub tree: Option<Tree>,
    pub look_account: Account,
    learned: Learned,
}

/// What searches add to a shard when they first need it.
#[derive(Default)]
struct Learned {
    packed: Mutex<Vec<Arc<Packed>>>,
    duplicates: Mutex<Option<Arc<Duplicates>>>,
    has_frame: Mutex<bool>,
    look: OnceLock<Look>,
    axes: OnceLock<Axes>,
    cells: Mutex<Option<Arc<Cells>>>,
    /// Those by cells, without filters and with.
    experiences: [Mutex<Experiences>; 2],
    /// For each strategy, that of its packed copy for each kind of saving.
    accounts: [[Account; Saving::KINDS]; Strategy::ALL.len()],
    cells_account: Account,
    duplicates_account: Account,
}

impl Shard {
    /// Makes room for a shard. `buffer` may already hold the points.
    pub fn allocate(
        run: &mut Run<'_>,
        design: &Arc<Design>,
        capacity: Capacity,
        buffer: Option<Resident>,
    ) -> Result<Self> {
        let bytes = capacity.rows * design.row_bytes(design.element);
        let points = ShardPoints {
            design: design.clone(),
            range: 0..capacity.rows,
            clouds: ShardClouds::default(),
            buffer: buffer.map_or_else(|| run.resident(bytes), Ok)?,
            frame: run.resident(design.frame_bytes())?,
        };
        let (first_packed, tree) = match design.structure {
            Structure::None => (None, None),
            Structure::Packed(packing) => {
                (Some(Packed::allocate(run, packing, capacity)?.into()), None)
            }
            Structure::Tree => (None, Some(Tree::allocate(run, design.space, capacity.rows)?)),
        };
        Ok(Self {
            points,
            first_packed,
            tree,
            look_account: Account::default(),
            learned: Learned::default(),
        })
    }

    /// Makes it the shard of a range of the points, and uploads them unless it was given them at
    /// the start. [`build`](Self::build) follows.
    pub fn load(
        &mut self,
        accelerator: &Accelerator,
        all_points: Option<Points<'_>>,
        clouds: &Clouds,
        range: Range<usize>,
    ) -> Result<()> {
        let points = &mut self.points;
        points.clouds = ShardClouds::new(clouds, range.clone());
        points.range = range.clone();
        (self.look_account, self.learned) = Default::default();
        if let Some(all) = all_points {
            points.design.upload(
                accelerator,
                all.slice_rows(range),
                Role::Points,
                &points.buffer,
            )?;
        }
        Ok(())
    }

    pub fn build(&self, run: &mut Run<'_>) -> Result<()> {
        if let Some(packed) = &self.first_packed {
            self.points.fit_frame(run, &*packed.program(run, self.points.element())?)?;
            packed.fill(run, &self.points)?;
        }
        self.tree.as_ref().map_or(Ok(()), |tree| tree.fill(run, &self.points))
    }

    /// A design with no structure has fitted none so far.
    fn fit_frame(&self, run: &mut Run<'_>, program: &Program) -> Result<()> {
        let mut has_frame = lock(&self.learned.has_frame);
        if matches!(self.points.design.structure, Structure::None) && !*has_frame {
            self.points.fit_frame(run, program)?;
            *has_frame = run.wait().map(|()| true)?;
        }
        Ok(())
    }

    /// The points in this packing. It is an `OutOfMemory` error if they have not been
    /// packed so yet, and the limit has no room for that.
    pub fn packed(
        &self,
        run: &mut Run<'_>,
        packing: Packing,
        basis: Basis<'_>,
    ) -> Result<Arc<Packed>> {
        let is_wanted = |known: &&Arc<Packed>| known.is(packing, matches!(basis, Basis::Cells(_)));
        if let Some(first) = self.first_packed.as_ref().filter(is_wanted) {
            return Ok(first.clone());
        }
        let mut later = lock(&self.learned.packed);
        if let Some(known) = later.iter().find(is_wanted) {
            return Ok(known.clone());
        }
        let packed = Arc::new(match basis {
            Basis::Cells(cells) => Packed::by_cell(run, &self.points, packing, cells)?,
            Basis::Prefix(axes) => Packed::of_prefix(run, &self.points, packing, axes)?,
            Basis::Plain => {
                let (rows, clouds) = (self.points.count(), self.points.clouds.occupied);
                let packed = Packed::allocate(run, packing, Capacity { rows, clouds })?;
                self.fit_frame(run, &*packed.program(run, self.points.element())?)?;
                packed.fill(run, &self.points).map(|()| packed)?
            }
        });
        later.push(packed.clone());
        Ok(packed)
    }

    fn sample(&self, run: &mut Run<'_>, rows: &[u32]) -> Result<Vec<f32>> {
        self.fit_frame(run, &*self.points.framing(run, self.points.element())?)?;
        self.points.sample(run, rows)
    }

    /// Takes the look, for about so many cells.
    pub fn take_look(&self, run: &mut Run<'_>, cells: usize) -> Result<&Look> {
        let count = self.points.count();
        let look = Look::new(&self.sample(run, &Look::sampled_rows(count, cells))?, count, cells);
        log::debug!("the look found {:?}", look.plan(1));
        Ok(self.learned.look.get_or_init(|| look))
    }

    pub fn look(&self) -> Option<&Look> {
        self.learned.look.get()
    }

    pub fn find_axes(&self, run: &mut Run<'_>) -> Result<&Axes> {
        let sample = self.sample(run, &Axes::sampled_rows(self.points.count()))?;
        let Frame { scale, centre } = self.points.read_frame(run)?;
        let axes = Axes::new(&sample, centre.len(), scale);
        Ok(self.learned.axes.get_or_init(|| axes))
    }

    pub fn axes(&self) -> Option<&Axes> {
        self.learned.axes.get()
    }

    /// The cells that the look has found.
    pub fn cells(&self, run: &mut Run<'_>, look: &Look) -> Result<Arc<Cells>> {
        let mut known = lock(&self.learned.cells);
        if let Some(cells) = &*known {
            return Ok(cells.clone());
        }
        let slack = Centres::slack_for(self.points.design.space.dimensions());
        let cells = Cells::new(run, &self.points, look, slack);
        Ok(known.insert(cells.inspect_err(|_| self.learned.cells_account.reset())?.into()).clone())
    }

    /// Their account, unless they have been built.
    pub fn lacking_cells(&self) -> Option<&Account> {
        let are_built = self.learned.cells.try_lock().is_ok_and(|known| known.is_some());
        (!are_built).then_some(&self.learned.cells_account)
    }

    /// How the coarse formats have fared. By cells, a filter can leave a query's own cell with no sample.
    pub fn experiences(&self, by_cells: bool, has_filters: bool) -> &Mutex<Experiences> {
        match by_cells {
            true => &self.learned.experiences[usize::from(has_filters)],
            false => &self.points.design.experiences,
        }
    }

    pub fn forget_experiences(&self) {
        for known in self.learned.experiences.iter().chain([&self.points.design.experiences]) {
            *lock(known) = Experiences::default();
        }
    }

    /// The known ones, if a search for so many can leave any out.
    pub fn duplicates_for(&self, k: usize) -> Option<Arc<Duplicates>> {
        self.known_duplicates().filter(|all| all.repeats.matter_for(k))
    }

    /// A thread that is still looking for them is not worth waiting for.
    fn known_duplicates(&self) -> Option<Arc<Duplicates>> {
        self.learned.duplicates.try_lock().ok().and_then(|known| known.clone())
    }

    /// `originals` are the caller's values, where the device holds only rounded ones.
    pub fn find_duplicates(
        &self,
        run: &mut Run<'_>,
        originals: Option<Points<'_>>,
    ) -> Result<Arc<Duplicates>> {
        let mut known = lock(&self.learned.duplicates);
        if let Some(duplicates) = &*known {
            return Ok(duplicates.clone());
        }
        Ok(known.insert(Duplicates::find(run, &self.points, originals)?.into()).clone())
    }

    /// The account of the duplicates, unless they have been found.
    pub fn lacking_duplicates(&self) -> Option<&Account> {
        self.known_duplicates().is_none().then_some(&self.learned.duplicates_account)
    }

    /// The account of a tactic's packed copy, unless the points are packed so.
    pub fn lacking(
        &self,
        Tactic { strategy, saving }: Tactic,
        packing: Packing,
    ) -> Option<&Account> {
        // A thread that is packing holds the lock, and is not worth waiting for.
        let later = self.learned.packed.try_lock();
        let mut known = self.first_packed.iter().chain(later.iter().flat_map(|later| later.iter()));
        let is_missing = known.all(|known| !known.is(packing, saving == Saving::Cells));
        is_missing.then_some(&self.learned.accounts[strategy as usize][saving.kind()])
    }
}
