// Frames rows once for a scan that would otherwise frame them many times. A tile holds `tile_rows` rows, unit by unit,
// so tiles of one row are plain rows of f16. Eight work-items share a row.
//
// Parameters
//   ITEMS  the size of a work-group

#define TEAM 8

// Returns the square of the team's row. `source` stands in for it if it only pads a tile.
#define DEFINE_PACKING(name, type)                                                                                      \
    INLINE float name(global const type *source, global const Frame *frame, float scale, global uint4 *packed, uint row, \
                      uint tile_rows, uint units, uint columns, local float *shares) {                                  \
        const uint item = get_local_id(0);                                                                              \
        global uint4 *to = packed + (ulong)(row - row % tile_rows) * units + row % tile_rows;                           \
        float square = 0.0f;                                                                                            \
        _Pragma("unroll 4") for (uint unit = item % TEAM; unit < units; unit += TEAM) {                                 \
            const PASTE(Unit_, type) loaded = PASTE(load_unit_, type)(source, unit, columns);                           \
            to[unit * tile_rows] = to_halves(FRAMED(type, loaded, framing_of(frame, scale, unit, columns)), &square);   \
        }                                                                                                               \
        shares[item] = square;                                                                                          \
        barrier(CLK_LOCAL_MEM_FENCE);                                                                                   \
        for (uint other = 1; other < (item % TEAM ? 0 : TEAM); other++) square += shares[item + other];                 \
        return square;                                                                                                  \
    }
DEFINE_PACKING(pack_point, POINT)
DEFINE_PACKING(pack_query, QUERY)

// The buffers have room for the rows of whole work-groups.
kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1)))
void pack_few_points(global const POINT *points, global const Search *search, global Frame *frame, global uint4 *packed,
                     global Term *terms, uint count, uint tile_rows, uint units, uint columns) {
    local float shares[ITEMS];
    const uint row = get_global_id(0) / TEAM;
    const float square = pack_point(points + (ulong)min(row, count - 1) * columns, frame, frame->point_scale, packed, row,
                                    tile_rows, units, columns, shares);
    if (get_local_id(0) % TEAM == 0) terms[row] = row < count ? term_of(search, frame, row, square, columns) : NO_TERM;
}

kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1)))
void pack_wide_queries(global const QUERY *queries, global const Frame *frame, global uint4 *packed, global float *query_squares,
                       uint first_query, uint count, uint tile_rows, uint units, uint columns) {
    local float shares[ITEMS];
    const uint slot = get_global_id(0) / TEAM;
    const float square = pack_query(queries + (ulong)(first_query + min(slot, count - 1)) * columns, frame, frame->query_scale,
                                    packed, slot, tile_rows, units, columns, shares);
    if (get_local_id(0) % TEAM == 0 && slot < count) query_squares[slot] = square;
}
