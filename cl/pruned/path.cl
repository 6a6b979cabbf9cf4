// One work-item's way through the tree, which needs no stack.

// The points that are measured at once. A whole leaf would overflow a GPU's registers.
#if SOLO
#define WIDTH 16
#else
#define WIDTH 4
#endif
#define FLOATS PASTE(float, WIDTH)

// Bit i says whether the sum of the leaf's i-th point is below the limit.
INLINE uint near_points(const Walk *walk, uint leaf, float limit) {
    global const FLOATS *values = (global const FLOATS *)(walk->coordinates + (ulong)leaf * (DIMENSIONS * LEAF));
    uint near = 0;
#pragma unroll 1
    for (uint part = 0; part < LEAF / WIDTH; part++) {
        FLOATS sums = 0.0f;
#pragma unroll
        for (uint axis = 0; axis < DIMENSIONS; axis++) {
            const FLOATS direct = values[axis * (LEAF / WIDTH) + part] - walk->own[axis];
            const FLOATS steps = SHORTER(direct, fabs(direct), walk->lengths[axis]);
            sums = ADD_STEP(sums, steps);
        }
#if WIDTH == 16
        const int16 all = sums < limit;
        const int8 eight = ((all.lo & 1) | (all.hi & 256)) << (int8)(0, 1, 2, 3, 4, 5, 6, 7);
        const int4 four = eight.lo | eight.hi;
#else
        const int4 four = (sums < limit) & (int4)(1, 2, 4, 8);
#endif
        near |= (uint)(four.x | four.y | four.z | four.w) << WIDTH * part;
    }
    return near;
}

typedef struct {
    uint node;     // 0 at the end
    uint pending;  // bit i says that the sibling of the ancestor i levels up is still to be visited
    uint steps;
} Path;

// Starts at a leaf, with the rest of the cloud pending. A leaf past the last point must not be read.
INLINE Path path_from(const Walk *walk, uint node) {
    const uint is_last = (node ^ 1) > walk->last_node;
    const Path path = {node, ((1u << height_of_cloud(walk)) - 1) & ~is_last, 0};
    return path;
}

INLINE bool is_at_leaf(const Path *path, const Walk *walk) { return path->node >= 1u << walk->depth; }

// Goes to the nearest sibling that is pending.
INLINE void climb(Path *path, uint most_steps) {
    const uint levels = lowest_bit(path->pending) % 32;
    path->node = (++path->steps <= most_steps) & (path->pending != 0) ? (path->node >> levels) ^ 1 : 0;
    path->pending = (path->pending >> levels) ^ 1;
}

// Goes to the nearer child, or to the first if they tie, and says whether its sum is below the limit.
INLINE bool descend(Path *path, const Walk *walk, float limit) {
    const uint left = 2 * path->node;
    const float2 sums = sums_to_children(walk, path->node);
    const float to_left = is_open_to(walk, left) ? sums.x : INFINITY;
    const float to_right = is_open_to(walk, left + 1) ? sums.y : INFINITY;
    const bool goes_right = to_right < to_left;
    path->node = left + goes_right;
    path->pending = 2 * path->pending + ((goes_right ? to_left : to_right) < limit);
    return (goes_right ? to_right : to_left) < limit;
}
