//! Neighbour lists of atoms. The images near each cell become points, whose pairs a radius search finds.

use std::cell::OnceCell;
use std::fmt;
use std::ops::ControlFlow;
use std::sync::Arc;

use ndarray::Array2;

use super::checked::{Checked, Wanted};
use super::device_points::DevicePoints;
use super::engine::Engine;
use super::index::IndexBuilder;
use super::input::{CheckedInput, Input};
use super::neighbour_list::NeighbourList;
use super::options::check_radius;
use crate::host::{HostImages, objection_to};
use crate::index::{ResidentRows, Rows};
use crate::kernels::Rounding;
use crate::model::{
    Callback, Consumer, Division, Error, Lattices, Metric, Points, Report, Result, Role, Search,
    Strategy, UnitCell, if_able, zeroed_vec,
};
use crate::search::{list_as, within_into};
use crate::strategy::{Exits, Outlet, list_images};
use crate::system::in_standard_mode;

const PAIRS: Consumer<'_> = Consumer::Pairs { has_distances: false };
const BYTES_PER_PAIR: u64 = 36;

/// What an image takes while it is searched, and the images that are never refused.
const BYTES_PER_IMAGE: f64 = 160.0;
const FEW_IMAGES: f64 = 1e6;

/// The positions of atoms, and the options of their neighbour list.
///
/// ```
/// use clknn::{Engine, UnitCell};
///
/// let cube = UnitCell::new([[2.0, 0.0, 0.0], [0.0, 2.0, 0.0], [0.0, 0.0, 2.0]]);
/// let engine = Engine::new("auto".parse()?)?;
/// let list = engine.atoms(&[[0.5, 0.5, 0.5]]).cells(&[cube]).neighbour_list(2.0)?;
/// assert_eq!(list.distances(), [2.0; 6]);
/// # Ok::<(), clknn::Error>(())
/// ```
#[must_use]
pub struct Atoms<'a> {
    positions: Input<'a>,
    cells: Vec<UnitCell>,
    search: ImageSearch<'a>,
}

/// How the images are searched.
pub(super) struct ImageSearch<'a> {
    engine: Engine,
    is_half: bool,
    strategy: Strategy,
    callback: Option<Callback<'a>>,
}

impl Engine {
    /// Starts a neighbour list of atoms, whose positions have three columns. They need not lie in their cell.
    pub fn atoms<'a>(&self, positions: impl Into<Input<'a>>) -> Atoms<'a> {
        let search = ImageSearch {
            engine: self.clone(),
            is_half: false,
            strategy: Strategy::Auto,
            callback: None,
        };
        Atoms { positions: positions.into(), cells: vec![UnitCell::default()], search }
    }
}

impl<'a> Atoms<'a> {
    /// Gives one cell for all the structures, or one for each. By default nothing is periodic.
    pub fn cells(self, cells: &[UnitCell]) -> Self {
        Self { cells: cells.to_vec(), ..self }
    }

    /// Divides the atoms into structures: structure `i` is rows `offsets[i]..offsets[i + 1]`.
    pub fn offsets(mut self, offsets: &'a [usize]) -> Self {
        self.positions.division = Division::Offsets(offsets);
        self
    }

    /// Whether to list each pair once: with `i < j`, or with `i = j` and a shift whose first number
    /// that is not 0 is positive. By default it is listed from both ends.
    pub fn half(mut self, is_half: bool) -> Self {
        self.search.is_half = is_half;
        self
    }

    /// As [`IndexBuilder::strategy`].
    pub fn strategy(mut self, strategy: Strategy) -> Self {
        self.search.strategy = strategy;
        self
    }

    /// As [`Query::on_progress`](crate::Query::on_progress).
    pub fn on_progress(mut self, callback: impl FnMut(f64) -> ControlFlow<()> + Send + 'a) -> Self {
        self.search.callback = Some(Box::new(callback));
        self
    }

    /// Finds every image of an atom that lies at this distance or less from an atom, its own images too.
    ///
    /// # Errors
    /// If a position or a cell is not finite, a cell is singular, the radius reaches over millions of
    /// cells, or as [`Query::within`](crate::Query::within).
    pub fn neighbour_list(self, radius: f64) -> Result<NeighbourList> {
        in_standard_mode(|| {
            let (mut rows, lattices, mut search) = self.check(radius)?;
            if let Rows::Device(rows) = &rows
                && let Some(list) = if_able(search.by_way_of_device(rows, &lattices))?
            {
                return Ok(list);
            }
            search.with_images_on_host(rows.move_to_host()?.points(), &lattices)
        })
    }

    pub(super) fn check(self, radius: f64) -> Result<(Rows<'a>, Lattices, ImageSearch<'a>)> {
        let engine = &self.search.engine;
        let CheckedInput { rows, clouds, .. } =
            self.positions.check(engine, Metric::Euclidean, Role::Points)?;
        if rows.columns() != 3 {
            return Err(Error::invalid(format!(
                "the positions have {} columns; they must have 3",
                rows.columns()
            )));
        }
        let check_images = |images: f64| {
            if images <= FEW_IMAGES
                || images * BYTES_PER_IMAGE <= engine.devices.most_result_bytes() as f64
            {
                return Ok(());
            }
            Err(Error::out_of_memory(format!(
                "a radius of {radius} asks for {images:.1e} images of the atoms, which do not fit in memory; use a smaller one"
            )))
        };
        let lattices = Lattices::new(
            &self.cells,
            &clouds,
            check_radius(radius, Metric::Euclidean)?,
            check_images,
        )?;
        Ok((rows, lattices, self.search))
    }
}

