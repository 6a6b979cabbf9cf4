// Measures pairs in f64 and writes results, for `finish` and for the exact route.
//
// An entry is (distance, row), with the distance as an integer of the same order.
//
// Parameters
//   POINT, QUERY  the caller's types
//   HAS_F64_ROWS  1 if either is f64, which takes twice the registers
//   TOGETHER      how many points a work-item measures at once, to overlap their chains of fma
//   ALIGNED       if defined, whether the rows are. Code for only one case takes fewer registers
//   SHORT_ROWS    if defined as 1, a lone pair loads less far ahead, which takes fewer too
//   FEW_COLUMNS   if defined, their number. `measure_pair` takes them one by one, as it does where the box WRAPS
//   HAS_HOOK      if defined, the caller's post hook is compiled in

// Rows are aligned for vector loads only when four divides their length.
#ifdef ALIGNED
#define ARE_ALIGNED(columns) ALIGNED
#else
#define ARE_ALIGNED(columns) ((columns) % 4 == 0)
#endif

#define SIGN_BIT (1ul << 63)

INLINE ulong2 entry_of(double distance, uint row) {
    const ulong bits = as_ulong(distance);
    return (ulong2)(bits & SIGN_BIT ? ~bits : bits | SIGN_BIT, row);
}
INLINE double distance_of(ulong2 entry) { return as_double(entry.x & SIGN_BIT ? entry.x ^ SIGN_BIT : ~entry.x); }

typedef PASTE(One_, POINT) PointOne;
typedef PASTE(One_, QUERY) QueryOne;
typedef PASTE(Four_, POINT) PointFour;
typedef PASTE(Four_, QUERY) QueryFour;

INLINE Sums add_four(Sums sums, PointFour point, QueryFour query) {
#ifdef ROWS_ARE_BITS
    return add_column(sums, as_uint(point), as_uint(query));
#else
    const double4 other = PASTE(widen4_, POINT)(point), own = PASTE(widen4_, QUERY)(query);
    sums = add_column(add_column(sums, other.x, own.x), other.y, own.y);
    return add_column(add_column(sums, other.z, own.z), other.w, own.w);
#endif
}

#define MOST_PAIRS 4
typedef struct {
    global const POINT *points[MOST_PAIRS];
    global const QUERY *queries[MOST_PAIRS];
} Pairs;

// Four columns of each pair.
typedef struct {
    PointFour points[MOST_PAIRS];
    QueryFour queries[MOST_PAIRS];
} Fours;

// Loads from column 4 * at on. The points are aligned for that, and the queries too if `are_aligned`.
INLINE void load_fours(Fours *fours, const Pairs *pairs, uint count, uint at, bool are_aligned) {
#pragma unroll
    for (uint each = 0; each < MOST_PAIRS; each++) {
        if (each >= count) continue;
        fours->points[each] = PASTE(load4_, POINT)(pairs->points[each], at);
        fours->queries[each] = are_aligned ? PASTE(load4_, QUERY)(pairs->queries[each], at)
                                           : PASTE(gather4_, QUERY)(pairs->queries[each], at);
    }
}

INLINE void add_fours(Sums *sums, const Fours *fours, uint count) {
#pragma unroll
    for (uint each = 0; each < MOST_PAIRS; each++) {
        if (each < count) sums[each] = add_four(sums[each], fours->points[each], fours->queries[each]);
    }
}

// How many times four columns a GPU loads ahead: for a work-item that waits for nothing else, for one among
// very many, and for each of several pairs.
#define MOST_STEPS 8
#define FEW_STEPS 4
#if defined(SHORT_ROWS) && SHORT_ROWS
#define LONE_STEPS FEW_STEPS
#else
#define LONE_STEPS MOST_STEPS
#endif
#define SHARED_STEPS 2

