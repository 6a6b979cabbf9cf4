// What every kernel file shares. README.md beside this file is the guide.
//
// Parameters
//   SOLO  1 where the kernels that give each query a work-group run with one work-item in it
//   FP64  1 where the device finishes. If the host does, it has framed the rows, and they are f32

#define INLINE static inline __attribute__((always_inline))
#define PASTE_TOKENS(a, b) a##b
#define PASTE(a, b) PASTE_TOKENS(a, b)
#define GROUP_BARRIER() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)

// What a chunk has come to: its candidates, those scored in f64, its queries without an answer, and
// the pairs whose lower bound proved wrong.
typedef struct {
    uint listed, scored, unsettled, contradicted;
} Totals;

// Factors that outweigh the rounding of the few f32 operations that evaluate a bound.
#define ROUND_UP (1.0f + 0x1p-18f)
#define ROUND_DOWN (1.0f - 0x1p-18f)

// No less than the length whose square was summed in f32, for up to 2^16 terms.
INLINE float length_above(float sum_of_squares) { return sqrt(sum_of_squares) * 1.01f; }

// Atomics cost a CPU many cycles even when nothing contends for them.
#if SOLO
#define group_add(counter, amount) ((*(counter) += (amount)) - (amount))
#else
#define group_add(counter, amount) atomic_add(counter, amount)
#endif

// A work-item that is alone in its group has nobody to wait for, and builds sooner with no barrier.
#if SOLO
#define MEET(fence)
#else
#define MEET(fence) barrier(fence)
#endif

INLINE uint lowest_bit(uint bits) { return 31 - clz(bits & -bits); }

// The order of pairs of a key and a row.
INLINE bool ranks_before(ulong key, uint row, ulong other_key, uint other_row) {
    return (key < other_key) | ((key == other_key) & (row < other_row));
}

// Stands in for a row where a query has fewer than k matches.
#define NO_ROW 0xffffffffu

// Points are packed in a scattered order, so that every run of positions is a fair sample of them.
INLINE uint scattered_row(uint position, uint stride, uint rows) {
    return (uint)((ulong)position * stride % rows);
}

// Where one unit of a packed row lies among all the units. pack.cl shows the layout.
INLINE ulong unit_at(uint position, uint unit, uint units, uint tile_rows) {
    return ((ulong)(position / tile_rows) * units + unit) * tile_rows + position % tile_rows;
}

// As a chunk's start or its count of queries, this says that the host has written a list instead.
#define LISTED 0xffffffffu

// A chunk holds consecutive queries, or the queries of a list. Each has a slot in it, from 0.
INLINE uint row_in_chunk(global const uint *chunk_rows, uint chunk_start, uint slot) {
    return chunk_start == LISTED ? chunk_rows[slot] : chunk_start + slot;
}

// A scan takes the slots of a chunk in blocks, each (first slot, slots, first tile, tiles). With
// several clouds the host lists the blocks, so that each has the queries of one cloud.
INLINE uint4 block_at(global const uint4 *blocks, uint block_size, uint query_count, uint number) {
    if (query_count == LISTED) return blocks[number];
    return (uint4)(number * block_size, min(block_size, query_count - number * block_size), 0, UINT_MAX);
}

// Maps floats to integers of the same order, and back.
INLINE uint order_key(uint bits) { return bits ^ (bits >> 31 ? 0xffffffffu : 0x80000000u); }
INLINE float order_value(uint key) { return as_float(key ^ (key >> 31 ? 0x80000000u : 0xffffffffu)); }
