// Finds equal points, so that a search can leave out those that k earlier duplicates always outrank.
//
// Parameters
//   WORD  the widest unsigned type that divides a row

kernel void fingerprint(global const WORD *points, global uint *fingerprints, uint count, uint words) {
    const uint row = get_global_id(0);
    if (row >= count) return;
    ulong mixed = 0;
    for (uint at = 0; at < words; at++) {
        mixed = (mixed ^ points[(ulong)row * words + at]) * 0x9e3779b97f4a7c15ul;
        mixed ^= mixed >> 29;
    }
    fingerprints[row] = (uint)(mixed >> 32);
}

// Each row names an earlier row with its fingerprint, or itself. Where they differ, it names itself.
kernel void confirm(global const WORD *points, global uint *originals, uint count, uint words) {
    const uint row = get_global_id(0);
    if (row >= count) return;
    const uint original = originals[row];
    for (uint at = 0; at < words && original != row; at++) {
        if (points[(ulong)row * words + at] != points[(ulong)original * words + at]) {
            originals[row] = row;
            return;
        }
    }
}

// Gives the host a mask that only the device has, so that it can tell which duplicates stand in for others.
kernel void copy_mask(global const Search *search, global uint *mask, uint words) {
    if (get_global_id(0) < words) mask[get_global_id(0)] = table(search, search->mask_at)[get_global_id(0)];
}