// Adds as many whole turns as `fours` times four columns hold, and returns how many fours that was. Each turn
// loads for the next. Within one turn, a compiler would save registers by loading only just before it adds.
INLINE uint add_turns(Sums *sums, const Pairs *pairs, uint count, uint fours, uint steps, bool are_aligned) {
    if (fours < steps) return 0;
    Fours loaded[MOST_STEPS];
#pragma unroll
    for (uint step = 0; step < MOST_STEPS; step++) {
        if (step < steps) load_fours(loaded + step, pairs, count, step, are_aligned);
    }
    uint next = steps;
#pragma unroll 1
    for (; next + steps <= fours; next += steps) {
#pragma unroll
        for (uint step = 0; step < MOST_STEPS; step++) {
            if (step >= steps) continue;
            add_fours(sums, loaded + step, count);
            load_fours(loaded + step, pairs, count, next + step, are_aligned);
        }
    }
#pragma unroll
    for (uint step = 0; step < MOST_STEPS; step++) {
        if (step < steps) add_fours(sums, loaded + step, count);
    }
    return next;
}

// Adds `steps` single columns, from `at` on.
INLINE void add_columns(Sums *sums, const Pairs *pairs, uint count, uint at, uint steps) {
    double points[MOST_PAIRS][MOST_STEPS], queries[MOST_PAIRS][MOST_STEPS];
#pragma unroll
    for (uint step = 0; step < MOST_STEPS; step++) {
#pragma unroll
        for (uint each = 0; each < MOST_PAIRS; each++) {
            if (step >= steps || each >= count) continue;
            points[each][step] = PASTE(widen_, POINT)(pairs->points[each] + at, step);
            queries[each][step] = PASTE(widen_, QUERY)(pairs->queries[each] + at, step);
        }
    }
#pragma unroll
    for (uint step = 0; step < MOST_STEPS; step++) {
#pragma unroll
        for (uint each = 0; each < MOST_PAIRS; each++) {
            if (step < steps && each < count) sums[each] = add_column(sums[each], points[each][step], queries[each][step]);
        }
    }
}

// Adds most of a lone pair's columns, and returns how many. Work-items read far-apart points, so each of
// those loads costs a GPU as much for one column as for four. They start where the point is aligned.
INLINE uint add_from_alignment(Sums *sums, const Pairs *pairs, uint columns, uint steps) {
    if (columns < 4 * steps + 3) return 0;
    const uint head = (0 - (uint)((size_t)pairs->points[0] / sizeof(PointOne))) % 4;
    add_columns(sums, pairs, 1, 0, head);
    const Pairs rest = {{pairs->points[0] + head}, {pairs->queries[0] + head}};
    return head + 4 * add_turns(sums, &rest, 1, (columns - 3) / 4, steps, false);
}

// Measures `count` pairs side by side, where `count` is a constant of at most MOST_PAIRS. Pairs that
// share a row load it once. `ahead` is one of the numbers of steps above.
INLINE void measure_pairs(const Pairs *pairs, uint count, uint columns, uint ahead, double *distances) {
    Sums sums[MOST_PAIRS];
#pragma unroll
    for (uint each = 0; each < count; each++) sums[each] = 0;

    uint at = 0;
    if (ARE_ALIGNED(columns)) {
#if SOLO
        for (; at < columns / 4; at++) {
#pragma unroll
            for (uint each = 0; each < count; each++) {
                sums[each] = add_four(sums[each], PASTE(load4_, POINT)(pairs->points[each], at),
                                      PASTE(load4_, QUERY)(pairs->queries[each], at));
            }
        }
#else
        at = add_turns(sums, pairs, count, columns / 4, ahead >> HAS_F64_ROWS, true);
#pragma unroll 1
        for (; at < columns / 4; at++) {
            Fours fours;
            load_fours(&fours, pairs, count, at, true);
            add_fours(sums, &fours, count);
        }
#endif
    } else {
#if !SOLO
        if (count == 1) at = add_from_alignment(sums, pairs, columns, ahead >> HAS_F64_ROWS);
        const uint steps = count == 1 ? MOST_STEPS : MOST_STEPS / 2;
#pragma unroll 1
        for (; at + steps <= columns; at += steps) add_columns(sums, pairs, count, at, steps);
#pragma unroll 1
#endif
        for (; at < columns; at++) {
#pragma unroll
            for (uint each = 0; each < count; each++) {
                const double own = PASTE(widen_, QUERY)(pairs->queries[each], at);
                sums[each] = add_column(sums[each], PASTE(widen_, POINT)(pairs->points[each], at), own);
            }
        }
    }

#pragma unroll
    for (uint each = 0; each < count; each++) distances[each] = distance_from(sums[each]);
}

