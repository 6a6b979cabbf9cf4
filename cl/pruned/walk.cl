// The `pruned` strategy: each work-item walks the tree for one query, from the leaf where the query
// lies on the curve, and skips every box that cannot hold a better match.
//
// A box is measured by the contract's own operations, on its nearest corner or face. Rounding never
// reverses an order, so no point in the box comes out nearer, and no error bound is needed.
// Without fp64 the walk ranks f32 sums, and the host finishes what it finds.
//
// Parameters
//   QUERY     the caller's type
//   TALLIES   the number of counters
//   UNROLLED  how many parts of a leaf the compiler may work on at once

// The points that are measured at once. A whole leaf would overflow a GPU's registers.
#if SOLO
#define WIDTH 16
#else
#define WIDTH 4
#endif
#define REALS PASTE(REAL, WIDTH)

// The metric's `add_column`, for one point or several.
#if defined(NORM_SUM)
#define ADD_STEP(sums, steps) ((sums) + fabs(steps))
#elif defined(NORM_MAXIMUM)
#define ADD_STEP(sums, steps) ((sums) > fabs(steps) ? (sums) : fabs(steps))
#elif defined(NORM_EUCLIDEAN)
#define ADD_STEP(sums, steps) fma(steps, steps, sums)
#endif

#if !FP64
// The sums themselves are ranked.
INLINE float distance_from(float sum) { return sum; }
INLINE float2 sums_around(float distance) { return distance; }
INLINE bool keeps_order(void) { return true; }
#endif

typedef struct {
    global const REAL2 *boxes;
    global const uint *lowest_rows;
    uint depth;
    uint first_node, last_node;  // the leaves of the query's cloud
    REAL own[DIMENSIONS];
    REAL2 around_worst;
} Walk;

INLINE REAL sum_to_box(const Walk *walk, uint node) {
    REAL sum = 0;
#pragma unroll
    for (uint axis = 0; axis < DIMENSIONS; axis++) {
        const REAL2 sides = walk->boxes[(ulong)node * DIMENSIONS + axis];
        const REAL own = walk->own[axis], above = sides.x > own ? sides.x : own;
        const REAL step = (sides.y < above ? sides.y : above) - own;
        sum = ADD_STEP(sum, step);
    }
    return sum;
}

INLINE bool is_worth_visiting(const Walk *walk, const Best *best, uint node, REAL sum) {
    if (sum > walk->around_worst.y) return false;
    const uint height = walk->depth + clz(node) - 31;
    if (node < walk->first_node >> height || node > walk->last_node >> height) return false;
    if (sum < walk->around_worst.x || walk->lowest_rows[node] < WORST_ROW(best)) return true;
    if (!keeps_order()) {
        // Only a box of equal points is then sure to tie.
#pragma unroll
        for (uint axis = 0; axis < DIMENSIONS; axis++) {
            const REAL2 sides = walk->boxes[(ulong)node * DIMENSIONS + axis];
            if (sides.x < sides.y) return WORST_DISTANCE(best) > 0;
        }
    }
    // Ties go to the lower row, which is what makes heaps of equal points cheap.
    return distance_from(sum) < WORST_DISTANCE(best);
}

// Bit i says whether the i-th point of the leaf is near enough for a closer look.
INLINE uint near_points(const Walk *walk, global const REALS *leaf) {
    uint near = 0;
#pragma unroll UNROLLED
    for (uint part = 0; part < LEAF / WIDTH; part++) {
        REALS sums = 0;
#pragma unroll
        for (uint axis = 0; axis < DIMENSIONS; axis++) {
            const REALS steps = leaf[axis * (LEAF / WIDTH) + part] - walk->own[axis];
            sums = ADD_STEP(sums, steps);
        }
#if WIDTH == 16
        const int16 all = convert_int16(sums <= walk->around_worst.y);
        const int8 eight = ((all.lo & 1) | (all.hi & 256)) << (int8)(0, 1, 2, 3, 4, 5, 6, 7);
        const int4 four = eight.lo | eight.hi;
#else
        const int4 four = convert_int4(sums <= walk->around_worst.y) & (int4)(1, 2, 4, 8);
#endif
        near |= (uint)(four.x | four.y | four.z | four.w) << WIDTH * part;
    }
    return near;
}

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

INLINE uint lowest_bit(uint bits) { return 31 - clz(bits & -bits); }

