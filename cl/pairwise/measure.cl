// The first half of the `pairwise` strategy: it measures every pair in f64, and writes a table with a
// row for each query. `pick.cl` is the second half.
//
// A work-group takes a tile of queries by points, whose columns pass through local memory a step at a
// time. A work-item holds `side` by `side` pairs, and adds each pair's columns in order.
//
//                     points  0 1 2 3 | 4 5 6 7
//     queries 0, 1    items   0 2 4 6 | 0 2 4 6       with a side of 2,
//     queries 2, 3            1 3 5 7 | 1 3 5 7       2 query_items and 4 point_items
//
// Neighbouring work-items thus read the same point, and the next but one the same query, which local
// memory serves twice as fast. The host shapes the tile, so that one program serves few points, few
// queries and wide rows alike.
//
// Parameters
//   ITEMS  the size of a work-group

#define MOST_SIDE 4
#define DEPTH(side) ((side) == 1 ? ITEMS / 2 : ITEMS / 4 / (side))
// A work-item's share of a step's points, and of its queries.
#define LOADS 4
#define QUERY_LOADS(side) ((side) == MOST_SIDE ? LOADS : 2 * LOADS)
#define STAGED_PAIRS(side) ((LOADS + QUERY_LOADS(side)) * ITEMS / DEPTH(side) * (DEPTH(side) / 2 + 1))

#define TILE_PARAMETERS                                                                                   \
    global const POINT *points, global const QUERY *queries, global const Search *search,                 \
        global double *measured, global uint *indices, global double *distances, uint blocks_at,          \
        uint first_block, uint first_query, uint query_count, uint pitch, uint columns, uint query_items, \
        uint point_items, uint is_graph, uint ranked
#define TILE_ARGUMENTS                                                                                       \
    points, queries, search, measured, indices, distances, blocks_at, first_block, first_query, query_count, \
        pitch, columns, query_items, point_items, is_graph, ranked

// A small side has less work for each column, so it must look further ahead to hide its loads.
#define MOST_ROUNDS 16
#define ROUNDS(side) ((side) == 1 ? MOST_ROUNDS : 4 / (side))

// Adds the staged columns from `own` and `others` on, two in each round.
INLINE void add_staged(Sums sums[MOST_SIDE][MOST_SIDE], uint side, local const double2 *own, uint own_stride,
                       local const double2 *others, uint other_stride) {
#pragma unroll
    for (uint at = 0; at < MOST_ROUNDS; at++) {
#pragma unroll
        for (uint pair = 0; pair < MOST_SIDE * MOST_SIDE; pair++) {
            const uint across = pair / MOST_SIDE, down = pair % MOST_SIDE;
            if (at >= ROUNDS(side) || across >= side || down >= side) continue;
            const double2 point = others[across * other_stride + at], query = own[down * own_stride + at];
            sums[down][across] = add_column(add_column(sums[down][across], point.x, query.x), point.y, query.y);
        }
    }
}

// A work-item loads and stages one column of every `rows_apart`-th of `count` rows.
#define FOR_LOADS(loads, count) \
    _Pragma("unroll") for (uint load = 0; load < 2 * LOADS; load++) if (load < loads && loaded_row + load * rows_apart < count)

// Orders each query's row of the table by counting, which suits a few points.
INLINE void rank_few(global const double *rows, uint pitch, uint4 block, uint k, global uint *indices, global double *distances) {
    const uint slots = max(block.w, k);
    for (uint at = get_local_id(0); at < block.y * slots; at += ITEMS) {
        global const double *row = rows + at / slots * pitch;
        const uint position = at % slots;
        const bool is_point = position < block.w;
        const double own = is_point ? row[position] : INFINITY;
        uint rank = is_point ? 0 : position;
#pragma unroll 4
        for (uint other = 0; other < (is_point ? block.w : 0); other++) {
            rank += (row[other] < own) | ((row[other] == own) & (other < position));
        }
        if (rank >= k) continue;
        const ulong result = (ulong)(block.x + at / slots) * k + rank;
        indices[result] = is_point ? block.z + position : NO_ROW;
        distances[result] = own;
    }
}

