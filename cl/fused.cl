// The `fused` strategy: distance, select and finish in one kernel, for clouds of few points. It reads
// the caller's rows as they are, and needs no sample, no threshold and no list in memory.
//
// Each work-item has one query, and a work-group's queries are of one cloud. TILE points at a time pass
// through local memory, DEPTH columns a step. A work-item keeps the keys of its best points in
// registers, in order. It then measures those in f64, and the last key proves that no other is nearer.
//
//     key:  | the leading bits of the estimate | the point's position in its cloud |
//
// Parameters
//   ITEMS     the size of a work-group
//   CAPACITY  the most keys that a work-item can keep: 2 more than a multiple of 4

// Estimates may round in any way. The metric's own operations are in functions that come before this.
#pragma OPENCL FP_CONTRACT ON

#define TILE 32
#define VECTORS (TILE / 8)
#define DEPTH 16
#define NO_KEY 0xffffffffu

// A GPU's arrays stay in registers only if their loops are unrolled. A processor indexes them in
// memory, and its compiler would take minutes over the unrolled form.
#if SOLO
#define UNROLL _Pragma("unroll 1")
#else
#define UNROLL _Pragma("unroll")
#endif

typedef struct {
    // The odd lengths spread the writes over the banks.
    float8 points[DEPTH][VECTORS + 1];
    float queries[ITEMS][DEPTH + 1];
} Stage;

#if USES_ORIGIN
#define STAGED(type, row, origin, at) FROM_ORIGIN(float, PASTE(widen_, type)(row, at), PASTE(widen_, POINT)(origin, at))
#else
#define STAGED(type, row, origin, at) PASTE(narrow_, type)(row, at)
#endif

// A work-item's share of one step, on its way to local memory.
typedef struct {
    float points[TILE * DEPTH / ITEMS], queries[DEPTH];
} Loaded;

// Rows and columns past the end repeat the last.
INLINE void load_points(Loaded *loaded, global const POINT *cloud, uint first, uint size, uint column, uint columns) {
    UNROLL for (uint load = 0; load < TILE * DEPTH / ITEMS; load++) {
        const uint at = get_local_id(0) + load * ITEMS;
        global const POINT *row = cloud + (ulong)min(first + at / DEPTH, size - 1) * columns;
        loaded->points[load] = STAGED(POINT, row, cloud, min(column + at % DEPTH, columns - 1));
    }
}

INLINE void load_queries(Loaded *loaded, global const QUERY *block, global const POINT *cloud, uint count, uint column,
                         uint columns) {
    UNROLL for (uint load = 0; load < DEPTH; load++) {
        const uint at = get_local_id(0) + load * ITEMS;
        loaded->queries[load] = STAGED(QUERY, block + min(at / DEPTH, count - 1) * columns, cloud, min(column + at % DEPTH, columns - 1));
    }
}

INLINE void store_step(local Stage *stage, const Loaded *loaded, bool with_queries) {
    UNROLL for (uint load = 0; load < TILE * DEPTH / ITEMS; load++) {
        const uint at = get_local_id(0) + load * ITEMS;
        ((local float *)stage->points[at % DEPTH])[at / DEPTH] = loaded->points[load];
    }
    if (!with_queries) return;
    UNROLL for (uint load = 0; load < DEPTH; load++) {
        const uint at = get_local_id(0) + load * ITEMS;
        stage->queries[at / DEPTH][at % DEPTH] = loaded->queries[load];
    }
}

#if SOLO

INLINE void keep_keys(uint *best, uint capacity, uint *keys) {
    UNROLL for (uint within = 0; within < TILE; within++) {
        uint slot = capacity - 1;
        if (keys[within] >= best[slot]) continue;
        for (; slot > 0 && keys[within] < best[slot - 1]; slot--) best[slot] = best[slot - 1];
        best[slot] = keys[within];
    }
}

#else

// Passes each key down the slots from `first` to `end`, and leaves in its stead the one that falls out.
INLINE void pass_down(uint *best, uint first, uint end, uint *keys) {
    UNROLL for (uint within = 0; within < TILE; within++) {
        UNROLL for (uint slot = first; slot < end; slot++) {
            const uint lower = min(best[slot], keys[within]);
            keys[within] = max(best[slot], keys[within]);
            best[slot] = lower;
        }
    }
}

INLINE void keep_keys(uint *best, uint capacity, uint *keys) {
    pass_down(best, 0, 2, keys);
    UNROLL for (uint slot = 2; slot < CAPACITY; slot += 4) {
        if (slot < capacity) pass_down(best, slot, slot + 4, keys);
    }
}

#endif

// Estimates are never negative but for `dot`, so their bits are otherwise in order as they stand.
#ifdef NORM_PRODUCT
INLINE uint key_of(float estimate) { return order_key(as_uint(estimate)); }
INLINE float estimate_in(uint key) { return order_value(key); }
#else
INLINE uint key_of(float estimate) { return as_uint(estimate); }
INLINE float estimate_in(uint key) { return as_float(key); }
#endif

