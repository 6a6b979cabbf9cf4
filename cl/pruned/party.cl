// The queries that a work-group takes through the tree together, and the boxes that they have to look into.
//
// They follow each other on the curve, so the box around them is small. A node is measured against that box, by
// operations that give no pair inside a smaller sum than its nearest, or a larger one than its farthest.
//
// Parameters
//   ITEMS           the most work-items in a group, each with one query
//   FAN_LEVELS      the levels that one step goes down
//   LEAVES_AT_ONCE  the most leaves whose points one step stages

#define FAN (1 << FAN_LEVELS)
#define MOST_DEPTH 28
#define STAGED (LEAVES_AT_ONCE * LEAF)
#define FOURS ((DIMENSIONS + 3) / 4)

// One query. It takes the positions from `start` to `end` whose sums are below `limit`, and those up to `sure` need
// no measuring. A query that has nothing more to find has a limit below zero.
#define MEMBER_FLOATS 3
#define MEMBER_WORDS 6
typedef struct {
    float limit, sure, doubt;
    uint start, end, label;
} Member;

INLINE local uint *words_of(local Member *member) { return (local uint *)member; }

// The least and the greatest of each field, among so many members who have something to find.
typedef struct {
    Member least, most;
    uint count;
} Party;

// Counters are never reset, so that no step needs a further barrier.
typedef struct {
    float4 points[STAGED][FOURS];
    uint rows[STAGED], positions[STAGED], roots[STAGED];
    float queries[DIMENSIONS][ITEMS];
    Member members[ITEMS];
    Party party;
    float2 box[DIMENSIONS];
    uint stack[(MOST_DEPTH / FAN_LEVELS + 1) * FAN], found[FAN], leaves[2 * FAN];
    uint size, staged_total, found_total, leaf_total, whole_total, done_total;
} Tile;

// The whole group calls it. Its first `size` work-items have queries.
INLINE void form_party(local Tile *tile, const Walk *walk, Member own, uint size) {
    const uint item = get_local_id(0), items = get_local_size(0);
    tile->members[item] = own;
#pragma unroll
    for (uint axis = 0; axis < DIMENSIONS; axis++) tile->queries[axis][item] = walk->own[axis];
    MEET(CLK_LOCAL_MEM_FENCE);

    for (uint word = item; word < MEMBER_WORDS; word += items) {
        uint least = UINT_MAX, most = 0, count = 0;
        for (uint other = 0; other < size; other++) {
            const uint bits = words_of(tile->members + other)[word], key = word < MEMBER_FLOATS ? order_key(bits) : bits;
            const bool is_active = tile->members[other].limit >= 0.0f;
            least = is_active ? min(least, key) : least;
            most = is_active ? max(most, key) : most;
            count += is_active;
        }
        words_of(&tile->party.least)[word] = word < MEMBER_FLOATS ? as_uint(order_value(least)) : least;
        words_of(&tile->party.most)[word] = word < MEMBER_FLOATS ? as_uint(order_value(most)) : most;
        if (word == 0) tile->party.count = count;
    }
    for (uint axis = item; axis < DIMENSIONS; axis += items) {
        float2 sides = (float2)(INFINITY, -INFINITY);
        for (uint other = 0; other < size; other++) {
            const float value = tile->queries[axis][other];
            if (tile->members[other].limit >= 0.0f) sides = (float2)(min(sides.x, value), max(sides.y, value));
        }
        tile->box[axis] = sides;
    }
    if (item == 0) tile->size = size;
    MEET(CLK_LOCAL_MEM_FENCE);
}

// The least and the greatest step between a value within these sides and one within the others.
INLINE float2 steps_between(const Walk *walk, uint axis, float2 sides, float2 others) {
    const float near = max(max(sides.x - others.y, others.x - sides.y), 0.0f);
    const float far = max(sides.y - others.x, others.y - sides.x);
    return (float2)(SHORTER(near, far, walk->lengths[axis]), SHORTER(far, near, walk->lengths[axis]));
}

// The least and the greatest sum between the party and a node's points, and the greatest among those points.
INLINE float3 sums_to_node(local const Tile *tile, const Walk *walk, uint node) {
    float3 sums = 0.0f;
#pragma unroll
    for (uint axis = 0; axis < DIMENSIONS; axis++) {
        const float2 sides = walk->boxes[sides_at(node, axis)];
        const float3 steps = (float3)(steps_between(walk, axis, sides, tile->box[axis]), sides.y - sides.x);
        sums = ADD_STEP(sums, steps);
    }
    return sums;
}

