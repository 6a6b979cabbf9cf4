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

// Turns rows of `found` results in a view into rows of k in the whole index. `rows` has the index of each point of the
// view, and `order` the row of each of its queries.
kernel void renumber_results(global const uint *indices, global const double *distances, global const uint *rows,
                             global const uint *order, global uint *to_indices, global double *to_distances, ulong entries,
                             uint found, uint k) {
    for (ulong at = get_global_id(0); at < entries; at += get_global_size(0)) {
        const ulong query = at / k, rank = at % k, from = query * found + rank, to = (ulong)order[query] * k + rank;
        const uint index = rank < found ? indices[from] : NO_ROW;
        to_indices[to] = index == NO_ROW ? NO_ROW : rows[index];
        to_distances[to] = index == NO_ROW ? INFINITY : distances[from];
    }
}

// Turns each query's candidates into the rows that `listed_row` reads, with NO_ROW for -1 and for a repeat. A work-group
// serves each query, with a hash table that has more slots than there are candidates.
//
// A candidate must be less than `size`, and sets both flags if it is not. Each run of `cloud_queries` queries counts from the
// start of its own cloud of so many points.
kernel void list_candidates(global const long *candidates, volatile global uint *tables, global uint *rows,
                            global uint *halt, global uint *notice, uint first_query, uint width, uint slot_bits, uint size,
                            uint cloud_queries) {
    const uint query = first_query + get_group_id(0), slots = 1u << slot_bits;
    volatile global uint *table = tables + (ulong)get_group_id(0) * slots;
    for (uint slot = get_local_id(0); slot < slots; slot += get_local_size(0)) table[slot] = NO_ROW;
    GROUP_BARRIER();
    for (uint position = get_local_id(0); position < width; position += get_local_size(0)) {
        const ulong at = (ulong)query * width + position;
        const long given = candidates[at];
        if (given < -1 || given >= size) *halt = *notice = 1;
        const uint own = given >= 0 && given < size ? (uint)given : NO_ROW;
        uint holder = own;
        if (own != NO_ROW) {
            // A halt may have ended the work-items that were to clear the table, so the steps are counted.
            const uint start = own * 0x9e3779b1u >> (32 - slot_bits);
            for (uint step = 0; step < slots; step++) {
                holder = atomic_cmpxchg(table + ((start + step) & (slots - 1)), NO_ROW, own);
                if (holder == NO_ROW || holder == own) break;
            }
        }
        rows[at] = holder == own ? NO_ROW : query / cloud_queries * size + own;
    }
}

// Copies `count` words, and sets the one after them if two others differ anywhere. That starts as zero.
kernel void compare_words(global const uint *one, global const uint *other, ulong length, global const uint *copied,
                          global uint *to, uint count) {
    for (ulong at = get_global_id(0); at < count; at += get_global_size(0)) to[at] = copied[at];
    for (ulong at = get_global_id(0); at < length; at += get_global_size(0)) {
        if (one[at] != other[at]) to[count] = 1;
    }
}

// Labels of 64 bits become numbers of 32 that are equal where they are. A label that is small enough is its own
// number. Any other is numbered by its slot in a hash table of the queries' labels, each of whose slots holds a query
// that has it, counted from 1. The table starts as zeros, and has more slots than there are queries.
#define LEAST_SLOT_NUMBER 0x80000000u

INLINE uint number_of(ulong label, global const ulong *of_queries, volatile global uint *slots, uint slot_bits, uint newcomer) {
    if (label < LEAST_SLOT_NUMBER) return (uint)label;
    for (uint slot = (label ^ label >> 32) * 0x9e3779b97f4a7c15ul >> (64 - slot_bits);; slot = (slot + 1) & ((1u << slot_bits) - 1)) {
        const uint holder = newcomer ? atomic_cmpxchg(slots + slot, 0, newcomer) : slots[slot];
        if (!holder && !newcomer) return UINT_MAX;
        if (!holder || of_queries[holder - 1] == label) return LEAST_SLOT_NUMBER + slot;
    }
}

// The queries' labels come first, in a launch of their own.
kernel void number_labels(global const ulong *labels, global const ulong *of_queries, global uint *slots, global uint *numbers,
                          uint count, uint slot_bits, uint are_queries) {
    const uint at = get_global_id(0);
    if (at < count) numbers[at] = number_of(labels[at], of_queries, slots, slot_bits, are_queries ? at + 1 : 0);
}
