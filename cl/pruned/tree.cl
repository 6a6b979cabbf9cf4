// Builds the tree that layout.cl describes.

// Whether two rows that are framed alike are equal. Without fp64 the device holds only framed rows.
INLINE bool are_equal(global const ELEMENT *points, uint row, uint other_row) {
    bool is_same = true;
#if FP64
    for (uint axis = 0; axis < DIMENSIONS; axis++) {
        is_same &= coordinate(points + (ulong)row * DIMENSIONS, axis) ==
                   coordinate(points + (ulong)other_row * DIMENSIONS, axis);
    }
#endif
    return is_same;
}

// A work-item for each position, up to the end of the last leaf, which repeats the last point.
kernel void fill_leaves(global const ELEMENT *points, global const ulong *frame, global const ulong2 *entries,
                        global float *coordinates, global uint *rows, global ulong *leaf_keys, uint count) {
    const uint position = get_global_id(0), leaf = position / LEAF, within = position % LEAF;
    if (position - within >= count) return;
    const ulong2 entry = entries[min(position, count - 1)];
    rows[position] = (uint)entry.y;
    if (within == 0) leaf_keys[leaf] = entry.x;
#pragma unroll
    for (uint axis = 0; axis < DIMENSIONS; axis++) {
        coordinates[((ulong)leaf * DIMENSIONS + axis) * LEAF + within] =
            framed(points + entry.y * DIMENSIONS, axis, 1, frame, false);
    }
}

INLINE float2 sides_of(float16 values) {
    const float8 least8 = min(values.lo, values.hi), most8 = max(values.lo, values.hi);
    const float4 least = min(least8.lo, least8.hi), most = max(most8.lo, most8.hi);
    return (float2)(min(min(least.x, least.y), min(least.z, least.w)), max(max(most.x, most.y), max(most.z, most.w)));
}

// Writes a leaf's box, and gives its contents. A leaf past the last point gets a box that holds nothing.
INLINE Contents enclose_leaf(global const ELEMENT *points, global const float *coordinates, global const uint *rows,
                             global float2 *boxes, uint node, uint leaf, uint count) {
    const bool is_filled = leaf < (count - 1) / LEAF + 1;
    Contents all = {NO_ROW, is_filled};
    for (uint axis = 0; axis < DIMENSIONS; axis++) {
        global const float16 *values = (global const float16 *)coordinates + (ulong)leaf * DIMENSIONS + axis;
        const float2 sides = is_filled ? sides_of(*values) : (float2)(INFINITY, -INFINITY);
        boxes[sides_at(node, axis)] = sides;
        all.are_duplicates &= sides.x == sides.y;
    }
    if (!is_filled) return all;
#pragma unroll
    for (uint within = 0; within < LEAF; within++) all.lowest_row = min(all.lowest_row, rows[leaf * LEAF + within]);
    for (uint within = 0; within < LEAF && all.are_duplicates; within++) {
        all.are_duplicates = are_equal(points, rows[leaf * LEAF + within], all.lowest_row);
    }
    return all;
}

INLINE void join_children(global const ELEMENT *points, global float2 *boxes, global Contents *contents, uint node) {
    const Contents first = contents[2 * node], second = contents[2 * node + 1];
    bool are_duplicates = first.are_duplicates & second.are_duplicates;
    float2 box[DIMENSIONS];
#pragma unroll
    for (uint axis = 0; axis < DIMENSIONS; axis++) {
        const float2 left = boxes[sides_at(2 * node, axis)], right = boxes[sides_at(2 * node + 1, axis)];
        box[axis] = (float2)(fmin(left.x, right.x), fmax(left.y, right.y));
        are_duplicates &= box[axis].x == box[axis].y;
    }
#pragma unroll
    for (uint axis = 0; axis < DIMENSIONS; axis++) boxes[sides_at(node, axis)] = box[axis];
    contents[node].lowest_row = min(first.lowest_row, second.lowest_row);
    contents[node].are_duplicates = are_duplicates && are_equal(points, first.lowest_row, second.lowest_row);
}

// Each work-group takes one node at `top_depth`, and fills the `levels` levels from there down.
kernel void fill_boxes(global const ELEMENT *points, global const float *coordinates, global const uint *rows,
                       global float2 *boxes, global Contents *contents, uint count, uint depth, uint top_depth,
                       uint levels) {
    const uint top = (1u << top_depth) + get_group_id(0);
    for (uint level = levels; level-- > 0;) {
        for (uint at = get_local_id(0); at < 1u << level; at += get_local_size(0)) {
            const uint node = (top << level) + at;
            if (top_depth + level < depth) {
                join_children(points, boxes, contents, node);
            } else {
                contents[node] = enclose_leaf(points, coordinates, rows, boxes, node, node - (1u << depth), count);
            }
        }
        GROUP_BARRIER();
    }
}
