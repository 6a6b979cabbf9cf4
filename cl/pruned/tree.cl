// Builds the tree that layout.cl describes.

// Fills every leaf. Those past the last point get boxes that hold nothing.
kernel void fill_leaves(global const ELEMENT *points, global const ulong2 *entries, global REAL *coordinates,
                        global uint *rows, global ulong *leaf_keys, global REAL2 *boxes,
                        global uint *lowest_rows, uint count, uint depth) {
    const uint leaf = get_global_id(0), node = (1u << depth) + leaf;
    if (leaf >= 1u << depth) return;
    REAL2 box[DIMENSIONS];
#pragma unroll
    for (uint axis = 0; axis < DIMENSIONS; axis++) box[axis] = (REAL2)(INFINITY, -INFINITY);
    uint lowest_row = NO_ROW;

    if (leaf * LEAF < count) {
        leaf_keys[leaf] = entries[leaf * LEAF].x;
#pragma unroll 4
        for (uint within = 0; within < LEAF; within++) {
            const uint row = (uint)entries[min(leaf * LEAF + within, count - 1)].y;
            rows[leaf * LEAF + within] = row;
            lowest_row = min(lowest_row, row);
#pragma unroll
            for (uint axis = 0; axis < DIMENSIONS; axis++) {
                const REAL value = AS_REAL(ELEMENT, points + (ulong)row * DIMENSIONS, axis);
                coordinates[((ulong)leaf * DIMENSIONS + axis) * LEAF + within] = value;
                box[axis] = (REAL2)(fmin(box[axis].x, value), fmax(box[axis].y, value));
            }
        }
    }
#pragma unroll
    for (uint axis = 0; axis < DIMENSIONS; axis++) boxes[(ulong)node * DIMENSIONS + axis] = box[axis];
    lowest_rows[node] = lowest_row;
}

// Each work-group takes one node at `top_depth`, and fills the `levels` levels from there down.
kernel void join_boxes(global REAL2 *boxes, global uint *lowest_rows, uint top_depth, uint levels) {
    const uint top = (1u << top_depth) + get_group_id(0);
    for (uint level = levels; level-- > 0;) {
        for (uint at = get_local_id(0); at < 1u << level; at += get_local_size(0)) {
            const ulong node = (top << level) + at;
#pragma unroll
            for (uint axis = 0; axis < DIMENSIONS; axis++) {
                const REAL2 left = boxes[2 * node * DIMENSIONS + axis], right = boxes[(2 * node + 1) * DIMENSIONS + axis];
                boxes[node * DIMENSIONS + axis] = (REAL2)(fmin(left.x, right.x), fmax(left.y, right.y));
            }
            lowest_rows[node] = min(lowest_rows[2 * node], lowest_rows[2 * node + 1]);
        }
        GROUP_BARRIER();
    }
}
