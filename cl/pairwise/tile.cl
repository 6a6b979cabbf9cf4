// What the kernels that measure tiles share. They are the first half of the `pairwise` strategy: they measure
// every pair in f64, and write a table with a row for each query. `pick.cl` is the second half.
//
// Work-group (b, t) takes block b of the queries and tile t of their cloud. The columns of both pass through
// local memory a step at a time, with the queries' rows in front of the points'.
//
// Parameters
//   ITEMS  the size of a work-group

// If `ranked` is not 0, a tile holds a whole cloud, and the kernel also writes so many results for each query.
#define TILE_PARAMETERS                                                                                    \
    global const POINT *points, global const QUERY *queries, global const Search *search,                  \
        global double *measured, global uint *indices, global double *distances, uint blocks_at,           \
        uint first_block, uint first_query, uint query_count, uint pitch, uint columns, uint tile_queries, \
        uint tile_points, uint is_graph, uint ranked
#define TILE_ARGUMENTS                                                                                       \
    points, queries, search, measured, indices, distances, blocks_at, first_block, first_query, query_count, \
        pitch, columns, tile_queries, tile_points, is_graph, ranked

typedef struct {
    uint4 block;
    uint first_point, point_count, columns;
    // In a graph, tiles are square and a pair's distance is the same either way round. So of two
    // work-groups with the same pairs, one writes them for both, and the other is idle.
    bool has_twin, is_idle;
    global const QUERY *queries;
    global const POINT *points;
    // The table, from the block's first row and the cloud's first point, and where the twin's pairs start.
    global double *rows, *twin;
    uint pitch;
} Tile;

INLINE Tile own_tile(TILE_PARAMETERS) {
    Tile tile;
    const uint4 block = block_of_queries(search, blocks_at, tile_queries, query_count, first_block + get_group_id(0));
    const uint across = get_group_id(1), down = is_graph ? (block.x - block.z) / tile_queries : across;
    tile.block = block;
    tile.first_point = across * tile_points;
    tile.point_count = min(sub_sat(block.w, tile.first_point), tile_points);
    tile.columns = columns;
    tile.has_twin = down != across && (uint)get_group_id(0) - down + across < (uint)get_num_groups(0);
    tile.is_idle = tile.point_count == 0 || (tile.has_twin && across < down);
    tile.queries = queries + (ulong)block.x * columns;
    tile.points = points + (ulong)(block.z + tile.first_point) * columns;
    tile.rows = measured + (ulong)(block.x - first_query) * pitch;
    tile.twin = measured + (tile.has_twin ? (ulong)(block.z + tile.first_point - first_query) * pitch + block.x - block.z : 0);
    tile.pitch = pitch;
    return tile;
}

// The constants of a kernel's steps.
typedef struct {
    uint depth, stride;             // the columns of a step, and the values from one staged row to the next
    uint query_loads, point_loads;  // for each work-item
} Steps;

// A work-item's share of a step, on its way to local memory: one column of every few rows.
#define MOST_LOADS 8
typedef struct {
    QueryOne queries[MOST_LOADS];
    PointOne points[MOST_LOADS];
} Loaded;

#define FOR_LOADS(loads) _Pragma("unroll") for (uint load = 0; load < MOST_LOADS; load++) if (load < loads)

// Starts the loads from `column` on. Rows and columns past the end repeat the last, since loads that depend on a
// condition wait for each other.
INLINE void load_step(const Tile *tile, Steps steps, Loaded *loaded, uint column) {
    const uint columns = tile->columns, at = min(column + (uint)get_local_id(0) % steps.depth, columns - 1);
    const uint from = (uint)get_local_id(0) / steps.depth * columns + at, apart = ITEMS / steps.depth * columns;
    const uint last_query = (tile->block.y - 1) * columns + at, last_point = (tile->point_count - 1) * columns + at;
    FOR_LOADS(steps.query_loads) loaded->queries[load] = PASTE(load1_, QUERY)(tile->queries, min(from + load * apart, last_query));
    FOR_LOADS(steps.point_loads) loaded->points[load] = PASTE(load1_, POINT)(tile->points, min(from + load * apart, last_point));
}

// Where a work-item stages its `nth` load, if those of the queries count first.
INLINE uint staged_at(Steps steps, uint nth) {
    const uint item = get_local_id(0);
    return (item / steps.depth + nth * (ITEMS / steps.depth)) * steps.stride + item % steps.depth;
}

INLINE bool has_pair(const Tile *tile, uint query, uint point) {
    return !tile->is_idle && query < tile->block.y && point < tile->point_count;
}

INLINE void write_pair(const Tile *tile, uint query, uint point, double distance) {
    tile->rows[query * tile->pitch + tile->first_point + point] = distance;
    if (tile->has_twin) tile->twin[point * tile->pitch + query] = distance;
}

// Orders each query's row of the table by counting, which suits a few points. With a k of 0 it does nothing.
INLINE void rank_few(const Tile *tile, uint k, global uint *indices, global double *distances) {
    const uint4 block = tile->block;
    const uint slots = k ? max(block.w, k) : 0;
    barrier(CLK_GLOBAL_MEM_FENCE);
    for (uint at = get_local_id(0); at < block.y * slots; at += ITEMS) {
        global const double *row = tile->rows + at / slots * tile->pitch;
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
