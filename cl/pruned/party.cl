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
typedef struct {
    float limit, sure, doubt;
    uint start, end, label;
} Member;

// What holds for any of the members, and for all of them.
typedef struct {
    Member any, all;
    uint count;
} Party;

// Counters are never reset, so that no step needs a further barrier.
typedef struct {
    float4 points[STAGED][FOURS];
    uint rows[STAGED], positions[STAGED], roots[STAGED];
    float queries[DIMENSIONS][ITEMS];
    Member members[ITEMS];
    float2 box[DIMENSIONS];
    uint stack[(MOST_DEPTH / FAN_LEVELS + 1) * FAN], found[FAN], leaves[2 * FAN];
    uint staged_total, found_total, leaf_total, whole_total, done_total;
} Tile;

// The whole group calls it.
INLINE Party form_party(local Tile *tile, const Walk *walk, Member own) {
    const uint item = get_local_id(0), items = get_local_size(0);
    tile->members[item] = own;
#pragma unroll
    for (uint axis = 0; axis < DIMENSIONS; axis++) tile->queries[axis][item] = walk->own[axis];
    MEET(CLK_LOCAL_MEM_FENCE);

    Party party = {{-1.0f, 0.0f, 0.0f, UINT_MAX, 0, UINT_MAX}, {0.0f, INFINITY, 0.0f, 0, UINT_MAX, 0}, 0};
    for (uint other = 0; other < items; other++) {
        const Member each = tile->members[other];
        if (each.limit < 0.0f) continue;
        party.count++;
        party.any.limit = max(party.any.limit, each.limit);
        party.any.doubt = max(party.any.doubt, each.doubt);
        party.all.sure = min(party.all.sure, each.sure);
        party.any.start = min(party.any.start, each.start);
        party.all.start = max(party.all.start, each.start);
        party.any.end = max(party.any.end, each.end);
        party.all.end = min(party.all.end, each.end);
#if SKIPS
        // They are the least and the greatest.
        party.any.label = min(party.any.label, each.label);
        party.all.label = max(party.all.label, each.label);
#endif
    }
    for (uint axis = item; axis < DIMENSIONS; axis += items) {
        float2 sides = (float2)(INFINITY, -INFINITY);
        for (uint other = 0; other < items; other++) {
            const float value = tile->queries[axis][other];
            if (tile->members[other].limit >= 0.0f) sides = (float2)(min(sides.x, value), max(sides.y, value));
        }
        tile->box[axis] = sides;
    }
    return party;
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
    for (uint other = 0; other < get_local_size(0); other++) {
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
INLINE bool is_open_to_party(const Party *party, global const Search *search, global const Extent *extents, uint node) {
#if SKIPS
    const uint least = extents[node].least, greatest = extents[node].greatest;
    if (least > greatest) return false;
    if (search->same.points_at || !search->other.points_at) return least <= party->all.label && party->any.label <= greatest;
    return min(least, party->any.label) != max(greatest, party->all.label);
#else
    return true;
#endif
}

// Gives a point a place among those of this step. `earlier` were staged by the steps before.
INLINE void stage(local Tile *tile, const Taker *taker, const float *point, uint position, uint row, uint earlier) {
    const uint at = group_add(&tile->staged_total, 1) - earlier;
#pragma unroll
    for (uint axis = 0; axis < DIMENSIONS; axis++) ((local float *)tile->points[at])[axis] = point[axis];
    tile->rows[at] = row;
    tile->positions[at] = position;
    if (taker->consumer == UNIONS) tile->roots[at] = root_of(taker->forest, row);
}

// Stages those points of so many leaves, from the ring's `head` on, that lie near the party's box.
INLINE void stage_leaves(local Tile *tile, const Party *party, const Walk *walk, const Taker *taker,
                         global const uint *rows, uint head, uint leaves, uint earlier) {
    for (uint at = get_local_id(0); at < leaves * LEAF; at += get_local_size(0)) {
        const uint leaf = tile->leaves[(head + at / LEAF) % (2 * FAN)], position = leaf * LEAF + at % LEAF;
        const uint row = rows[position];
        float point[DIMENSIONS], sum = 0.0f;
#pragma unroll
        for (uint axis = 0; axis < DIMENSIONS; axis++) {
            point[axis] = walk->coordinates[((ulong)leaf * DIMENSIONS + axis) * LEAF + at % LEAF];
            const float step = steps_between(walk, axis, (float2)point[axis], tile->box[axis]).x;
            sum = ADD_STEP(sum, step);
        }
        const bool is_near = (sum < party->any.limit) & (position >= party->any.start) & (position < party->any.end);
        if (is_near && (!taker->is_filtered || passes_mask(taker->search, row))) stage(tile, taker, point, position, row, earlier);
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
