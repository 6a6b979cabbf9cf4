// Finds equal points, so that a search can leave out those that k earlier duplicates always outrank.
//
//     start_table -> elect_rows -> list_repeats -> the host sorts those into heaps -> note_earlier
//
// The rows with one fingerprint elect one of their number, by a rank that looks random. So a large heap nearly always wins
// its place in the table, wherever its rows lie. One that loses is not found, which costs only time.
//
// Parameters
//   WORD  the widest unsigned type that divides a row

// Each undoes the other.
#define RANK_OF(row) ((row) * 0x9e3779b1u)
#define ROW_OF(rank) ((rank) * 0x0e8b2f51u)

// The table has two places for each row. The list of repeats starts with its length.
kernel void start_table(global uint2 *votes, global uint2 *repeats, uint count) {
    if (get_global_id(0) < count) votes[get_global_id(0)] = UINT_MAX;
    if (get_global_id(0) == 0) repeats[0] = 0;
}

kernel void elect_rows(global const WORD *points, global uint *places, volatile global uint *votes, uint count, uint words) {
    const uint row = get_global_id(0);
    if (row >= count) return;
    ulong mixed = 0;
    for (uint at = 0; at < words; at++) {
        mixed = (mixed ^ points[(ulong)row * words + at]) * 0x9e3779b97f4a7c15ul;
        mixed ^= mixed >> 29;
    }
    places[row] = mul_hi((uint)(mixed >> 32), 2 * count);
    atomic_min(votes + places[row], RANK_OF(row));
}

// Lists (elected row, row) for each other row that equals the elected one, and leaves zeros in `places`.
kernel void list_repeats(global const WORD *points, global uint *places, global const uint *votes, global uint2 *repeats,
                         uint count, uint words) {
    const uint row = get_global_id(0);
    if (row >= count) return;
    const uint elected = ROW_OF(votes[places[row]]);
    places[row] = 0;
    bool repeats_it = elected != row;
    for (uint at = 0; at < words && repeats_it; at++) repeats_it = points[(ulong)row * words + at] == points[(ulong)elected * words + at];
    if (repeats_it) repeats[1 + atomic_inc((volatile global uint *)repeats)] = (uint2)(elected, row);
}

// `heaps` has (row, earlier duplicates) for the rows that have a duplicate, heap after heap, and each in ascending order.
kernel void note_earlier(global const uint2 *heaps, global uint *earlier, uint heaped) {
    if (get_global_id(0) < heaped) earlier[heaps[get_global_id(0)].x] = heaps[get_global_id(0)].y;
}

// A row of a heap looks back no further than this, beyond what it needs.
#define MOST_STEPS 4096

INLINE uint label_of(global const Search *search, global const Labels *labels, uint row) {
    return labels->points_at ? table(search, labels->points_at)[row] : 0;
}

// Counts up to `enough` of a row's earlier duplicates, such that every query that may have the row may have as many of those.
kernel void count_stand_ins(global const Search *search, global const uint2 *heaps, global const uint *earlier,
                            global uint *stand_ins, uint count, uint heaped, uint enough) {
    const uint at = get_global_id(0);
    if (at < count && earlier[at] == 0) stand_ins[at] = 0;
    if (at >= heaped || heaps[at].y == 0) return;
    const uint row = heaps[at].x, same = label_of(search, &search->same, row), other = label_of(search, &search->other, row);
    const uint first = cloud_starts(search)[cloud_holding(cloud_starts(search), search->cloud_count, row)];
    const uint steps = passes_mask(search, row) ? min(earlier[row], 2 * enough + MOST_STEPS) : 0;
    // Of two rows whose other labels differ, any query may have one. So such a row waits for a partner.
    uint found = 0, waiting = other;
    for (uint step = 1; step <= steps && found < enough && heaps[at - step].x >= first; step++) {
        const uint twin = heaps[at - step].x, label = label_of(search, &search->other, twin);
        if (!passes_mask(search, twin) || label_of(search, &search->same, twin) != same) continue;
        const bool completes_pair = label != other && waiting != other && label != waiting;
        found += label == other || completes_pair;
        if (label != other) waiting = completes_pair ? other : label;
    }
    stand_ins[row] = found;
}
