// What every kernel file shares. docs/bounds.md defines the terms.
//
// Parameters
//   SOLO  1 where the kernels that give each query a work-group run with one work-item in it
//   FP64  1 where the device has fp64. If not, the host has framed the rows, and they are f32

#define INLINE static inline __attribute__((always_inline))
#define PASTE_TOKENS(a, b) a##b
#define PASTE(a, b) PASTE_TOKENS(a, b)
#define GROUP_BARRIER() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)

// What a batch has come to: its candidates, those re-scored, and its queries without an answer.
typedef struct {
    uint listed, rescored, unsettled;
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

// Stands in for a row where a query has fewer than k matches.
#define NO_ROW 0xffffffffu

// Points are packed in a scattered order, so that every run of positions is a fair sample of them.
INLINE uint scattered_row(uint position, uint stride, uint rows) {
    return (uint)((ulong)position * stride % rows);
}

// A batch holds consecutive queries, or consecutive entries of a list of queries.
#define BATCH_PARAMETERS global const uint *batch_list, uint batch_is_listed, uint batch_start
#define BATCH_ROW(slot) (batch_is_listed ? batch_list[batch_start + (slot)] : batch_start + (slot))

// A scan takes the slots of a batch in blocks, each (first slot, slots, first tile, tiles). With
// several clouds the host lists the blocks, so that each has the queries of one cloud.
#define BLOCK_PARAMETERS global const uint4 *blocks, uint blocks_are_listed, uint block_size, uint query_count
#define BLOCK_NUMBER(number)                                                                         \
    (blocks_are_listed ? blocks[number]                                                              \
                       : (uint4)((number) * block_size, min(block_size, query_count - (number) * block_size), 0, UINT_MAX))
