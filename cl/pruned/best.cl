// The k best matches of one work-item's query. Slots not yet filled hold (radius, NO_ROW).
//
// Parameters
//   CAPACITY  at least k, for a sorted list in registers; or 0, for a heap in the result's own row

INLINE bool ranks_before(REAL distance, uint row, REAL other_distance, uint other_row) {
    return (distance < other_distance) | ((distance == other_distance) & (row < other_row));
}

#if CAPACITY

// The first CAPACITY - k slots hold entries that nothing outranks, so the last is the k-th best.
typedef struct {
    REAL distances[CAPACITY];
    uint rows[CAPACITY];
} Best;

#define WORST_DISTANCE(best) (best)->distances[CAPACITY - 1]
#define WORST_ROW(best) (best)->rows[CAPACITY - 1]

INLINE void start_best(Best *best, uint k, REAL radius, global REAL *distances, global uint *rows) {
#pragma unroll
    for (uint at = 0; at < CAPACITY; at++) {
        best->distances[at] = at + k < CAPACITY ? -1 : radius;
        best->rows[at] = NO_ROW;
    }
}

INLINE void replace_worst(Best *best, uint k, REAL distance, uint row) {
#if SOLO
    uint at = CAPACITY - 1;
    for (; at > 0 && distance <= best->distances[at - 1]; at--) {
        if (distance == best->distances[at - 1] && row > best->rows[at - 1]) break;
        best->distances[at] = best->distances[at - 1];
        best->rows[at] = best->rows[at - 1];
    }
    best->distances[at] = distance;
    best->rows[at] = row;
#else
    // Every slot is visited, since registers cannot be indexed.
    bool goes_here = true;
#pragma unroll
    for (uint at = CAPACITY - 1; at > 0; at--) {
        const bool goes_earlier = ranks_before(distance, row, best->distances[at - 1], best->rows[at - 1]);
        if (goes_here) {
            best->distances[at] = goes_earlier ? best->distances[at - 1] : distance;
            best->rows[at] = goes_earlier ? best->rows[at - 1] : row;
        }
        goes_here = goes_earlier;
    }
    if (goes_here) {
        best->distances[0] = distance;
        best->rows[0] = row;
    }
#endif
}

INLINE void write_best(Best *best, uint k, global REAL *distances, global uint *rows) {
#pragma unroll
    for (uint at = 0; at < CAPACITY; at++) {
        if (at + k < CAPACITY) continue;
        distances[at + k - CAPACITY] = best->rows[at] == NO_ROW ? INFINITY : best->distances[at];
        rows[at + k - CAPACITY] = best->rows[at];
    }
}

#else

typedef struct {
    global REAL *distances;
    global uint *rows;
} Best;

#define WORST_DISTANCE(best) (best)->distances[0]
#define WORST_ROW(best) (best)->rows[0]

INLINE void start_best(Best *best, uint k, REAL radius, global REAL *distances, global uint *rows) {
    best->distances = distances;
    best->rows = rows;
    for (uint at = 0; at < k; at++) {
        distances[at] = radius;
        rows[at] = NO_ROW;
    }
}

INLINE void replace_worst(Best *best, uint k, REAL distance, uint row) {
    global REAL *distances = best->distances;
    global uint *rows = best->rows;
    uint at = 0;
    for (uint child = 1; child < k; child = 2 * at + 1) {
        const uint other = min(child + 1, k - 1);
        child += ranks_before(distances[child], rows[child], distances[other], rows[other]);
        if (!ranks_before(distance, row, distances[child], rows[child])) break;
        distances[at] = distances[child];
        rows[at] = rows[child];
        at = child;
    }
    distances[at] = distance;
    rows[at] = row;
}

INLINE void write_best(Best *best, uint k, global REAL *distances, global uint *rows) {
    for (uint last = k; last-- > 0;) {
        const REAL distance = distances[0];
        const uint row = rows[0];
        replace_worst(best, last, distances[last], rows[last]);
        distances[last] = row == NO_ROW ? INFINITY : distance;
        rows[last] = row;
    }
}

#endif
