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

// Labels of 64 bits become numbers of 32 that are equal where they are. A label that is small enough is its own
// number. Any other is numbered by its slot in a hash table of the queries' labels, each of whose slots holds a query
// that has it, counted from 1. The table starts as zeros, and has more slots than there are queries.
#define LEAST_SLOT_NUMBER 0x80000000u

INLINE uint number_of(ulong label, global const ulong *of_queries, volatile global uint *slots, uint slot_bits, uint newcomer) {
    if (label < LEAST_SLOT_NUMBER) return (uint)label;
    for (uint slot = (label ^ label >> 32) * 0x9e3779b97f4a7c15ul >> (64 - slot_bits);; slot = (slot + 1) & ((1u << slot_bits) - 1)) {
        uint holder = slots[slot];
        if (!holder && !newcomer) return UINT_MAX;
        if (!holder) holder = atomic_cmpxchg(slots + slot, 0, newcomer);
        if (!holder || of_queries[holder - 1] == label) return LEAST_SLOT_NUMBER + slot;
    }
}

// The queries' labels come first, in a launch of their own.
kernel void number_labels(global const ulong *labels, global const ulong *of_queries, global uint *slots, global uint *numbers,
                          uint count, uint slot_bits, uint are_queries) {
    const uint at = get_global_id(0);
    if (at < count) numbers[at] = number_of(labels[at], of_queries, slots, slot_bits, are_queries ? at + 1 : 0);
}
