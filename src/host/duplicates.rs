//! Finds a shard's duplicates once its scans have wasted as much time as that takes, and hides
//! the needless ones from later scans.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use super::task::Task;
use crate::model::{Points, Repeats, confirm_equal, first_with_fingerprint};
use crate::plan::Experience;
use crate::system::parallel;

/// Candidates up to this multiple of those that were planned for are no sign of duplicates.
const USUAL_CROWDING: u64 = 8;

#[derive(Default)]
pub(super) struct Duplicates {
    wasted_pairs: AtomicU64,
    found: OnceLock<Repeats>,
}

impl Duplicates {
    /// Takes note of how a scan has fared. Says whether the duplicates have been found just now.
    pub fn note(&self, experience: Experience, points: Points<'_>) -> bool {
        let wasted = experience.candidates.saturating_sub(USUAL_CROWDING * experience.expected);
        wasted > 0
            && self.found.get().is_none()
            && self.wasted_pairs.fetch_add(wasted, Ordering::Relaxed) + wasted
                > points.rows() as u64
            && self.found.set(find(points)).is_ok()
    }

    /// The task's mask without the needless duplicates, if any are known.
    pub fn mask_for(&self, task: &Task<'_>) -> Option<Vec<bool>> {
        let (search, end) = (&task.search, task.offset + task.points.rows());
        let k = search.k + usize::from(search.skips_self);
        let all = self.found.get().filter(|all| all.matter_for(k))?;
        let own = all.alike_in(search, task.offset..end);
        let repeats = Some(own.as_ref().unwrap_or(all)).filter(|own| own.matter_for(k))?;
        let mut mask = search.mask.map_or_else(|| vec![true; end], |mask| mask[..end].to_vec());
        for (row, _) in repeats.earlier().filter(|&(_, earlier)| earlier as usize >= k) {
            mask[task.offset + row] = false;
        }
        Some(mask)
    }
}

fn find(points: Points<'_>) -> Repeats {
    let fingerprints = parallel::map(points.split_for_threads(), |rows| {
        let mut words = vec![0_u64; points.row_bytes().div_ceil(8)];
        let fingerprint = |row: usize| {
            let bytes = &mut bytemuck::cast_slice_mut(&mut words)[..points.row_bytes()];
            points.slice_rows(row..row + 1).copy_to(bytes);
            BuildHasherDefault::<DefaultHasher>::new().hash_one(&words) as u32
        };
        Vec::from_iter(rows.map(fingerprint))
    });
    let mut firsts = first_with_fingerprint(&fingerprints.concat());
    confirm_equal(points, &mut firsts);
    Repeats::new(&firsts)
}
