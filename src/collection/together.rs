//! Turns the small searches of several threads into one search, and its result into theirs.

use std::num::NonZero;
use std::sync::{Arc, LazyLock};
use std::thread;

use ndarray::Array2;

use super::allowed::Filters;
use super::home::Home;
use super::search::{Asked, nearest};
use super::state::State;
use crate::api::Neighbours;
use crate::model::{ElementType, NO_MATCH, PointSource, Result};
use crate::system::threads;

/// A larger search gains little from company, and would hold the others up.
const MOST_QUERIES: usize = 8;
const MOST_K: usize = 128;
const MOST_EXCLUDED: usize = 16;

/// With fewer values a pass is over before a thread could wake, and with fewer columns a tree
/// answers each query by itself.
const LEAST_VALUES: usize = 1 << 21;
const LEAST_COLUMNS: usize = 16;

/// A search with no filter but a few ids to leave out, which another thread may run.
pub(super) struct Question {
    queries: Arc<dyn PointSource>,
    k: usize,
    radius: f64,
    excluded: Vec<usize>,
}

impl Question {
    /// `None` if the search is better off alone, among so many rows.
    pub fn new(asked: Asked<'_>, k: usize, rows: usize) -> Result<Option<Self>> {
        let Asked {
            queries, radius, filters: Filters { only, excluded, labels, candidates }, ..
        } = asked;
        let gains = only.is_none()
            && labels.is_none()
            && candidates.is_none()
            && excluded.len() <= MOST_EXCLUDED
            && (1..=MOST_QUERIES).contains(&queries.rows())
            && k <= MOST_K
            && queries.columns() >= LEAST_COLUMNS
            && rows.saturating_mul(queries.columns()) >= LEAST_VALUES;
        gains
            .then(|| {
                Ok(Self { queries: queries.to_shared()?, k, radius, excluded: excluded.to_vec() })
            })
            .transpose()
    }
}

/// One pass uses every processor, unless the caller has limited the threads of a search.
pub(super) fn most_passes() -> usize {
    static PROCESSORS: LazyLock<usize> =
        LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get));
    (*PROCESSORS / threads()).max(1)
}

/// The k nearest are the start of any more, so the largest k and radius serve every question.
pub(super) fn answer_all(
    home: &Home,
    state: &State,
    questions: &[Question],
) -> Result<Vec<Neighbours>> {
    let k = questions.iter().fold(1, |k, question| k.max(question.k + question.excluded.len()));
    let radius = questions.iter().fold(f64::NEG_INFINITY, |most, each| most.max(each.radius));
    let queries = stacked(questions, home.schema.columns)?;
    let asked = Asked { radius, ..Asked::plain(queries.points()) };
    let all = nearest(home, state, asked, k, None)?;

    let mut first = 0;
    let part_for = |question: &Question| {
        let shape = (question.queries.points().rows(), question.k);
        let (mut indices, mut distances) =
            (Array2::from_elem(shape, NO_MATCH), Array2::from_elem(shape, f64::INFINITY));
        for row in 0..shape.0 {
            let found =
                all.indices.row(first + row).into_iter().zip(all.distances.row(first + row));
            let wanted = found.filter(|&(id, &distance)| {
                distance <= question.radius && !question.excluded.contains(id)
            });
            for (rank, (&id, &distance)) in wanted.take(question.k).enumerate() {
                (indices[[row, rank]], distances[[row, rank]]) = (id, distance);
            }
        }
        first += shape.0;
        Neighbours { indices, distances, report: all.report.clone() }
    };
    Ok(questions.iter().map(part_for).collect())
}

/// Queries of different types become f64, which holds the values of every type.
fn stacked(questions: &[Question], columns: usize) -> Result<Arc<dyn PointSource>> {
    let all = || questions.iter().map(|question| question.queries.points());
    let types = all().map(|queries| queries.element_type());
    let element = types.reduce(|one, other| if one == other { one } else { ElementType::F64 });
    let element = element.unwrap_or(ElementType::F64);
    element.rows_from((all().map(|queries| queries.rows()).sum(), columns), |bytes| {
        let rows = all().flat_map(|queries| (0..queries.rows()).map(move |row| (queries, row)));
        for ((queries, row), to) in rows.zip(bytes.chunks_exact_mut(columns * element.bytes())) {
            match element {
                ElementType::F64 => queries.widen_row(row, bytemuck::cast_slice_mut(to)),
                _ => queries.slice_rows(row..row + 1).copy_to(to),
            }
        }
        Ok(())
    })
}