impl ImageSearch<'_> {
    /// Builds an index of the images, and gives `work` the search for their pairs.
    fn run<T>(
        &mut self,
        images: IndexBuilder<'_>,
        lattices: &Lattices,
        work: impl FnOnce(&Checked<'_>, Search<'_>) -> Result<T>,
    ) -> Result<T> {
        let index = images.strategy(self.strategy).used_once(true).build()?;
        let query =
            self.callback.iter_mut().fold(index.query_self(), |query, own| query.on_progress(own));
        query.options.run(Wanted::Pairs(lattices.list[0].radius + lattices.margin), |checked| {
            work(
                checked,
                Search { takes_later: self.is_half, is_mutual: false, ..checked.search() },
            )
        })
    }

    fn with_images_on_host(
        &mut self,
        atoms: Points<'_>,
        lattices: &Lattices,
    ) -> Result<NeighbourList> {
        if atoms.rows() == 0 {
            let none = (Array2::zeros((0, 2)), Array2::zeros((0, 3)), Vec::new());
            return Ok(NeighbourList(
                none,
                Report::new(crate::device::HOST_NAME.into(), Strategy::Exact),
            ));
        }
        let images = HostImages::new(atoms, lattices)?;
        let (offsets, mut radii) = (images.offsets(), zeroed_vec(images.list.len())?);
        for (radius, image) in radii.iter_mut().zip(&images.list) {
            *radius = if image.is_home > 0 { f64::INFINITY } else { f64::NAN };
        }
        let radii = Some(&radii[..]).filter(|own| own.len() > atoms.rows());
        let builder = self.engine.index_shared(Arc::new(images.rows()?)).offsets(&offsets);
        let (parts, report) = self.run(builder, lattices, |checked, search| {
            let (search, wanted) = (Search { radii, ..search }, (PAIRS, BYTES_PER_PAIR));
            list_as(&checked.corpus, &checked.queries, search, wanted, |found| {
                images.neighbours(&found)
            })
        })?;
        Ok(NeighbourList(parts, report))
    }

    /// Leaves the list on the device that holds the atoms, of which there is one at least.
    pub fn on_device(
        &mut self,
        atoms: &ResidentRows,
        lattices: &Lattices,
        exits: &dyn Fn(usize) -> Result<Exits>,
    ) -> Result<Report> {
        let mut listing = Report::for_times();
        let listed = match list_images(atoms, lattices, &mut listing)? {
            Ok(listed) => listed,
            Err(atom) => return Err(objection_to(atom, atoms.read(atom..atom + 1)?.points())),
        };
        listed.rows.record_accepted(Metric::Euclidean);
        let mut rows = DevicePoints::unchecked(&self.engine, Rows::Device(listed.rows));
        rows.is_finite = true;
        let (builder, outlet) = (
            self.engine.index(&rows).offsets(&listed.offsets),
            Outlet { exits, images: Some(&listed.images) },
        );
        let mut report = self.run(builder, lattices, |checked, search| {
            within_into(&checked.corpus, &checked.queries, search, (PAIRS, outlet))
        })?;
        report.add_times(&listing);
        Ok(report)
    }

    fn by_way_of_device(
        &mut self,
        atoms: &ResidentRows,
        lattices: &Lattices,
    ) -> Result<NeighbourList> {
        let (accelerator, held, limit) =
            (&atoms.accelerator, OnceCell::new(), self.engine.devices.most_result_bytes());
        let report = self.on_device(atoms, lattices, &|count| {
            if count as u64 * BYTES_PER_PAIR > limit {
                return Err(Error::out_of_memory("the neighbour list is past the limit"));
            }
            let [pairs, shifts, distances] =
                [16, 12, 8].map(|each| accelerator.resident(each * count));
            let new = (count, [pairs?, shifts?, distances?]);
            let [indices, shifts, distances] = held.get_or_init(|| new).1.clone();
            Ok(Exits {
                indices,
                offsets: None,
                distances: Some((distances, Rounding::F64)),
                shifts: Some(shifts),
            })
        })?;
        let (count, buffers) = held.get().expect("the list has been written");
        let (mut pairs, mut shifts, mut distances) = (
            zeroed_vec::<[usize; 2]>(*count)?,
            zeroed_vec::<[i32; 3]>(*count)?,
            zeroed_vec(*count)?,
        );
        let places = [
            bytemuck::cast_slice_mut(&mut pairs),
            bytemuck::cast_slice_mut(&mut shifts),
            bytemuck::cast_slice_mut::<f64, u8>(&mut distances),
        ];
        for (buffer, bytes) in buffers.iter().zip(places).filter(|_| *count > 0) {
            accelerator.with_queue(|queue| queue.read(buffer, 0, bytes))?;
        }
        Ok(NeighbourList((pairs.into(), shifts.into(), distances), report))
    }
}

impl fmt::Debug for Atoms<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Atoms").field("positions", &self.positions).finish_non_exhaustive()
    }
}
