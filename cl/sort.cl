// A merge sort of entries, which are ordered as pairs of integers.

INLINE bool precedes(ulong2 a, ulong2 b) { return a.x < b.x || (a.x == b.x && a.y < b.y); }

// Writes places `at` to `end` of the pass that merges neighbouring runs of `width` entries.
INLINE void merge_runs(global const ulong2 *from, global ulong2 *to, uint count, uint width, uint at, uint end) {
    while (at < end) {
        const uint base = at & ~(2 * width - 1);
        const uint middle = min(base + width, count), stop = min(middle + width, count);

        // How many of the places before `at` the left run fills.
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
    for (uint width = 1; width < count; width *= 2) {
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
