// What the walks share: a query, how it is measured against the tree, and how its walk ends.
//
// A walk finds the points with the smallest f32 sums, and a limit that no other point's sum is below.
// With fp64 it then finishes them itself. Without, it lists them for the host:
//
//     lists[walk] = (query, home) | (covered length, 0) | k times (lower bound, row)
//
// Parameters
//   ELEMENT  the type of the queries
//   POINT    the type of the points
//   TALLIES  the number of counters over which the work is tallied
//   SKIPS    whether the extent of each node follows the tallies, so that a filter can rule boxes out
//   WRAPS    if defined, the points lie in a periodic box

// They lie at word `tallies_at` of `tally_space`, which is the search's buffer, so one write sets both.
typedef struct {
    uint cut, retried, contradicted;
    uint leaves[TALLIES], scored[TALLIES];
} Tallies;

// Where a walk starts. `home` is the leaf at which the query lies on the curve, and its matches are
// known to lie within `reach`.
typedef struct {
    uint query, home;
    float reach;
} Start;

typedef struct {
    global const float *coordinates;
    global const float2 *boxes;
    uint depth;
    uint first_node, last_node;  // the leaves of the query's cloud
    float own[DIMENSIONS];
    float slack;
#ifdef WRAPS
    float lengths[DIMENSIONS];
#endif
#if SKIPS
    global const Extent *extents;
    uint label;
    bool wants_others;
#endif
} Walk;

// The last leaf from `low` to `high` that starts before this key, or else `low`.
INLINE uint leaf_at_key(global const ulong *leaf_keys, uint low, uint high, ulong key) {
    while (low < high) {
        const uint middle = (low + high + 1) / 2;
        if (leaf_keys[middle] < key) {
            low = middle;
        } else {
            high = middle - 1;
        }
    }
    return low;
}

INLINE uint home_of(const Rule *rule, global const ulong *leaf_keys, ulong key) {
    return leaf_at_key(leaf_keys, rule->start / LEAF, sub_sat(rule->end, 1u) / LEAF, key);
}

#ifdef WRAPS
// The box's length in the frame, up to a cap that no difference from a clamped value falls short of.
INLINE float framed_length(global const Search *search, global const ulong *frame, uint axis) {
#if FP64
    const double length = box_lengths(search)[axis];
    return length < INFINITY ? fmin((float)(length * frame_scale(frame, true)), 0x1p39f) : INFINITY;
#else
    return as_float(table(search, search->box_at)[axis]);
#endif
}
#endif

INLINE Walk walk_for(global const Search *search, const Rule *rule, global const ELEMENT *queries,
                     global const ulong *frame, global const float *coordinates, global const float2 *boxes, uint depth) {
    const uint leaves = 1u << depth;
    Walk walk = {coordinates, boxes, depth, leaves + rule->start / LEAF, leaves + (rule->end - 1) / LEAF};
    float magnitudes = 0.0f;
#pragma unroll
    for (uint axis = 0; axis < DIMENSIONS; axis++) {
        walk.own[axis] = framed(queries + (ulong)rule->query * DIMENSIONS, axis, 1, frame, true);
        magnitudes += fabs(walk.own[axis]);
#ifdef WRAPS
        walk.lengths[axis] = shortened(framed_length(search, frame, axis));
#endif
    }
    walk.slack = slack_for(magnitudes);
    return walk;
}

INLINE void find_extents(Walk *walk, global const Search *search, uint query, uint tallies_at) {
#if SKIPS
    const uint labels_at = scanned_labels(search)->queries_at;
    walk->extents = (global const Extent *)((global const uchar *)search + (size_t)tallies_at * 4 + sizeof(Tallies));
    walk->label = labels_at ? table(search, labels_at)[query] : 0;
    walk->wants_others = labels_at && !search->same.points_at;
#endif
}

// The levels between a node and its leaves.
INLINE uint height_of(const Walk *walk, uint node) { return walk->depth + clz(node) - 31; }

// The levels between the leaves of the query's cloud and the lowest node that is above them all.
INLINE uint height_of_cloud(const Walk *walk) { return 32 - clz(walk->first_node ^ walk->last_node); }

INLINE bool touches_cloud(const Walk *walk, uint node) {
    const uint height = height_of(walk, node);
    return (node >= walk->first_node >> height) & (node <= walk->last_node >> height);
}

// Whether a node may hold a point that the query may be paired with.
INLINE bool is_open_to(const Walk *walk, uint node) {
#if SKIPS
    const uint least = walk->extents[node].least, greatest = walk->extents[node].greatest;
    const bool has_own = (least <= walk->label) & (walk->label <= greatest);
    const bool has_others = (least < walk->label) | (walk->label < greatest);
    return touches_cloud(walk, node) & (walk->wants_others ? has_others : has_own);
#else
    return touches_cloud(walk, node);
#endif
}

