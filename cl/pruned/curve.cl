// Orders rows along a Hilbert curve, cloud by cloud. The order affects the speed, never the answer.
//
// An entry is (key, row). A key holds the cloud in its top bits, and below it the position on the curve.
//
// Parameters
//   DIMENSIONS
//   RUN_LENGTH  the rows that one work-group sorts; a power of two
//   WAYS        the most runs that `merge_many` merges

// The frame's cube takes half of the grid. The rest of space shrinks into the margin around it, so
// far outliers cost the other points no resolution.
INLINE uint grid_cell(float value, uint bits) {
    const float squashed = fabs(value) <= 1.0f ? value : copysign(2.0f, value) - 1.0f / value;
    return min((uint)fmax((squashed + 2.0f) * (float)(1u << bits) * 0.25f, 0.0f), (1u << bits) - 1);
}

// Skilling's method: at each level, mirror and swap the lower bits into the orientation of the
// cell that the point is in. The bits read off on the way are the Gray code of its position.
INLINE ulong position_on_curve(uint cells[DIMENSIONS], uint bits) {
    ulong code = 0;
    for (uint level = bits; level-- > 0;) {
        const uint lower = (1u << level) - 1;
#pragma unroll
        for (uint axis = 0; axis < DIMENSIONS; axis++) {
            const uint bit = cells[axis] >> level & 1;
            const uint mirrored = -bit & lower, swapped = (cells[0] ^ cells[axis]) & (bit - 1) & lower;
            code = code << 1 | bit;
            cells[axis] ^= swapped;
            cells[0] ^= mirrored | swapped;
        }
    }
#pragma unroll
    for (uint shift = 1; shift < 64; shift *= 2) code ^= code >> shift;
    return code;
}

INLINE ulong key_of(global const ELEMENT *rows, global const ulong *frame, global const Search *search, uint clouds,
                    uint row, bool is_query) {
    const uint bits = min((31 + clz(clouds - 1)) / DIMENSIONS, 24u);
    uint cells[DIMENSIONS];
#pragma unroll
    for (uint axis = 0; axis < DIMENSIONS; axis++) {
        cells[axis] = grid_cell(framed(rows + (ulong)row * DIMENSIONS, axis, 1, frame, false), bits);
    }
    global const uint *starts = is_query ? table(search, search->query_starts_at) : cloud_starts(search);
    const ulong cloud = cloud_holding(starts, clouds, row);
    return cloud << bits * DIMENSIONS | position_on_curve(cells, bits);
}

// Each work-group makes the entries of a run of its own, in order. The points of a single cloud
// need nothing from `search`.
kernel void sort_runs(global const ELEMENT *rows, global const ulong *frame, global const Search *search,
                      global ulong2 *entries, global ulong2 *spare, uint clouds, uint first_row, uint count,
                      uint are_queries) {
    const uint start = get_group_id(0) * RUN_LENGTH, length = min((uint)RUN_LENGTH, count - start);
#if SOLO
    for (uint at = start; at < start + length; at++) {
        entries[at] = (ulong2)(key_of(rows, frame, search, clouds, first_row + at, are_queries), first_row + at);
    }
    sort_entries(entries + start, spare + start, length, length);
#else
    local ulong run_keys[RUN_LENGTH];
    local uint run_rows[RUN_LENGTH];
    for (uint at = get_local_id(0); at < length; at += get_local_size(0)) {
        run_rows[at] = first_row + start + at;
        run_keys[at] = key_of(rows, frame, search, clouds, first_row + start + at, are_queries);
    }
    meet();
    sort_pairs(run_keys, run_rows, length);
    for (uint at = get_local_id(0); at < length; at += get_local_size(0)) {
        entries[start + at] = (ulong2)(run_keys[at], run_rows[at]);
    }
#endif
}

kernel void merge_pass(global const ulong2 *from, global ulong2 *to, uint count, uint width, uint share) {
    const uint start = get_global_id(0) * share;
    merge_runs(from, to, count, width, start, min(start + share, count));
}

// Merges each `ways` runs of `width` entries, which are powers of two. A work-item puts one entry
// after as many as precede it in all the runs, and its searches of them overlap.
kernel void merge_many(global const ulong2 *from, global ulong2 *to, uint count, uint width, uint ways) {
    if (get_global_id(0) >= count) return;
    const ulong2 own = from[get_global_id(0)];
    const uint base = get_global_id(0) & ~(ways * width - 1);
    uint passed[WAYS] = {0}, rank = base;
    for (uint length = width; length > 0; length /= 2) {
        const uint step = (length + 1) / 2;
        ulong2 others[WAYS];
#pragma unroll
        for (uint way = 0; way < WAYS; way++) {
            const uint other = base + way * width + passed[way] + step - 1;
            others[way] = own;
            if ((way < ways) & (other < count)) others[way] = from[other];
        }
#pragma unroll
        for (uint way = 0; way < WAYS; way++) passed[way] += precedes(others[way], own) ? step : 0;
    }
#pragma unroll
    for (uint way = 0; way < WAYS; way++) rank += passed[way];
    to[rank] = own;
}
