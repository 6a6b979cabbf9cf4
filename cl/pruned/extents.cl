// Finds what a search's filters allow in each box, so that a walk can skip those that hold nothing.

INLINE Extent extent_of_leaf(global const Search *search, global const uint *rows, uint leaf, uint count) {
    const uint labels_at = scanned_labels(search)->points_at;
    Extent extent = {UINT_MAX, 0};
    for (uint within = 0; within < LEAF && leaf < (count - 1) / LEAF + 1; within++) {
        const uint row = rows[leaf * LEAF + within];
        const uint label = labels_at ? table(search, labels_at)[row] : 0, passes = -(uint)passes_mask(search, row);
        extent.least = min(extent.least, label | ~passes);
        extent.greatest = max(extent.greatest, label & passes);
    }
    return extent;
}

// The extents start at word `extents_at` of `extent_space`. Work-groups are as in `fill_boxes`.
kernel void fill_extents(global const Search *search, global const uint *rows, global uint *extent_space, uint extents_at,
                       uint count, uint depth, uint top_depth, uint levels) {
    global Extent *extents = (global Extent *)((global uchar *)extent_space + (size_t)extents_at * 4);
    const uint top = (1u << top_depth) + get_group_id(0);
    for (uint level = levels; level-- > 0;) {
        for (uint at = get_local_id(0); at < 1u << level; at += get_local_size(0)) {
            const uint node = (top << level) + at;
            if (top_depth + level < depth) {
                extents[node].least = min(extents[2 * node].least, extents[2 * node + 1].least);
                extents[node].greatest = max(extents[2 * node].greatest, extents[2 * node + 1].greatest);
            } else {
                extents[node] = extent_of_leaf(search, rows, node - (1u << depth), count);
            }
        }
        GROUP_BARRIER();
    }
}