// A work-group takes a block of queries. `capacity` is like CAPACITY.
kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1)))
void search_clouds(global const POINT *points, global const QUERY *queries, global const Search *search,
                   global uint *indices, global double *distances, global uint *unsettled,
                   volatile global Totals *totals, uint blocks_at, uint first_block, uint query_count,
                   uint columns, uint k, uint capacity, ulong radius) {
    local Stage stage;
    local uint scored_in_group;
    const uint item = get_local_id(0), number = first_block + get_group_id(0);
    const uint4 block = block_of_queries(search, blocks_at, ITEMS, query_count, number);
    const Rule rule = rule_for(search, block.x + min(item, block.y - 1));
    const uint size = rule.end - rule.start, position_mask = size > 1 ? NO_KEY >> clz(size - 1) : 0;
    const bool has_filters = search->mask_at || scanned_labels(search)->points_at;
    global const POINT *cloud = points + (ulong)rule.start * columns;
    if (item == 0) scored_in_group = 0;

    uint best[CAPACITY];
    UNROLL for (uint slot = 0; slot < CAPACITY; slot++) best[slot] = NO_KEY;
    float query_norm = 0.0f;
    global const QUERY *own_block = queries + (ulong)block.x * columns;
    Loaded loaded;
    if (size > 0) {
        load_points(&loaded, cloud, 0, size, 0, columns);
        load_queries(&loaded, own_block, cloud, block.y, 0, columns);
    }

    for (uint first = 0; first < size; first += TILE) {
        union {
            float8 vectors[VECTORS];
            float each[TILE];
        } sums, squares;
#pragma unroll
        for (uint part = 0; part < VECTORS; part++) sums.vectors[part] = squares.vectors[part] = 0.0f;
        query_norm = 0.0f;

        for (uint column = 0; column < columns; column += DEPTH) {
            barrier(CLK_LOCAL_MEM_FENCE);
            store_step(&stage, &loaded, first == 0 || columns > DEPTH);
            barrier(CLK_LOCAL_MEM_FENCE);
            // The next step is on its way while this one is summed.
            const uint next_column = column + DEPTH < columns ? column + DEPTH : 0;
            load_points(&loaded, cloud, next_column ? first : first + TILE, size, next_column, columns);
            if (columns > DEPTH) load_queries(&loaded, own_block, cloud, block.y, next_column, columns);

            const uint depth = min((uint)DEPTH, columns - column);
#pragma unroll 2
            for (uint step = 0; step < depth; step++) {
                const float own = stage.queries[item][step];
                query_norm += SUMS_PRODUCTS ? own * own : USES_ORIGIN ? fabs(own) : 0.0f;
#pragma unroll
                for (uint part = 0; part < VECTORS; part++) {
                    const float8 others = stage.points[step][part];
                    sums.vectors[part] = ADD_TO_SUM(sums.vectors[part], others, own);
                    if (SUMS_PRODUCTS) squares.vectors[part] = others * others + squares.vectors[part];
                }
            }
        }

        uint left_out = size - first < TILE ? NO_KEY << (size - first) : 0, keys[TILE];
        for (uint within = 0; has_filters && within < min((uint)TILE, size - first); within++) {
            left_out |= (uint)!admits(search, &rule, rule.start + first + within) << within;
        }
        UNROLL for (uint within = 0; within < TILE; within++) {
            const float estimate = estimate_of(sums.each[within], squares.each[within], query_norm, columns);
            keys[within] = (key_of(estimate) & ~position_mask) | (first + within);
        }
        if (left_out) {
            UNROLL for (uint within = 0; within < TILE; within++) keys[within] = left_out >> within & 1 ? NO_KEY : keys[within];
        }
        keep_keys(best, capacity, keys);
    }

    uint last_key = best[1];
    UNROLL for (uint slot = 5; slot < CAPACITY; slot += 4) last_key = slot < capacity ? best[slot] : last_key;

    const ulong2 farthest = entry_of(as_double(radius), NO_ROW);
    const ulong first_result = (ulong)rule.query * k;
    Answer answer = {indices + first_result, distances + first_result, k, 0, farthest};
    float reach = packed_length(as_double(radius), columns, 1.0);
    uint scored = 0;
    // Measuring several at once saves loads of the query, and would mostly be wasted on a small k.
    const uint together = k < MOST_PAIRS ? 1 : MOST_PAIRS;
    while (item < block.y && best[0] != NO_KEY &&
           length_below(estimate_in(best[0] & ~position_mask), query_norm, columns) <= reach) {
        uint rows[MOST_PAIRS];
        double measured[MOST_PAIRS] = {0};
#pragma unroll
        for (uint each = 0; each < MOST_PAIRS; each++) {
            rows[each] = rule.start + ((best[each] == NO_KEY ? best[0] : best[each]) & position_mask);
        }
        if (together == 1) {
            measure(points, rows, 1, queries + (ulong)rule.query * columns, columns, FEW_STEPS, measured);
        } else {
            measure(points, rows, MOST_PAIRS, queries + (ulong)rule.query * columns, columns, SHARED_STEPS, measured);
        }
#pragma unroll 1
        for (uint each = 0; each < together && best[0] != NO_KEY; each++) {
            const float lower = length_below(estimate_in(best[0] & ~position_mask), query_norm, columns);
            if (lower > packed_length(measured[0], columns, 1.0)) atomic_inc(&totals->contradicted);
            const ulong2 entry = entry_of(measured[0], rows[0]);
            if (rows[0] != rule.self && precedes(entry, farthest)) add_to_answer(&answer, entry);
            scored++;
            // Registers cannot be indexed, so all move up instead.
            UNROLL for (uint slot = 0; slot < CAPACITY; slot++) best[slot] = slot + 1 < CAPACITY ? best[slot + 1] : NO_KEY;
#pragma unroll
            for (uint next = 1; next < MOST_PAIRS; next++) {
                rows[next - 1] = rows[next];
                measured[next - 1] = measured[next];
            }
        }
        if (answer.count == k) reach = packed_length(distance_of(answer.last), columns, 1.0);
    }

    if (item < block.y) {
        pad_answer(&answer);
        const bool is_proven = size <= capacity || last_key == NO_KEY ||
                               length_below(estimate_in(last_key & ~position_mask), query_norm, columns) > reach;
        if (!is_proven) unsettled[atomic_inc(&totals->unsettled)] = rule.query;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&scored_in_group, scored);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item == 0) atomic_add(&totals->scored, scored_in_group);
}
