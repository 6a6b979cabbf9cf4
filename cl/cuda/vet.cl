// Looks at the caller's rows before a search that is already queued behind it. If one is suspect, it
// halts that search, and the host then has `check_rows` name the row. `src/cuda/queue.rs` describes
// the halt.
//
// Parameters
//   ELEMENT  the caller's type

#define MAX_GROUP_SIZE 256
#define WIDEN PASTE(widen_, ELEMENT)

// Looks at this work-item's share of some values, which are aligned to four of them.
INLINE bool are_finite(global const ELEMENT *values, ulong count) {
    bool is_good = true;
#pragma unroll 4
    for (ulong at = 4 * get_global_id(0); at + 4 <= count; at += 4 * get_global_size(0)) {
        const double4 four = fabs(PASTE(widen4_, ELEMENT)(PASTE(load4_, ELEMENT)(values + at, 0)));
        is_good &= (four.x < INFINITY) & (four.y < INFINITY) & (four.z < INFINITY) & (four.w < INFINITY);
    }
    for (uint at = 0; at < count % 4 && get_global_id(0) == 0; at++) {
        is_good &= fabs(WIDEN(values + count / 4 * 4, at)) < INFINITY;
    }
    return is_good;
}

// For a metric that takes any finite row. One launch serves the points and the queries.
kernel void vet_values(global const ELEMENT *first, global const ELEMENT *second, global uint *halt, global uint *notice,
                       ulong first_count, ulong second_count) {
    if (!are_finite(first, first_count) || !are_finite(second, second_count)) *halt = *notice = 1;
}

// For a metric that refuses some finite rows. `team` work-items share a row.
kernel void vet_rows(global const ELEMENT *rows, global uint *halt, global uint *notice, uint count, uint columns,
                     uint team) {
    local double shares[MAX_GROUP_SIZE];
    const uint item = get_local_id(0);
    const ulong at = (ulong)get_group_id(0) * (get_local_size(0) / team) + item / team;
    global const ELEMENT *row = rows + min(at, (ulong)count - 1) * columns;
    double square = 0.0;
#pragma unroll 4
    for (uint column = item % team; column < columns; column += team) {
        square = fma(WIDEN(row, column), WIDEN(row, column), square);
    }
    shares[item] = square;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item % team != 0) return;
    for (uint other = 1; other < team; other++) square += shares[item + other];

    // The host adds in another order, so a row that is near a limit is left to it.
    const double first = WIDEN(row, 0), last = WIDEN(row, columns - 1);
    const bool is_good = square < INFINITY && accepts_row(first, last, square / 2.0) && accepts_row(first, last, square * 2.0);
    if (!is_good) *halt = *notice = 1;
}
