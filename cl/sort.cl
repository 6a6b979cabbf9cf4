// A merge sort of entries, which are ordered as pairs of a key and a row. No two have the same row.
//
// Parameters
//   FIRST_WIDTH  the length of the runs that merging starts from; a power of two

INLINE bool precedes(ulong2 a, ulong2 b) { return (a.x < b.x) | ((a.x == b.x) & ((uint)a.y < (uint)b.y)); }

// Each entry finds its rank in its run by counting. Neighbouring work-items then read the same
// address, which costs a GPU less than the passes of merging that it saves.
INLINE void order_first_runs(global const ulong2 *from, global ulong2 *to, uint count) {
    for (uint at = get_local_id(0); at < count; at += get_local_size(0)) {
        const uint start = at - at % FIRST_WIDTH, end = min(start + FIRST_WIDTH, count);
        const ulong2 own = from[at];
        uint rank = start;
#pragma unroll 8
        for (uint other = start; other < end; other++) rank += precedes(from[other], own);
        to[rank] = own;
    }
}

// Writes positions `at` to `end` of the pass that merges neighbouring runs of `width` entries.
INLINE void merge_runs(global const ulong2 *from, global ulong2 *to, uint count, uint width, uint at, uint end) {
    while (at < end) {
        const uint base = at & ~(2 * width - 1);
        const uint middle = min(base + width, count), stop = min(middle + width, count);

        // How many of the positions before `at` the left run fills.
        const uint skipped = at - base;
        uint least = sub_sat(skipped, stop - middle), most = min(skipped, middle - base);
        while (least < most) {
            const uint taken = (least + most) / 2;
            if (precedes(from[base + taken], from[middle + skipped - 1 - taken])) {
                least = taken + 1;
            } else {
                most = taken;
            }
        }

        uint left = base + least, right = middle + skipped - least;
        for (; at < min(end, stop); at++) {
            const bool from_left = right == stop || (left < middle && precedes(from[left], from[right]));
            to[at] = from[from_left ? left : right];
            left += from_left;
            right += !from_left;
        }
    }
}

// A merge sort by the whole work-group, which leaves the best `keep` entries in order in `entries`.
INLINE void sort_entries(global ulong2 *entries, global ulong2 *spare, uint count, uint keep) {
    const uint item = get_local_id(0), items = get_local_size(0);
    const uint share = (count + items - 1) / items;
    global ulong2 *from = entries, *to = spare;
#if FIRST_WIDTH > 1
    order_first_runs(entries, spare, count);
    GROUP_BARRIER();
    if (count > 0) {
        from = spare;
        to = entries;
    }
#endif
    for (uint width = FIRST_WIDTH; width < count; width *= 2) {
        merge_runs(from, to, count, width, item * share, min(item * share + share, count));
        GROUP_BARRIER();
        global ulong2 *merged = to;
        to = from;
        from = merged;
    }
    if (from != entries) {
        for (uint at = item; at < keep; at += items) entries[at] = from[at];
    }
    GROUP_BARRIER();
}
