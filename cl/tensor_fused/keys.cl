// Keeps each query's best scores in registers. A work-item has a list for each query that it holds: CAPACITY keys in
// falling order, and then one that is no lower than any key that it has dropped.
//
//     key:  | the leading bits of a score | how many tiles ago it was met | its point's place in that tile |
//
// The part of a place that is the work-item's own is added only when the key is offered.
//
// Parameters
//   TILE            its points, which are a power of two
//   SUMS_PER_QUERY  that a work-item holds of a tile: 8, 16, 32 or 64
//   CAPACITY        one less than a power of two, unless KEEPS_WINNERS
//   KEEPS_WINNERS   1 if only the best of a tile's sums may enter a list, which is quicker and suits a k of 1

// Every scan takes these. Work-group (b, s) takes slice s, which is every so many tiles, from tile s on.
#define SCAN_PARAMETERS(Point, Query)                                                                                  \
    global const Point *points, global const Query *queries, global const Term *terms, global const Search *search, \
        global Frame *frame, global uint2 *entries, global float *query_squares, uint blocks_at, uint first_block, \
        uint first_query, uint query_end, uint columns, uint kept, uint position_mask

// Those of a query in one slice.
#define LISTS (TILE / SUMS_PER_QUERY)

typedef struct {
    float keys[CAPACITY + 1];
} List;

INLINE void start_list(List *list) {
#pragma unroll
    for (uint slot = 0; slot <= CAPACITY; slot++) list->keys[slot] = NO_SCORE;
}

INLINE uint key_of(uint score, uint nth, uint position_mask) { return (score & ~position_mask) | POINT_OFFSET(nth); }

#if KEEPS_WINNERS

// Positive floats are ordered as their bits are, and Hopper takes the largest of three integers in one instruction.
// A negative score counts as zero, which is an upper bound too.
#define BITS_OF(nth) as_int(scores[SUM_INDEX(nth)])

INLINE int2 best_two(int2 best, int one, int other) {
    const int higher = max(one, other);
    return (int2)(max(best.x, higher), max(max(best.y, min(best.x, higher)), min(one, other)));
}

// The key of the best of so many scores from `first` on, which lie `apart`.
INLINE int key_of_best(const float *scores, uint first, uint count, uint apart, uint position_mask) {
    int best = 0;
#pragma unroll
    for (uint nth = 0; nth < 8; nth++) {
        if (nth < count) best = max(best, BITS_OF(first + nth * apart));
    }
    return key_of(best, first, position_mask);
}

// Set out eight to a row, the best score is in the best row and the best column, and every other is in another row or
// another column. So few scores need keys.
INLINE void add_scores(List *list, const float *scores, uint position_mask) {
    int2 of_rows = 0, of_columns = 0;
#pragma unroll
    for (uint nth = 0; nth < 8; nth += 2) {
#define OF_ROW(row) ((row) * 8 < SUMS_PER_QUERY ? key_of_best(scores, (row) * 8 % SUMS_PER_QUERY, 8, 1, position_mask) : 0)
#define OF_COLUMN(column) key_of_best(scores, column, SUMS_PER_QUERY / 8, 8, position_mask)
        of_rows = best_two(of_rows, OF_ROW(nth), OF_ROW(nth + 1));
        of_columns = best_two(of_columns, OF_COLUMN(nth), OF_COLUMN(nth + 1));
    }
    const float winner = as_float(of_rows.x | (of_columns.x & POINT_OFFSET(7)));
#pragma unroll
    for (uint slot = CAPACITY; slot > 0; slot--) list->keys[slot] = fmax(list->keys[slot], fmin(list->keys[slot - 1], winner));
    list->keys[0] = fmax(list->keys[0], winner);
    list->keys[CAPACITY] = fmax(list->keys[CAPACITY], as_float(max(of_rows.y, of_columns.y)));
}

#else

