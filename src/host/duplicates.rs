//! Finds a shard's duplicates, and hides the needless ones from its scans.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::shard::HostShard;
use super::task::Task;
use crate::model::{Points, Repeats, confirm_equal, sharing_fingerprints};
use crate::system::parallel;

impl HostShard {
    /// Says whether the task can leave any out. If so, what its scans have learned no longer holds.
    pub fn find_duplicates(&self, task: &Task<'_>) -> bool {
        let _ = self.duplicates.set(find(task.points));
        let matter = self.mask_without_duplicates(task).is_some();
        if matter {
            self.forget_experience();
        }
        matter
    }

    /// The task's mask without the needless duplicates, if any are known.
    pub(super) fn mask_without_duplicates(&self, task: &Task<'_>) -> Option<Vec<bool>> {
        let (search, end) = (&task.search, task.offset + task.points.rows());
        let k = search.scanned_k();
        let all = self.duplicates.get().filter(|all| all.matter_for(k))?;
        let own = all.alike_in(search, task.offset..end);
        let repeats = Some(own.as_ref().unwrap_or(all)).filter(|own| own.matter_for(k))?;
        let mut mask = search.mask.map_or_else(|| vec![true; end], |mask| mask[..end].to_vec());
        for &[row, _] in repeats.heaps().iter().filter(|&&[_, earlier]| earlier as usize >= k) {
            mask[task.offset + row as usize] = false;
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
    let mut pairs = sharing_fingerprints(&fingerprints.concat());
    confirm_equal(points, &mut pairs);
    Repeats::new(&pairs)
}
