// The contract's f64 distance and its order, for `finish` and for the exact route.
//
// An entry is (bits of the distance, row). Distances are never negative, so entries are ordered as
// pairs of integers.
//
// Parameters
//   POINT, QUERY  the caller's types
//   TOGETHER      how many points a work-item measures at once, to overlap their chains of fma

#define WORST_ENTRY ((ulong2)(ULONG_MAX, ULONG_MAX))

INLINE bool precedes(ulong2 a, ulong2 b) { return a.x < b.x || (a.x == b.x && a.y < b.y); }

INLINE void measure(global const POINT *points, const uint rows[TOGETHER], global const QUERY *query,
                    uint dimensions, uint take_root, ulong2 entries[TOGETHER]) {
    global const POINT *point[TOGETHER];
    double sums[TOGETHER];
#pragma unroll
    for (uint each = 0; each < TOGETHER; each++) {
        point[each] = points + (ulong)rows[each] * dimensions;
        sums[each] = 0.0;
    }

    // Rows are aligned for vector loads only when four divides their length.
    if (dimensions % 4 == 0) {
#if TOGETHER == 1
#pragma unroll 8
#endif
        for (uint at = 0; at < dimensions / 4; at++) {
            const double4 own = PASTE(widen4_, QUERY)(query, at);
#pragma unroll
            for (uint each = 0; each < TOGETHER; each++) {
                const double4 step = PASTE(widen4_, POINT)(point[each], at) - own;
                const double half_done = fma(step.y, step.y, fma(step.x, step.x, sums[each]));
                sums[each] = fma(step.w, step.w, fma(step.z, step.z, half_done));
            }
        }
    } else {
        for (uint at = 0; at < dimensions; at++) {
            const double own = PASTE(widen_, QUERY)(query, at);
#pragma unroll
            for (uint each = 0; each < TOGETHER; each++) {
                const double step = PASTE(widen_, POINT)(point[each], at) - own;
                sums[each] = fma(step, step, sums[each]);
            }
        }
    }

#pragma unroll
    for (uint each = 0; each < TOGETHER; each++) {
        entries[each] = (ulong2)(as_ulong(take_root ? sqrt(sums[each]) : sums[each]), rows[each]);
    }
}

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

INLINE void write_results(global const ulong2 *entries, uint k, uint row, global uint *indices,
                          global ulong *distances) {
    for (uint rank = get_local_id(0); rank < k; rank += get_local_size(0)) {
        distances[(ulong)row * k + rank] = entries[rank].x;
        indices[(ulong)row * k + rank] = (uint)entries[rank].y;
    }
}