#define LENGTH (CAPACITY + 1)
#define RUN (LENGTH < SUMS_PER_QUERY ? LENGTH : SUMS_PER_QUERY)

INLINE void order_pair(float *keys, uint first, uint second) {
    const float higher = fmax(keys[first], keys[second]);
    keys[second] = fmin(keys[first], keys[second]);
    keys[first] = higher;
}

// Batcher's odd-even merge sort.
INLINE void order_run(float *keys) {
#pragma unroll
    for (uint level = 0; 1u << level < RUN; level++) {
#pragma unroll
        for (uint step = 0; step < 4; step++) {
#pragma unroll
            for (uint at = 0; at < RUN; at++) {
                const uint apart = 1u << level >> step;
                const bool is_first = step == 0 ? !(at & apart) : at & apart;
                if (is_first && apart && (at ^ (at + apart)) >> level <= 1) order_pair(keys, at, at + apart);
            }
        }
    }
}

// A sorted run, laid backwards over the list's end, leaves the best of both there as a bitonic sequence.
INLINE void add_scores(List *list, const float *scores, uint position_mask) {
#pragma unroll
    for (uint first = 0; first < SUMS_PER_QUERY; first += RUN) {
        float run[RUN];
#pragma unroll
        for (uint at = 0; at < RUN; at++) run[at] = as_float(key_of(as_uint(scores[SUM_INDEX(first + at)]), first + at, position_mask));
        order_run(run);
#pragma unroll
        for (uint at = 0; at < RUN; at++) list->keys[CAPACITY - at] = fmax(list->keys[CAPACITY - at], run[at]);
#pragma unroll
        for (uint step = 1; LENGTH >> step; step++) {
#pragma unroll
            for (uint at = 0; at < LENGTH; at++) {
                if (!(at & LENGTH >> step)) order_pair(list->keys, at, at + (LENGTH >> step));
            }
        }
    }
}

#endif

// Takes a query's scores of one tile.
INLINE void keep_scores(List *list, const float *scores, uint position_mask) {
#pragma unroll
    for (uint slot = 0; slot < CAPACITY + !KEEPS_WINNERS; slot++) {
        list->keys[slot] = as_float(as_uint(list->keys[slot]) + TILE);
    }
    add_scores(list, scores, position_mask);
}

// What a list has to offer for this rank of the query's entries. No other list offers the same key.
INLINE float offer_of(const List *list, uint own_point, uint rank, uint kept) {
    return as_float(as_uint(rank < kept ? list->keys[0] : fmax(list->keys[0], list->keys[CAPACITY])) | own_point);
}

INLINE void drop_first_if(List *list, bool is_taken) {
#pragma unroll
    for (uint slot = 0; slot < CAPACITY; slot++) {
        list->keys[slot] = !is_taken ? list->keys[slot] : slot + 1 < CAPACITY ? list->keys[slot + 1] : NO_SCORE;
    }
}

// The first row of a slice's last tile, the rows from one of its tiles to the next, and the end of the cloud.
typedef struct {
    uint last_first, stride, end;
} Places;

// It has the highest score that the key can stand for.
INLINE uint2 entry_for(float key, Places places, uint position_mask) {
    const uint bits = as_uint(key), position = bits & position_mask;
    const uint row = places.last_first - position / TILE * places.stride + position % TILE;
    const uint highest = key < 0.0f ? bits - position : bits | position_mask;
    // Such a key may stand for a negative score, and a device that flushes denormals may have lost its position.
    const bool is_tiny = (bits & 0x7f800000u) == 0;
    return (uint2)(is_tiny ? as_uint(FLT_MIN) : highest, is_score(key) & !is_tiny & (row < places.end) ? row : NO_ROW);
}

// The work-items that hold a query take its entries in turns, and write them together.
INLINE bool ends_turn(uint rank, uint kept) { return rank % LISTS == LISTS - 1 || rank == kept; }
