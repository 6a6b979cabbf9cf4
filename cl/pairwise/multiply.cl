// Measures a tile with a matrix instruction in f64, for a metric whose sums are products. The instruction adds
// the columns in order, with one rounding each, so the bits are the metric's own. A probe checks that.
//
// A tile has at most `side` queries and as many points, and eight warps share it:
//
//     side      16        32        64
//     warps     1 by 2    2 by 4    4 by 2       queries by points
//     each      16 by 8   16 by 8   16 by 32
//
// There are two stages, so that one fills while the other is read. The file of the instruction defines `Eight`,
// `load_eight` and `add_four_columns`.

#define WARPS (ITEMS / 32)
#define LOADS (MOST_LOADS >> HAS_F64_ROWS)
#define DEPTH(side) (LOADS * ITEMS / (side))
// The four lanes that share a row then read other banks than their neighbours do.
#define STRIDE(side) (DEPTH(side) + 4)
#define STAGE(side) (2 * (side) * STRIDE(side))

// The columns of one turn of an inner loop, whose loads overlap.
#define TURN(side) (DEPTH(side) / 2)
#define MOST_FOURS 16
// A strip is eight rows.
#define MOST_STRIPS 4

#define FOR_EACH(name, count, most) _Pragma("unroll") for (uint name = 0; name < most; name++) if (name < count)

// Stages what was loaded from `column` on. Columns past the end are zeros.
INLINE void stage_step(const Tile *tile, Steps steps, const Loaded *loaded, uint column, local STAGED *stage) {
    const bool is_past_end = column + get_local_id(0) % steps.depth >= tile->columns;
    FOR_LOADS(LOADS) {
        const STAGED query = PASTE(widen1_, QUERY)(loaded->queries[load]), point = PASTE(widen1_, POINT)(loaded->points[load]);
        stage[staged_at(steps, load)] = is_past_end ? 0 : query;
        stage[staged_at(steps, LOADS + load)] = is_past_end ? 0 : point;
    }
}

INLINE void multiply_tile(TILE_PARAMETERS, local STAGED *stages, local double *squares, uint side) {
    const Tile tile = own_tile(TILE_ARGUMENTS);
    const uint warp = get_local_id(0) / 32, lane = get_local_id(0) % 32, depth = DEPTH(side), stride = STRIDE(side);
    const Steps steps = {depth, stride, LOADS, LOADS};
    const uint warps_down = side / 16, strips = side < 64 ? 1 : MOST_STRIPS;
    const uint own_query = warp % warps_down * 16, own_point = warp / warps_down * strips * 8;
    const bool has_pairs = has_pair(&tile, own_query, own_point);
    // A row's square is on the diagonal of its strip's product with itself. The last warps take the first strips.
    const uint squared = side < 64 ? 1 : 2, first_squared = (WARPS - 1 - warp) * squared * 8;
    const bool has_squares = NEEDS_SQUARES && first_squared < 2 * side;
    double4 sums[MOST_STRIPS] = {0.0}, own_squares[2] = {0.0};

    Loaded loaded;
    if (!tile.is_idle) {
        load_step(&tile, steps, &loaded, 0);
        stage_step(&tile, steps, &loaded, 0, stages);
        load_step(&tile, steps, &loaded, depth);
    }
    for (uint column = 0; column < (tile.is_idle ? 0 : columns); column += depth) {
        barrier(CLK_LOCAL_MEM_FENCE);
        local const STAGED *stage = stages + column / depth % 2 * STAGE(side);
        stage_step(&tile, steps, &loaded, column + depth, stages + (column / depth + 1) % 2 * STAGE(side));
        load_step(&tile, steps, &loaded, column + 2 * depth);

        const uint staged = min(depth, columns - column);
#pragma unroll 1
        for (uint first = 0; first < (has_pairs ? staged : 0); first += TURN(side)) {
            FOR_EACH(four, TURN(side) / 4, MOST_FOURS) {
                local const STAGED *rows = stage + first + 4 * four;
                const Eight upper = load_eight(rows + own_query * stride, stride);
                const Eight lower = load_eight(rows + (own_query + 8) * stride, stride);
                FOR_EACH(strip, strips, MOST_STRIPS) {
                    const Eight others = load_eight(rows + (side + own_point + strip * 8) * stride, stride);
                    sums[strip] = add_four_columns(sums[strip], upper, lower, others);
                }
            }
        }
#pragma unroll 1
        for (uint first = 0; first < (has_squares ? staged : 0); first += TURN(side)) {
            FOR_EACH(four, TURN(side) / 4, MOST_FOURS) FOR_EACH(strip, squared, 2) {
                const Eight eight = load_eight(stage + (first_squared + strip * 8) * stride + first + 4 * four, stride);
                own_squares[strip] = add_four_columns(own_squares[strip], eight, eight, eight);
            }
        }
    }

    FOR_EACH(strip, squared, 2) {
        const double square = select(own_squares[strip].x, own_squares[strip].y, (ulong)(lane & 4));
        if (has_squares && lane % 4 == lane / 8) squares[first_squared + strip * 8 + lane / 4] = square;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_EACH(strip, strips, MOST_STRIPS) {
        const double held[4] = {sums[strip].x, sums[strip].y, sums[strip].z, sums[strip].w};
#pragma unroll
        for (uint nth = 0; nth < 4; nth++) {
            const uint query = own_query + nth / 2 * 8 + lane / 4, point = own_point + strip * 8 + lane % 4 * 2 + nth % 2;
            if (!has_pair(&tile, query, point)) continue;
            write_pair(&tile, query, point, distance_from(SUMS_OF_PRODUCTS(held[nth], squares[side + point], squares[query])));
        }
    }
    rank_few(&tile, ranked, indices, distances);
}

kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void measure_size_0(TILE_PARAMETERS) {
    local STAGED stages[2 * STAGE(16)];
    local double squares[2 * 16];
    multiply_tile(TILE_ARGUMENTS, stages, squares, 16);
}

kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void measure_size_1(TILE_PARAMETERS) {
    local STAGED stages[2 * STAGE(32)];
    local double squares[2 * 32];
    multiply_tile(TILE_ARGUMENTS, stages, squares, 32);
}

kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void measure_size_2(TILE_PARAMETERS) {
    local STAGED stages[2 * STAGE(64)];
    local double squares[2 * 64];
    multiply_tile(TILE_ARGUMENTS, stages, squares, 64);
}
