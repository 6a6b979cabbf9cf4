//! The calls that give a collection its life in a file, and end it.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::commits::Commits;
use super::current::Changes;
use super::handle::{Collection, unwatched};
use super::reading::{Keeping, read_found};
use super::schema::Schema;
use super::stored::{Claim, Journal, Place};
use crate::api::Engine;
use crate::model::{Element, ElementType, Error, Metric, Result};

/// Options for a [`Collection`] that lives in a file, from [`Collection::open`].
///
/// The columns, the type and the metric describe a new file. An old one must match those that are given.
#[derive(Clone, Debug)]
#[must_use]
pub struct CollectionBuilder {
    engine: Engine,
    path: PathBuf,
    columns: Option<usize>,
    element: Option<ElementType>,
    metric: Option<Metric>,
    is_read_only: bool,
}

impl Collection {
    /// Starts to open a collection that lives in a file, whose name should end in `.clknn`.
    ///
    /// Each change is on the disk when its call returns, and is there after a kill or a power cut.
    /// Until it is closed or dropped, nothing else can open the file for writing or save over it.
    ///
    /// ```
    /// use clknn::{Collection, Engine, ndarray::array};
    ///
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let path = folder.path().join("points.clknn");
    /// let engine = Engine::new("auto".parse()?)?;
    /// let collection = Collection::open(&engine, &path).columns(2).build()?;
    /// collection.add(&array![[3_f32, 4.0]])?;
    /// assert_eq!(Collection::open(&engine, &path).read_only(true).build()?.len(), 1);
    /// collection.close()?;
    /// # Ok::<(), clknn::Error>(())
    /// ```
    pub fn open(engine: &Engine, path: impl AsRef<Path>) -> CollectionBuilder {
        let (columns, element, metric, is_read_only) = Default::default();
        let (engine, path) = (engine.clone(), path.as_ref().to_owned());
        CollectionBuilder { engine, path, columns, element, metric, is_read_only }
    }

    /// Folds the log into the file, and lets another writer have that. Later changes are errors, and
    /// searches go on. It does nothing to a collection that is not open for writing.
    ///
    /// Dropping a collection does the same, but can only log an error.
    ///
    /// # Errors
    /// [`Io`](crate::ErrorKind::Io), if the system refuses. It is closed all the same, and its changes
    /// stay in the log.
    pub fn close(&self) -> Result<()> {
        self.current.close(|mut journal| {
            let folded = journal.fold(&self.state());
            self.saves.remember(journal.place(), journal.version());
            folded
        })
    }
}

impl Drop for Collection {
    fn drop(&mut self) {
        if let Err(error) = self.close() {
            log::warn!("the collection's log is left unfolded: {error}");
        }
    }
}

impl CollectionBuilder {
    /// The number of coordinates in each row. With it, a file that is missing is made.
    pub fn columns(self, columns: usize) -> Self {
        Self { columns: Some(columns), ..self }
    }

    /// The type of the coordinates. A new file's default is `f32`.
    pub fn element<T: Element>(self) -> Self {
        Self { element: Some(ElementType::of::<T>()), ..self }
    }

    /// How distance is defined. A new file's default is Euclidean.
    pub fn metric(self, metric: Metric) -> Self {
        Self { metric: Some(metric), ..self }
    }

    /// Whether to map the file and refuse changes. Processes then share its pages, and it may be larger
    /// than memory. The collection has the changes that were made before it was opened, and no later ones.
    ///
    /// This library may go on changing the collection, but nothing may write into the mapped file itself.
    pub fn read_only(self, is_read_only: bool) -> Self {
        Self { is_read_only, ..self }
    }

    /// Opens the file, and checks all of it.
    ///
    /// # Errors
    /// [`Locked`](crate::ErrorKind::Locked) if it is to be written, and another writer has it open.
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) if it does not match the options. Otherwise
    /// as [`Collection::load`].
    pub fn build(self) -> Result<Collection> {
        self.build_watched(unwatched)
    }

    /// For Python. The callback hears of the share that is read, and may cancel.
    #[doc(hidden)]
    pub fn build_watched(
        self,
        mut callback: impl FnMut(f64) -> ControlFlow<()>,
    ) -> Result<Collection> {
        let built = match self.is_read_only {
            true => self.to_read(&mut callback),
            false => self.to_write(&mut callback),
        };
        built.map_err(|error| error.within(self.path.display()))
    }

    fn to_read(&self, callback: &mut dyn FnMut(f64) -> ControlFlow<()>) -> Result<Collection> {
        let place = Place::to_read(&self.path);
        let (home, state, version) =
            read_found(&self.engine, place.find()?, Keeping::Mapped, callback)?;
        self.check(home.schema)?;
        let collection = Collection::holding(home, state.into(), Changes::Refused);
        collection.saves.remember(&place, version);
        Ok(collection)
    }

    fn to_write(&self, callback: &mut dyn FnMut(f64) -> ControlFlow<()>) -> Result<Collection> {
        let claim = Claim::take(Place::to_write(&self.path)?)?;
        if let Err(missing) = claim.place.file.metadata() {
            let Some(columns) =
                self.columns.filter(|_| missing.kind() == std::io::ErrorKind::NotFound)
            else {
                return Err(Error::io(missing).within("a new collection needs its dimensions"));
            };
            let element = self.element.unwrap_or(ElementType::F32);
            claim.create(Schema::new(columns, element, self.metric.unwrap_or_default())?)?;
        }
        let (home, state, version) =
            read_found(&self.engine, claim.place.find()?, Keeping::Copied, callback)?;
        self.check(home.schema)?;
        let (journal, state) = (Journal::new(claim, home.schema, version)?, Arc::new(state));
        let commits = Commits::new(journal, state.clone());
        Ok(Collection::holding(home, state, Changes::Logged(commits.into())))
    }

    fn check(&self, Schema { columns, element, metric }: Schema) -> Result<()> {
        let mismatch = if let Some(given) = self.columns.filter(|&given| given != columns) {
            format!("has {columns} dimensions, and not {given}")
        } else if let Some(given) = self.element.filter(|&given| given != element) {
            format!("holds {}, and not {}", element.name(), given.name())
        } else if let Some(given) = self.metric.filter(|&given| given != metric) {
            format!("has the metric {metric}, and not {given}")
        } else {
            return Ok(());
        };
        Err(Error::invalid(format!("the collection {mismatch}")))
    }
}
