// The first half of the `pairwise` strategy: it measures every pair in f64, and writes a table with a
// row for each query. `pick.cl` is the second half.
//
// A work-group takes a tile of queries by points, whose columns pass through local memory a step at a
// time. A work-item holds `side` by `side` pairs, and adds each pair's columns in order.
//
//                     points  0 1 2 3 | 4 5 6 7
//     queries 0, 1    items   0 1 2 3 | 0 1 2 3       with a side of 2,
//     queries 2, 3            4 5 6 7 | 4 5 6 7       2 query_items and 4 point_items
//
// The host shapes the tile, so that one program serves few points, few queries and wide rows alike.
//
// Parameters
//   ITEMS  the size of a work-group

#define MOST_SIDE 4
// A work-item's share of a step's queries, and of its points.
#define LOADS 8
#define STAGED_PAIRS 1920

#define TILE_PARAMETERS                                                                                       \
    global const POINT *points, global const QUERY *queries, global const Search *search,                     \
        global double *measured, global uint *indices, global double *distances, uint blocks_at,              \
        uint first_block, uint first_query, uint query_count, uint pitch, uint columns, uint query_items,     \
        uint point_items, uint depth_bits, uint is_graph, uint ranked
#define TILE_ARGUMENTS                                                                                        \
    points, queries, search, measured, indices, distances, blocks_at, first_block, first_query, query_count, \
        pitch, columns, query_items, point_items, depth_bits, is_graph, ranked

// Adds the staged columns from `at` on, two at a time for so many rounds.
INLINE void add_staged(Sums sums[MOST_SIDE][MOST_SIDE], uint side, local const double2 *own, uint own_stride,
                       local const double2 *others, uint other_stride, uint at, uint rounds) {
#pragma unroll
    for (uint round = 0; round < 4; round++) {
#pragma unroll
        for (uint across = 0; across < MOST_SIDE; across++) {
#pragma unroll
            for (uint down = 0; down < MOST_SIDE; down++) {
                if (round >= rounds || across >= side || down >= side) continue;
                const double2 point = others[across * other_stride + at + round], query = own[down * own_stride + at + round];
                sums[down][across] = add_column(add_column(sums[down][across], point.x, query.x), point.y, query.y);
            }
        }
    }
}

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
    const uint summed = is_idle ? 0 : columns;

    const uint depth = 1 << depth_bits, stride = depth / 2 + 1;
    const uint loaded_column = item & (depth - 1), loaded_row = item >> depth_bits, rows_apart = ITEMS >> depth_bits;
    global const QUERY *query_rows = queries + (ulong)(block.x + loaded_row) * columns;
    global const POINT *point_rows = points + (ulong)(block.z + first_point + loaded_row) * columns;
    local double *staged_queries = (local double *)(stage + loaded_row * stride) + loaded_column;
    local double *staged_points = staged_queries + 2 * tile_queries * stride;

    const uint own_query = item / point_items * side, own_point = item % point_items;
    const bool has_pairs = !is_idle && own_query < block.y && own_point < point_count;
    local const double2 *own = stage + own_query * stride, *others = stage + (tile_queries + own_point) * stride;
    Sums sums[MOST_SIDE][MOST_SIDE];
#pragma unroll
    for (uint pair = 0; pair < MOST_SIDE * MOST_SIDE; pair++) sums[pair / MOST_SIDE][pair % MOST_SIDE] = 0;

    // Each turn stages what the last one loaded, and sums that while its own loads are on their way.
    QueryOne next_queries[LOADS] = {0};
    PointOne next_points[LOADS] = {0};
    for (uint column = 0; column < summed + (is_idle ? 0 : depth); column += depth) {
        barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
        for (uint load = 0; load < LOADS; load++) {
            const uint row = load * rows_apart;
            if (column > 0 && loaded_row + row < block.y) staged_queries[2 * row * stride] = PASTE(widen1_, QUERY)(next_queries[load]);
            if (column > 0 && loaded_row + row < point_count) staged_points[2 * row * stride] = PASTE(widen1_, POINT)(next_points[load]);
        }
        if (column + loaded_column < summed) {
#pragma unroll
            for (uint load = 0; load < LOADS; load++) {
                const uint row = load * rows_apart, at = row * columns + column + loaded_column;
                if (loaded_row + row < block.y) next_queries[load] = PASTE(load1_, QUERY)(query_rows, at);
                if (loaded_row + row < point_count) next_points[load] = PASTE(load1_, POINT)(point_rows, at);
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        const uint staged = has_pairs && column > 0 ? min(depth, summed + depth - column) : 0, rounds = 4 / side;
        uint at = 0;
#pragma unroll 1
        for (; at + rounds <= staged / 2; at += rounds) add_staged(sums, side, own, stride, others, point_items * stride, at, rounds);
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
    local double2 stage[STAGED_PAIRS];
    measure_tile(TILE_ARGUMENTS, stage, 1);
}

kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void measure_by_2(TILE_PARAMETERS) {
    local double2 stage[STAGED_PAIRS];
    measure_tile(TILE_ARGUMENTS, stage, 2);
}

kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void measure_by_4(TILE_PARAMETERS) {
    local double2 stage[STAGED_PAIRS];
    measure_tile(TILE_ARGUMENTS, stage, 4);
}
