//! The queries that go through a tree together in a radius search, and the box around them.

use std::ops::Range;

use super::allowed::Allowed;
use super::sums::Yardstick;
use crate::host::gather::{gather, group_from};
use crate::host::norms::{greater, lesser};
use crate::host::task::Task;
use crate::model::{Column, NO_ROW, TOGETHER};

/// It is two leaves, where the queries are the points.
pub(super) const MOST_MEMBERS: usize = 2 * TOGETHER;

/// How many times as much space a party may look into as one of its members would.
const MOST_SPREAD: f64 = 8.0;

/// Sums up to the first are within a radius, and those past the second are not.
pub(super) type Limits = [f64; 2];

#[derive(Clone, Copy)]
pub(super) struct Member {
    pub row: u32,
    /// Its place among the queries that were gathered.
    pub place: usize,
    pub radius: f64,
    pub limits: Limits,
    /// It takes the points from this row on, but for one.
    pub least_row: u32,
    pub skipped: u32,
    /// Its matches that are not listed.
    pub counted: usize,
}

/// Some neighbouring queries, which are divided into parties.
pub(super) struct Company {
    pub members: Vec<Member>,
    gathered: Vec<Column>,
    /// The least and the greatest value on each axis, among the current party.
    pub sides: Vec<[f64; 2]>,
}

/// What holds for all of some members.
pub(super) struct Party {
    pub members: Range<usize>,
    pub limits: Limits,
    pub label: u32,
}

impl Company {
    pub fn new(axes: usize) -> Self {
        let gathered = vec![[0.0; TOGETHER]; MOST_MEMBERS / TOGETHER * axes];
        Self { members: Vec::new(), gathered, sides: vec![[0.0; 2]; axes] }
    }

    /// Takes up those of the queries that are not hidden. `points` are the rows of their cloud.
    #[inline(always)]
    pub fn call(
        &mut self,
        (task, yardstick): (&Task<'_>, &Yardstick<'_, impl Fn(f64, f64) -> f64>),
        rows: &[u32],
        points: &Range<usize>,
    ) {
        for (rows, to) in rows.chunks(TOGETHER).zip(self.gathered.chunks_mut(self.sides.len())) {
            gather(task.queries, &group_from(rows.iter().map(|&row| row as usize)), 0, to);
        }
        self.members.clear();
        let Task { search, offset, .. } = task;
        for (place, &row) in rows.iter().enumerate() {
            let (radius, index) =
                (search.radius_of(row as usize), search.query_index(row as usize));
            let limits = match self.members.last() {
                _ if radius.is_nan() => continue,
                Some(last) if last.radius == radius => last.limits,
                _ => [yardstick.sure_limit_of(radius), yardstick.limit_of(radius)],
            };
            let own =
                index.checked_sub(*offset).filter(|own| search.skips_self && points.contains(own));
            let skipped = own.map_or(NO_ROW, |own| own as u32);
            let least_row =
                if search.takes_later { (index + 1).saturating_sub(*offset) as u32 } else { 0 };
            self.members.push(Member {
                row,
                place,
                radius,
                limits,
                least_row,
                skipped,
                counted: 0,
            });
        }
    }

    /// A member's gathered columns, and its lane in them.
    #[inline(always)]
    pub fn values(&self, member: &Member) -> (&[Column], usize) {
        let axes = self.sides.len();
        (&self.gathered[member.place / TOGETHER * axes..][..axes], member.place % TOGETHER)
    }

    /// The next party from a member on. It is halved until it has one label and lies close together, which
    /// queries in the tree's own order do.
    #[inline(always)]
    pub fn party_from(&mut self, task: &Task<'_>, first: usize, is_in_tree_order: bool) -> Party {
        let label_of = |member: &Member| Allowed::label_of(task, member.row);
        let mut size = MOST_MEMBERS.min(1 << first.trailing_zeros().min(8));
        loop {
            let members = first..self.members.len().min(first + size);
            let (mut limits, mut radius) = ([f64::INFINITY, 0.0], 0.0);
            self.sides.fill([f64::INFINITY, f64::NEG_INFINITY]);
            for member in &self.members[members.clone()] {
                limits =
                    [lesser(limits[0], member.limits[0]), greater(limits[1], member.limits[1])];
                radius = greater(radius, member.radius);
                let columns = &self.gathered[member.place / TOGETHER * self.sides.len()..];
                for ([low, high], column) in self.sides.iter_mut().zip(columns) {
                    let value = column[member.place % TOGETHER];
                    (*low, *high) = (lesser(*low, value), greater(*high, value));
                }
            }
            let (own, across) =
                (&self.members[members.clone()], 2.0 * task.search.space.placed_length(radius));
            let spread = self.sides.iter().map(|[low, high]| 1.0 + (high - low) / across);
            let (label, is_close) = (label_of(&own[0]), spread.product::<f64>() <= MOST_SPREAD);
            if size == 1
                || (is_in_tree_order || is_close) && own.iter().all(|each| label_of(each) == label)
            {
                return Party { members, limits, label };
            }
            size /= 2;
        }
    }
}
