// Measures a tile by any metric. A work-item holds `side` by `side` pairs, and adds each pair's columns in order.
//
//                     points  0 1 2 3 | 4 5 6 7
//     queries 0, 1    items   0 2 4 6 | 0 2 4 6       with a side of 2, in a tile
//     queries 2, 3            1 3 5 7 | 1 3 5 7       of 4 queries by 8 points
//
// Neighbouring work-items thus read the same point, and the next but one the same query, which local
// memory serves twice as fast. The host shapes the tile, so that one program serves few points, few
// queries and wide rows alike.

#define MOST_SIDE 4

// The kernels differ in these.
//                       side  depth     queries' and points' loads
#define SIZE_0(with) with(1, ITEMS / 2, 8, 4)
#define SIZE_1(with) with(2, ITEMS / 8, 8, 4)
#define SIZE_2(with) with(4, ITEMS / 16, 4, 4)
#define STAGED_PAIRS(side, depth, query_loads, point_loads) (((query_loads) + (point_loads)) * ITEMS / (depth) * ((depth) / 2 + 1))
#define SIDE_AND_STEPS(side, depth, query_loads, point_loads) side, (Steps){depth, (depth) + 2, query_loads, point_loads}

// A small side has less work for each column, so it must look further ahead to hide its loads.
#define MOST_ROUNDS 16
#define ROUNDS(side) ((side) == 1 ? MOST_ROUNDS : 4 / (side))

#define FOR_PAIRS(side)                                             \
    _Pragma("unroll") for (uint across = 0; across < MOST_SIDE; across++) if (across < side) \
        _Pragma("unroll") for (uint down = 0; down < MOST_SIDE; down++) if (down < side)

// Adds the staged columns from `own` and `others` on, two in each round.
INLINE void add_staged(Sums sums[MOST_SIDE][MOST_SIDE], uint side, local const double2 *own, uint own_stride,
                       local const double2 *others, uint other_stride) {
#pragma unroll
    for (uint at = 0; at < MOST_ROUNDS; at++) {
        if (at >= ROUNDS(side)) continue;
        FOR_PAIRS(side) {
            const double2 point = others[across * other_stride + at], query = own[down * own_stride + at];
            sums[down][across] = add_column(add_column(sums[down][across], point.x, query.x), point.y, query.y);
        }
    }
}

// Stages what was loaded last, and starts the loads from `column` on.
INLINE void next_step(const Tile *tile, Steps steps, Loaded *loaded, uint column, local double *stage) {
    double queries[MOST_LOADS], points[MOST_LOADS];
    FOR_LOADS(steps.query_loads) queries[load] = PASTE(widen1_, QUERY)(loaded->queries[load]);
    FOR_LOADS(steps.point_loads) points[load] = PASTE(widen1_, POINT)(loaded->points[load]);
    load_step(tile, steps, loaded, column);
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_LOADS(steps.query_loads) stage[staged_at(steps, load)] = queries[load];
    FOR_LOADS(steps.point_loads) stage[staged_at(steps, steps.query_loads + load)] = points[load];
    barrier(CLK_LOCAL_MEM_FENCE);
}

INLINE void measure_tile(TILE_PARAMETERS, local double2 *stage, uint side, Steps steps) {
    const Tile tile = own_tile(TILE_ARGUMENTS);
    const uint item = get_local_id(0), point_items = tile_points / side, depth = steps.depth, stride = steps.stride / 2;
    const uint own_query = (item / 2 / point_items * 2 + item % 2) * side, own_point = item / 2 % point_items;
    local const double2 *own = stage + own_query * stride;
    local const double2 *others = stage + (steps.query_loads * ITEMS / depth + own_point) * stride;
    Sums sums[MOST_SIDE][MOST_SIDE];
    FOR_PAIRS(side) sums[down][across] = 0;

    Loaded loaded = {{0}, {0}};
    for (uint column = 0; column < (tile.is_idle ? 0 : columns + depth); column += depth) {
        next_step(&tile, steps, &loaded, column, (local double *)stage);
        const uint staged = has_pair(&tile, own_query, own_point) && column > 0 ? min(depth, columns + depth - column) : 0;
        uint at = 0;
#pragma unroll 1
        for (; at + ROUNDS(side) <= staged / 2; at += ROUNDS(side)) {
            add_staged(sums, side, own + at, stride, others + at, point_items * stride);
        }
#pragma unroll 1
        for (at *= 2; at < staged; at++) {
            FOR_PAIRS(side) {
                const double point = ((local const double *)(others + across * point_items * stride))[at];
                sums[down][across] = add_column(sums[down][across], point, ((local const double *)(own + down * stride))[at]);
            }
        }
    }

    FOR_PAIRS(side) {
        const uint query = own_query + down, point = own_point + across * point_items;
        if (!has_pair(&tile, query, point)) continue;
        write_pair(&tile, query, point, distance_from(SHARING_SUMS(sums[down][across], sums[0][across], sums[down][0])));
    }
    rank_few(&tile, ranked, indices, distances);
}

kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void measure_size_0(TILE_PARAMETERS) {
    local double2 stage[SIZE_0(STAGED_PAIRS)];
    measure_tile(TILE_ARGUMENTS, stage, SIZE_0(SIDE_AND_STEPS));
}

kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void measure_size_1(TILE_PARAMETERS) {
    local double2 stage[SIZE_1(STAGED_PAIRS)];
    measure_tile(TILE_ARGUMENTS, stage, SIZE_1(SIDE_AND_STEPS));
}

kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void measure_size_2(TILE_PARAMETERS) {
    local double2 stage[SIZE_2(STAGED_PAIRS)];
    measure_tile(TILE_ARGUMENTS, stage, SIZE_2(SIDE_AND_STEPS));
}
