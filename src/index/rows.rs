//! Rows of points or queries, wherever they are.

use std::ops::Range;
use std::sync::Arc;

use super::resident::ResidentRows;
use crate::model::{ElementType, PointSource, Points, Result, if_able};

#[derive(Clone)]
pub(crate) enum Rows<'a> {
    Host(HostRows<'a>),
    /// Only an engine with one device, which finishes its own searches, holds rows this way.
    Device(ResidentRows),
}

#[derive(Clone)]
pub(crate) enum HostRows<'a> {
    Borrowed(Points<'a>),
    Shared(Arc<dyn PointSource>, Range<usize>),
}

impl HostRows<'_> {
    pub fn points(&self) -> Points<'_> {
        match self {
            Self::Borrowed(points) => *points,
            Self::Shared(source, range) => source.points().slice_rows(range.clone()),
        }
    }
}

impl From<Arc<dyn PointSource>> for Rows<'_> {
    fn from(source: Arc<dyn PointSource>) -> Self {
        let rows = 0..source.points().rows();
        Self::Host(HostRows::Shared(source, rows))
    }
}

impl<'a> Rows<'a> {
    pub fn rows(&self) -> usize {
        match self {
            Self::Host(rows) => rows.points().rows(),
            Self::Device(rows) => rows.rows,
        }
    }

    pub fn columns(&self) -> usize {
        match self {
            Self::Host(rows) => rows.points().columns(),
            Self::Device(rows) => rows.columns,
        }
    }

    pub fn element(&self) -> ElementType {
        match self {
            Self::Host(rows) => rows.points().element_type(),
            Self::Device(rows) => rows.element,
        }
    }

    /// Whether these are the very same rows, and no copy of them.
    pub fn is(&self, other: &Rows<'_>) -> bool {
        match (self, other) {
            (
                Self::Host(HostRows::Shared(own, rows)),
                Rows::Host(HostRows::Shared(theirs, range)),
            ) => Arc::ptr_eq(own, theirs) && rows == range,
            (Self::Device(own), Rows::Device(theirs)) => {
                std::ptr::eq(&*own.buffer, &*theirs.buffer)
            }
            _ => false,
        }
    }

    pub fn move_to_host(&mut self) -> Result<&HostRows<'a>> {
        match self {
            Self::Host(rows) => Ok(rows),
            Self::Device(rows) => {
                *self = rows.read(0..rows.rows)?.into();
                self.move_to_host()
            }
        }
    }

    /// The rows on the host in a form that can be kept. It copies them at most once.
    pub fn share(&mut self) -> Result<Arc<dyn PointSource>> {
        let source = match self.move_to_host()? {
            HostRows::Shared(source, range) if range.len() == source.points().rows() => {
                source.clone()
            }
            other => other.points().to_shared()?,
        };
        *self = source.clone().into();
        Ok(source)
    }

    /// The same rows, borrowing nothing.
    pub fn keep(&mut self) -> Result<Rows<'static>> {
        match self {
            Self::Device(rows) => Ok(Rows::Device(rows.clone())),
            Self::Host(_) => Ok(self.share()?.into()),
        }
    }

    pub fn slice(&self, range: Range<usize>) -> Result<Self> {
        Ok(match self {
            _ if range.len() == self.rows() => self.clone(),
            Self::Host(HostRows::Borrowed(points)) => {
                Self::Host(HostRows::Borrowed(points.slice_rows(range)))
            }
            Self::Host(HostRows::Shared(source, own)) => {
                let range = own.start + range.start..own.start + range.end;
                Self::Host(HostRows::Shared(source.clone(), range))
            }
            Self::Device(_) => {
                self.select(&(range.start as u32..range.end as u32).collect::<Vec<_>>())?
            }
        })
    }

    /// A copy of these rows.
    pub fn select(&self, list: &[u32]) -> Result<Rows<'static>> {
        let (source, first_row);
        let points = match self {
            Self::Host(rows) => {
                first_row = 0;
                rows.points()
            }
            Self::Device(rows) => {
                if let Some(gathered) = if_able(rows.gather(list))? {
                    return Ok(Rows::Device(gathered));
                }
                first_row = list.iter().min().map_or(0, |&row| row as usize);
                source =
                    rows.read(first_row..list.iter().max().map_or(0, |&row| row as usize + 1))?;
                source.points()
            }
        };
        Ok(points.select(list, first_row)?.into())
    }
}
