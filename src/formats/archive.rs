//! What the formats share that hold several arrays, each with a name and a shape.

use anyhow::{Context, Result, bail, ensure};

use super::array::{Array, Element};
use super::columns::chosen_or_coordinates;
use super::fields::{self, Field};
use super::format::Format;
use super::label::TakeLabel;
use super::matrix::Bytes;
use super::part::Part;
use super::table::Table;
use super::window::Window;

const MOST_LISTED: usize = 12;

/// Each array's name, and its shape [as a table](Element::widen).
pub type Shapes = Vec<(String, Vec<u64>)>;

/// An opened file.
pub trait Archive {
    fn shapes(&mut self) -> Result<Shapes>;

    /// `None` if no array has the name. It may leave out the rows past `part.rows`.
    fn array(&mut self, name: &str, part: Part) -> Result<Option<Array>>;

    fn metric_name(&self) -> Result<Option<String>> {
        Ok(None)
    }
}

/// The format of the files that this function opens.
pub struct Archives(pub fn(Window) -> Result<Box<dyn Archive>>);

impl Format for Archives {
    fn read(&self, file: Bytes, part: Part) -> Result<Table> {
        let archive = &mut *self.0(Window::whole(file))?;
        let unnamed = Part { name: None, ..part };
        if let Some(array) = part.name.map(|name| archive.array(name, part)).transpose()?.flatten()
        {
            return array.into_table(unnamed);
        }
        let shapes = archive.shapes()?;
        let axes = axes_in(&shapes, part);
        match (choose(&shapes, part.name, &[2, 3]), axes) {
            (Ok(name), None) => listed(archive, name, part)?.into_table(unnamed),
            (Err(error), None) => Err(error),
            (Ok(name), Some(axes)) if part.columns.is_none() => bail!(
                "the points may be the array {name:?} or the arrays {axes:?}; give FILE:{name} or \
                 --columns {}",
                axes.join(",")
            ),
            (_, Some(axes)) => side_by_side(archive, &axes, part),
        }
    }

    fn read_labels(&self, file: Bytes, part: Part, shape: &[usize], take: TakeLabel) -> Result<()> {
        let archive = &mut *self.0(Window::whole(file))?;
        let array = match part.name.map(|name| archive.array(name, part)).transpose()?.flatten() {
            Some(array) => array,
            None => {
                let shapes = archive.shapes()?;
                listed(archive, choose(&shapes, part.name, &[])?, part)?
            }
        };
        array.read_labels(Part::default(), shape, take)
    }

    fn metric_name(&self, file: Bytes) -> Result<Option<String>> {
        self.0(Window::whole(file))?.metric_name()
    }
}

fn listed(archive: &mut dyn Archive, name: &str, part: Part) -> Result<Array> {
    archive.array(name, part)?.with_context(|| format!("the array {name:?} is damaged"))
}

/// The only array, or else the only one with so many axes. A name that is wanted has not been found.
fn choose<'a>(shapes: &'a Shapes, wanted: Option<&str>, axes: &[usize]) -> Result<&'a str> {
    let fits = |(_, shape): &&(String, Vec<u64>)| shapes.len() == 1 || axes.contains(&shape.len());
    match (&*Vec::from_iter(shapes.iter().filter(fits)), wanted) {
        _ if shapes.is_empty() => bail!("the file holds no arrays"),
        (_, Some(wanted)) => bail!("no array is named {wanted:?}; the file has {}", list(shapes)),
        ([(name, _)], None) => Ok(name),
        (_, None) => bail!("name an array as FILE:NAME; the file has {}", list(shapes)),
    }
}

fn list(shapes: &Shapes) -> String {
    let mut entries: Vec<_> =
        shapes.iter().map(|(name, shape)| format!("{name} {shape:?}")).collect();
    entries.sort();
    if entries.len() > MOST_LISTED {
        entries.splice(MOST_LISTED.., [format!("and {} more", shapes.len() - MOST_LISTED)]);
    }
    entries.join(", ")
}

/// The 1-D arrays that `--columns` names, or else x, y and z, at the top or in the named group.
fn axes_in(shapes: &Shapes, part: Part) -> Option<Vec<String>> {
    let group = part.name.map_or(String::new(), |name| format!("{}/", name.trim_matches('/')));
    let lists = shapes.iter().filter(|(_, shape)| shape.len() == 1);
    let names: Vec<_> =
        lists.filter_map(|(name, _)| name.strip_prefix(&group).map(str::to_owned)).collect();
    // Arrays have no order, so a number is a column of a matrix.
    if part.columns.is_some_and(|columns| columns.has_numbers()) {
        return None;
    }
    let chosen = chosen_or_coordinates(part.columns, &names).ok()?;
    Some(chosen.iter().map(|&at| format!("{group}{}", names[at])).collect())
}

fn side_by_side(archive: &mut dyn Archive, names: &[String], part: Part) -> Result<Table> {
    let mut columns: Vec<(Field, fields::Records)> = Vec::new();
    for name in names {
        let array = listed(archive, name, part)?;
        let Element::Number(number) = array.element else { bail!("{name:?} holds records") };
        let records = array.records()?;
        let (rows, first) = (records.rows, columns.first().map_or(records.rows, |own| own.1.rows));
        ensure!(rows == first, "{:?} has {first} values, but {name:?} has {rows}", names[0]);
        let name = name.rsplit('/').next().unwrap_or(name).to_owned();
        columns.push((Field { name, number: Some(number), offset: 0, count: 1 }, records));
    }
    fields::gather(&Vec::from_iter(columns.iter().map(|(field, records)| (field, records))), part)
}