// A party may be spread out, as at a jump of the curve, so that its box says little.
INLINE bool is_near_a_member(local const Tile *tile, const Walk *walk, uint node, uint start, uint last) {
    for (uint other = 0; other < tile->size; other++) {
        float sum = 0.0f;
#pragma unroll
        for (uint axis = 0; axis < DIMENSIONS; axis++) {
            const float2 sides = walk->boxes[sides_at(node, axis)];
            const float step = steps_between(walk, axis, sides, (float2)tile->queries[axis][other]).x;
            sum = ADD_STEP(sum, step);
        }
        local const Member *each = tile->members + other;
        if (sum < each->limit && start < each->end && last >= each->start) return true;
    }
    return false;
}

// Whether a node may hold a point that the filters allow to a member.
INLINE bool is_open_to_party(local const Party *party, global const Search *search, global const Extent *extents, uint node) {
#if SKIPS
    const uint least = extents[node].least, greatest = extents[node].greatest;
    if (least > greatest) return false;
    if (search->same.points_at || !search->other.points_at) return least <= party->most.label && party->least.label <= greatest;
    return min(least, party->least.label) != max(greatest, party->most.label);
#else
    return true;
#endif
}

INLINE void stage(local Tile *tile, const Taker *taker, const float *point, uint position, uint row, uint at) {
#pragma unroll
    for (uint axis = 0; axis < DIMENSIONS; axis++) ((local float *)tile->points[at])[axis] = point[axis];
    tile->rows[at] = row;
    tile->positions[at] = position;
    if (taker->consumer == UNIONS) tile->roots[at] = root_of(taker->forest, row);
}

// The neighbouring positions that a work-item loads at once, if its registers allow.
#define LOADED (DIMENSIONS <= 4 ? 4 : 1)
typedef struct __attribute__((aligned(4 * LOADED))) {
    float of[LOADED];
} Floats;
typedef struct __attribute__((aligned(4 * LOADED))) {
    uint of[LOADED];
} Rows;

// Stages those points of so many leaves, from the ring's `head` on, that lie near the party's box. `earlier` were
// staged by the steps before.
INLINE void stage_leaves(local Tile *tile, const Walk *walk, const Taker *taker, global const uint *rows, uint head,
                         uint leaves, uint earlier) {
    for (uint at = LOADED * get_local_id(0); at < leaves * LEAF; at += LOADED * get_local_size(0)) {
        const uint leaf = tile->leaves[(head + at / LEAF) % (2 * FAN)], first = leaf * LEAF + at % LEAF;
        const Rows own = *(global const Rows *)(rows + first);
        float points[LOADED][DIMENSIONS], sums[LOADED] = {0.0f};
#pragma unroll
        for (uint axis = 0; axis < DIMENSIONS; axis++) {
            const Floats values = *(global const Floats *)(walk->coordinates + ((ulong)leaf * DIMENSIONS + axis) * LEAF + at % LEAF);
#pragma unroll
            for (uint each = 0; each < LOADED; each++) {
                points[each][axis] = values.of[each];
                const float step = steps_between(walk, axis, (float2)values.of[each], tile->box[axis]).x;
                sums[each] = ADD_STEP(sums[each], step);
            }
        }
        uint near = 0;
#pragma unroll
        for (uint each = 0; each < LOADED; each++) {
            const uint position = first + each;
            const bool is_near = (sums[each] < tile->party.most.limit) & (position >= tile->party.least.start) & (position < tile->party.most.end);
            near |= (uint)(is_near && (!taker->is_filtered || passes_mask(taker->search, own.of[each]))) << each;
        }
        uint place = near ? group_add(&tile->staged_total, popcount(near)) - earlier : 0;
#pragma unroll
        for (uint each = 0; each < LOADED; each++) {
            if (near >> each & 1) stage(tile, taker, points[each], first + each, own.of[each], place++);
        }
    }
}

INLINE float sum_to_staged(local const Tile *tile, const Walk *walk, uint at) {
    float sum = 0.0f;
#pragma unroll
    for (uint four = 0; four < FOURS; four++) {
        const float4 loaded = tile->points[at][four];
        const float values[4] = {loaded.x, loaded.y, loaded.z, loaded.w};
#pragma unroll
        for (uint axis = 4 * four; axis < 4 * four + 4; axis++) {
            if (axis >= DIMENSIONS) continue;
            const float direct = values[axis % 4] - walk->own[axis], step = SHORTER(direct, fabs(direct), walk->lengths[axis]);
            sum = ADD_STEP(sum, step);
        }
    }
    return sum;
}
