// Converts between the forms of the caller's arrays and those of a search.

// Turns a bool for each point into the bits that `passes_mask` reads. A work-item writes each word.
kernel void pack_mask(global const uchar *mask, global uint *words, uint count) {
    const ulong first = (ulong)get_global_id(0) * 32;
    if (first >= count) return;
    uint word = 0;
    for (uint bit = 0; bit < min((ulong)32, count - first); bit++) word |= (uint)(mask[first + bit] != 0) << bit;
    words[get_global_id(0)] = word;
}

// Widens rows of `found` results to rows of k.
kernel void export_results(global const uint *indices, global const double *distances, global uint *to_indices,
                           global double *to_distances, ulong entries, uint found, uint k, uint cloud_size,
                           uint are_wide, uint rounding) {
    for (ulong to = get_global_id(0); to < entries; to += get_global_size(0)) {
        const bool is_found = found == k || to % k < found;
        const ulong from = found == k ? to : to / k * found + to % k;
        store_index(to_indices, to, is_found ? indices[from] : UINT_MAX, cloud_size, are_wide);
        store_distance(to_distances, to, is_found ? distances[from] : INFINITY, rounding);
    }
}
