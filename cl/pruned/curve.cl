// Orders rows along a Hilbert curve, cloud by cloud. The order affects the speed, never the answer.
//
// An entry is (key, row). A key holds the cloud in its top bits, and below it the position on the curve.
//
// Parameters
//   DIMENSIONS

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

kernel void curve_keys(global const ELEMENT *rows, global const ulong *frame, global const Search *search,
                       global ulong2 *entries, uint first_row, uint count, uint are_queries) {
    const uint slot = get_global_id(0);
    if (slot >= count) return;
    const uint source = first_row + slot;
    global const ELEMENT *row = rows + (ulong)source * DIMENSIONS;
    const uint bits = min((31 + clz(search->cloud_count - 1)) / DIMENSIONS, 24u);
    uint cells[DIMENSIONS];
#pragma unroll
    for (uint axis = 0; axis < DIMENSIONS; axis++) cells[axis] = grid_cell(framed(row, axis, 1, frame, false), bits);
    global const uint *starts = are_queries ? table(search, search->query_starts_at) : cloud_starts(search);
    const ulong cloud = cloud_holding(starts, search->cloud_count, source);
    entries[slot] = (ulong2)(cloud << bits * DIMENSIONS | position_on_curve(cells, bits), source);
}

// Each work-group sorts a run of its own.
kernel void sort_runs(global ulong2 *entries, global ulong2 *spare, uint count, uint run_length) {
    const uint start = get_group_id(0) * run_length, length = min(run_length, count - start);
    sort_entries(entries + start, spare + start, length, length);
}

kernel void merge_pass(global const ulong2 *from, global ulong2 *to, uint count, uint width, uint share) {
    const uint start = get_global_id(0) * share;
    merge_runs(from, to, count, width, start, min(start + share, count));
}