// From a coordinate to the nearest that lies between the sides of a box.
INLINE float step_to_sides(float own, float2 sides) {
#if SOLO
    // A processor has no single instruction for fmin, which must pass over a NaN.
    const float above = sides.x > own ? sides.x : own;
    return (sides.y < above ? sides.y : above) - own;
#else
    return fmin(fmax(sides.x, own), sides.y) - own;
#endif
}

INLINE float step_to_box(const Walk *walk, uint axis, float2 sides) {
    const float own = walk->own[axis];
    return SHORTER(step_to_sides(own, sides), max(own - sides.x, sides.y - own), walk->lengths[axis]);
}

INLINE float sum_to_box(const Walk *walk, uint node) {
    float sum = 0.0f;
#pragma unroll
    for (uint axis = 0; axis < DIMENSIONS; axis++) {
        const float step = step_to_box(walk, axis, walk->boxes[sides_at(node, axis)]);
        sum = ADD_STEP(sum, step);
    }
    return sum;
}

INLINE float2 sums_to_children(const Walk *walk, uint node) {
    global const float4 *both = (global const float4 *)walk->boxes + (ulong)node * DIMENSIONS;
    float2 sums = 0.0f;
#pragma unroll
    for (uint axis = 0; axis < DIMENSIONS; axis++) {
        const float4 sides = both[axis];
        const float2 steps = (float2)(step_to_box(walk, axis, sides.lo), step_to_box(walk, axis, sides.hi));
        sums = ADD_STEP(sums, steps);
    }
    return sums;
}

INLINE float sum_to_point(const Walk *walk, uint leaf, uint within) {
    global const float *point = walk->coordinates + (ulong)leaf * (DIMENSIONS * LEAF) + within;
    float sum = 0.0f;
#pragma unroll
    for (uint axis = 0; axis < DIMENSIONS; axis++) {
        const float direct = point[axis * LEAF] - walk->own[axis], step = SHORTER(direct, fabs(direct), walk->lengths[axis]);
        sum = ADD_STEP(sum, step);
    }
    return sum;
}

INLINE bool is_in_cloud(const Rule *rule, uint position) { return (position >= rule->start) & (position < rule->end); }

#if FP64

// What finishing needs for one query.
typedef struct {
    global const POINT *points;
    global const ELEMENT *query;
    double scale, radius;
    global const Search *search;
} Originals;

INLINE Originals originals_for(global const Search *search, global const POINT *points, global const ELEMENT *queries,
                               uint query, global const ulong *frame, ulong radius) {
    const Originals originals = {points, queries + (ulong)query * DIMENSIONS, frame_scale(frame, true), as_double(radius), search};
    return originals;
}

INLINE double distance_to(const Originals *originals, uint row) {
    global const POINT *point = originals->points + (ulong)row * DIMENSIONS;
    Sums sums = 0;
#pragma unroll
    for (uint axis = 0; axis < DIMENSIONS; axis++) {
        const double other = PASTE(widen_, POINT)(point, axis), own = coordinate(originals->query, axis);
#ifdef WRAPS
        sums = add_column(sums, shorter_way(other, own, box_lengths(originals->search)[axis]), 0.0);
#else
        sums = add_column(sums, other, own);
#endif
    }
    return distance_from(sums);
}

// No point at this distance or less is farther in the frame.
INLINE float reach_of(const Originals *originals, double distance) {
    return packed_length(distance, DIMENSIONS, originals->scale);
}

#else

#define LIST_HEADER 2

INLINE global uint2 *list_at(global uint2 *lists, uint number, uint k) { return lists + (ulong)number * (LIST_HEADER + k); }

// A length that is NaN says that the walk was cut short.
INLINE void write_header(global uint2 *list, uint query, uint home, float covered) {
    list[0] = (uint2)(query, home);
    list[1] = (uint2)(as_uint(covered), 0);
}

// Where llvmpipe has cut a loop short it cuts this one too. The compiler must not know `seed`.
INLINE bool loops_were_cut(uint seed) {
    uint rounds = 0;
    for (uint bits = seed | 3; bits; bits &= bits - 1) rounds++;
    return rounds != popcount(seed | 3);
}

#endif

// The key and the row of the k-th match so far. Until there is one, its row is NO_ROW.
typedef struct {
    ulong key;
    uint row;
    global const Contents *contents;
#if FP64
    Originals originals;
#endif
} Bar;

// Whether no point under a node can rank before the bar, though the sums cannot tell.
INLINE bool is_outranked(const Bar *bar, uint node, float sum) {
    if (bar->row == NO_ROW) return false;
    const Contents all = bar->contents[node];
#if FP64
    const ulong least_key = all.are_duplicates ? as_ulong(distance_to(&bar->originals, all.lowest_row)) : 0;
#else
    const ulong least_key = as_uint(fmax(sum, 0.0f));
#endif
    return !ranks_before(least_key, all.lowest_row, bar->key, bar->row);
}