// The queries are positions `first` to `end` of `entries`, or if `are_own` of the tree's own points.
// Results start with those of the query `first_row`. `tallies` add up the leaves visited. A query
// whose walk passes `most_steps` is cut short and listed in `cut`, which the last tally counts.
kernel void walk_tree(global const QUERY *queries, global const ulong2 *entries, global const Search *search,
                      global const REAL *coordinates, global const uint *rows, global const ulong *leaf_keys,
                      global const REAL2 *boxes, global const uint *lowest_rows, global uint *indices,
                      global REAL *distances, volatile global uint *tallies, global uint *cut, uint are_own,
                      uint first, uint end, uint first_row, uint depth, uint k, uint most_steps, ulong radius) {
    const uint slot = first + get_global_id(0);
    if (slot >= end) return;
    const uint query = are_own ? rows[slot] : (uint)entries[slot].y;
    const Rule rule = rule_for(search, query);
    const bool has_filters = search->mask_at || scanned_labels(search)->points_at;
    const ulong first_result = (ulong)(query - first_row) * k;

    Best best;
#if FP64
    start_best(&best, k, as_double(radius), distances + first_result, indices + first_result);
#else
    start_best(&best, k, INFINITY, distances + first_result, indices + first_result);
#endif
    const uint leaves = 1u << depth;
    Walk walk = {boxes, lowest_rows, depth, leaves + rule.start / LEAF, leaves + (rule.end - 1) / LEAF};
#pragma unroll
    for (uint axis = 0; axis < DIMENSIONS; axis++) walk.own[axis] = AS_REAL(QUERY, queries + (ulong)query * DIMENSIONS, axis);
    walk.around_worst = sums_around(WORST_DISTANCE(&best));

    // Bit i of `pending` says that the sibling of the ancestor i levels up is still to be visited.
    uint node = 0, pending = 0, visited = 0, steps = 0;
    if (rule.start < rule.end) {
        node = leaves + (are_own ? slot / LEAF
                                 : leaf_at_key(leaf_keys, rule.start / LEAF, (rule.end - 1) / LEAF, entries[slot].x));
        pending = (1u << (32 - clz(walk.first_node ^ walk.last_node))) - 1;
    }
    while (node) {
        const uint start = (node - leaves) * LEAF;
        global const REAL *leaf = coordinates + (ulong)start * DIMENSIONS;
        visited++;
        for (uint near = near_points(&walk, (global const REALS *)leaf); near; near &= near - 1) {
            const uint within = lowest_bit(near), position = start + within, row = rows[position];
            REAL sum = 0;
#pragma unroll
            for (uint axis = 0; axis < DIMENSIONS; axis++) {
                const REAL step = leaf[axis * LEAF + within] - walk.own[axis];
                sum = ADD_STEP(sum, step);
            }
            if (sum > walk.around_worst.y || position < rule.start || position >= rule.end || row == rule.self) continue;
            if (has_filters && !admits(search, &rule, row)) continue;
            const REAL distance = distance_from(sum);
            if (!ranks_before(distance, row, WORST_DISTANCE(&best), WORST_ROW(&best))) continue;
            replace_worst(&best, k, distance, row);
            walk.around_worst = sums_around(WORST_DISTANCE(&best));
        }

        // On to the next leaf: up to a sibling that is pending, then down by the nearer child.
        bool descends = false;
        do {
            REAL sum;
            if (++steps > most_steps) {
                node = 0;
                break;
            } else if (descends) {
                const REAL left = sum_to_box(&walk, 2 * node), right = sum_to_box(&walk, 2 * node + 1);
                node = 2 * node + (right < left);
                pending = 2 * pending + ((right < left ? left : right) <= walk.around_worst.y);
                sum = right < left ? right : left;
            } else if (pending) {
                const uint levels = lowest_bit(pending);
                node = (node >> levels) ^ 1;
                pending = (pending >> levels) ^ 1;
                sum = sum_to_box(&walk, node);
            } else {
                node = 0;
                break;
            }
            descends = is_worth_visiting(&walk, &best, node, sum);
        } while (!descends || node < leaves);
    }

    write_best(&best, k, distances + first_result, indices + first_result);
#if !FP64
    // Where llvmpipe has cut a loop short it cuts this one too, and the host then proves nothing.
    uint rounds = 0;
    for (uint bits = visited | 3; bits; bits &= bits - 1) rounds++;
    if (rounds != popcount(visited | 3) || steps > most_steps) distances[first_result + k - 1] = NAN;
#endif
    if (steps > most_steps) cut[atomic_inc(tallies + TALLIES)] = query;
    atomic_add(tallies + get_group_id(0) % TALLIES, visited);
}