// Work-group (b, t) takes block b of the queries and tile t of their cloud. If `ranked` is not 0, a tile
// holds a whole cloud, and the kernel also writes so many results for each query.
INLINE void measure_tile(TILE_PARAMETERS, local double2 *stage, uint side) {
    const uint item = get_local_id(0), tile_queries = side * query_items, tile_points = side * point_items;
    const uint4 block = block_of_queries(search, blocks_at, tile_queries, query_count, first_block + get_group_id(0));
    const uint tile = get_group_id(1), first_point = tile * tile_points;
    const uint point_count = min(sub_sat(block.w, first_point), tile_points);

    // In a graph, tiles are square and a pair's distance is the same either way round. So of two
    // work-groups with the same pairs, one writes them for both.
    const uint own_tile = is_graph ? (block.x - block.z) / tile_queries : tile;
    const bool has_twin = own_tile != tile && (uint)get_group_id(0) - own_tile + tile < (uint)get_num_groups(0);
    const bool is_idle = point_count == 0 || (has_twin && tile < own_tile);

    const uint depth = DEPTH(side), stride = depth / 2 + 1;
    const uint loaded_column = item % depth, loaded_row = item / depth, rows_apart = ITEMS / depth;
    global const QUERY *query_rows = queries + (ulong)(block.x + loaded_row) * columns;
    global const POINT *point_rows = points + (ulong)(block.z + first_point + loaded_row) * columns;
    local double *staged_queries = (local double *)(stage + loaded_row * stride) + loaded_column;
    local double *staged_points = staged_queries + 2 * tile_queries * stride;

    const uint own_query = (item / 2 / point_items * 2 + item % 2) * side, own_point = item / 2 % point_items;
    const bool has_pairs = !is_idle && own_query < block.y && own_point < point_count;
    local const double2 *own = stage + own_query * stride, *others = stage + (tile_queries + own_point) * stride;
    Sums sums[MOST_SIDE][MOST_SIDE];
#pragma unroll
    for (uint pair = 0; pair < MOST_SIDE * MOST_SIDE; pair++) sums[pair / MOST_SIDE][pair % MOST_SIDE] = 0;

    // Each turn stages what the last one loaded, and sums that while its own loads are on their way.
    QueryOne next_queries[2 * LOADS] = {0};
    PointOne next_points[2 * LOADS] = {0};
    for (uint column = 0; column < (is_idle ? 0 : columns + depth); column += depth) {
        const uint next_column = min(column + loaded_column, columns - 1);
        barrier(CLK_LOCAL_MEM_FENCE);
        FOR_LOADS(LOADS, point_count) staged_points[2 * load * rows_apart * stride] = PASTE(widen1_, POINT)(next_points[load]);
        FOR_LOADS(QUERY_LOADS(side), block.y) staged_queries[2 * load * rows_apart * stride] = PASTE(widen1_, QUERY)(next_queries[load]);
        barrier(CLK_LOCAL_MEM_FENCE);
        FOR_LOADS(LOADS, point_count) next_points[load] = PASTE(load1_, POINT)(point_rows, load * rows_apart * columns + next_column);
        FOR_LOADS(QUERY_LOADS(side), block.y) next_queries[load] = PASTE(load1_, QUERY)(query_rows, load * rows_apart * columns + next_column);

        const uint staged = has_pairs && column > 0 ? min(depth, columns + depth - column) : 0;
        uint at = 0;
#pragma unroll 1
        for (; at + ROUNDS(side) <= staged / 2; at += ROUNDS(side)) {
            add_staged(sums, side, own + at, stride, others + at, point_items * stride);
        }
#pragma unroll 1
        for (at *= 2; at < staged; at++) {
#pragma unroll
            for (uint pair = 0; pair < MOST_SIDE * MOST_SIDE; pair++) {
                const uint down = pair / MOST_SIDE, across = pair % MOST_SIDE;
                if (down >= side || across >= side) continue;
                const double point = ((local const double *)(others + across * point_items * stride))[at];
                sums[down][across] = add_column(sums[down][across], point, ((local const double *)(own + down * stride))[at]);
            }
        }
    }

    global double *rows = measured + (ulong)(block.x - first_query) * pitch;
#pragma unroll
    for (uint pair = 0; pair < MOST_SIDE * MOST_SIDE; pair++) {
        const uint down = pair / MOST_SIDE, across = pair % MOST_SIDE;
        const uint query = own_query + down, point = own_point + across * point_items;
        if (down >= side || across >= side || !has_pairs || query >= block.y || point >= point_count) continue;
        const double distance = distance_from(SHARING_SUMS(sums[down][across], sums[0][across], sums[down][0]));
        rows[query * pitch + first_point + point] = distance;
        if (has_twin) measured[(ulong)(block.z + first_point + point - first_query) * pitch + block.x - block.z + query] = distance;
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (ranked) rank_few(rows, pitch, block, ranked, indices, distances);
}

kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void measure_by_1(TILE_PARAMETERS) {
    local double2 stage[STAGED_PAIRS(1)];
    measure_tile(TILE_ARGUMENTS, stage, 1);
}

kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void measure_by_2(TILE_PARAMETERS) {
    local double2 stage[STAGED_PAIRS(2)];
    measure_tile(TILE_ARGUMENTS, stage, 2);
}

kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void measure_by_4(TILE_PARAMETERS) {
    local double2 stage[STAGED_PAIRS(4)];
    measure_tile(TILE_ARGUMENTS, stage, 4);
}