// Measures so many points against one query.
INLINE void measure(global const POINT *points, const uint *rows, uint count, global const QUERY *query,
                    uint columns, uint ahead, double *distances) {
    Pairs pairs;
#pragma unroll
    for (uint each = 0; each < count; each++) {
        pairs.points[each] = points + (ulong)rows[each] * columns;
        pairs.queries[each] = query;
    }
    measure_pairs(&pairs, count, columns, ahead, distances);
}

// It takes the shorter way round a periodic box.
INLINE Sums sums_by_column(global const Search *search, global const POINT *point, global const QUERY *query, uint columns) {
    Sums sums = 0;
#ifdef FEW_COLUMNS
    columns = FEW_COLUMNS;
#pragma unroll
#endif
    for (uint at = 0; at < columns; at++) {
        const double other = PASTE(widen_, POINT)(point, at), own = PASTE(widen_, QUERY)(query, at);
#ifdef WRAPS
        sums = add_column(sums, shorter_way(other, own, box_lengths(search)[at]), 0.0);
#else
        sums = add_column(sums, other, own);
#endif
    }
    return sums;
}

INLINE double measure_pair(global const Search *search, global const POINT *point, global const QUERY *query,
                           uint columns) {
#if defined(WRAPS) || defined(FEW_COLUMNS)
    return distance_from(sums_by_column(search, point, query, columns));
#else
    const Pairs pairs = {{point}, {query}};
    double distance;
    measure_pairs(&pairs, 1, columns, FEW_STEPS, &distance);
    return distance;
#endif
}

// A pair's distance after any post hook, or NaN if that drops the pair. `index` is the caller's, of the query.
INLINE double after_hook(global const Search *search, uint index, uint row, double distance) {
#ifdef HAS_HOOK
    // Adding zero makes the two zeros one.
    distance = clknn_post_hook(table(search, search->hook_data_at), distance, index, search->first_point_index + row) + 0.0;
    if (!(distance < INFINITY)) return NAN;
#endif
    return distance;
}

// A pair's entry, after any post hook. If the pair is ruled out, that is an entry which precedes none.
INLINE ulong2 entry_if_admitted(global const Search *search, const Rule *rule, uint row, double distance) {
    if (!admits(search, rule, row)) return entry_of(INFINITY, NO_ROW);
#ifdef HAS_HOOK
    distance = after_hook(search, rule->index, row, distance);
#endif
    // A captured search also meets rows that are not finite.
    return distance >= -INFINITY ? entry_of(distance, row) : entry_of(INFINITY, NO_ROW);
}

// Writes a query's `count` entries, and pads them to k.
INLINE void write_results(global const ulong2 *entries, uint count, uint k, uint row, global uint *indices,
                          global double *distances) {
    for (uint rank = get_local_id(0); rank < k; rank += get_local_size(0)) {
        const ulong2 entry = rank < count ? entries[rank] : entry_of(INFINITY, NO_ROW);
        distances[(ulong)row * k + rank] = distance_of(entry);
        indices[(ulong)row * k + rank] = (uint)entry.y;
    }
}

// A query's row of the results, as one work-item fills it.
typedef struct {
    global uint *indices;
    global double *distances;
    uint k, count;
    ulong2 last;
} Answer;

INLINE void add_to_answer(Answer *answer, ulong2 entry) {
    const bool is_last = answer->count == 0 || precedes(answer->last, entry);
    if (is_last && answer->count == answer->k) return;
    answer->count = min(answer->count + 1, answer->k);
    uint rank = answer->count - 1;
    answer->last = entry;
    // Candidates come nearly in the order of their distances, so this seldom moves any.
    for (; !is_last && rank > 0; rank--) {
        const ulong2 earlier = entry_of(answer->distances[rank - 1], answer->indices[rank - 1]);
        if (precedes(earlier, entry)) break;
        if (rank == answer->count - 1) answer->last = earlier;
        answer->distances[rank] = distance_of(earlier);
        answer->indices[rank] = (uint)earlier.y;
    }
    answer->distances[rank] = distance_of(entry);
    answer->indices[rank] = (uint)entry.y;
}

INLINE void pad_answer(const Answer *answer) {
    for (uint rank = answer->count; rank < answer->k; rank++) {
        answer->distances[rank] = INFINITY;
        answer->indices[rank] = NO_ROW;
    }
}
