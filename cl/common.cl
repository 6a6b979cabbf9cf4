// What every kernel file shares. docs/bounds.md defines the terms.
//
// Parameters
//   SOLO  1 where the kernels that give each query a work-group run with one work-item in it

#define INLINE static inline __attribute__((always_inline))
#define PASTE_TOKENS(a, b) a##b
#define PASTE(a, b) PASTE_TOKENS(a, b)
#define GROUP_BARRIER() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)

// Stands in for a count when the query has to take a slower route.
#define UNRESOLVED 0xffffffffu

// Factors that outweigh the rounding of the few f32 operations that evaluate a bound.
#define ROUND_UP (1.0f + 0x1p-18f)
#define ROUND_DOWN (1.0f - 0x1p-18f)

// Atomics cost a CPU many cycles even when nothing contends for them.
#if SOLO
#define group_add(counter, amount) ((*(counter) += (amount)) - (amount))
#else
#define group_add(counter, amount) atomic_add(counter, amount)
#endif

// Points are packed in a scattered order, so that every run of positions is a fair sample of them.
INLINE uint scattered_row(uint position, uint stride, uint rows) {
    return (uint)((ulong)position * stride % rows);
}

// A batch holds consecutive queries, or consecutive entries of a list of queries.
#define BATCH_PARAMETERS global const uint *batch_list, uint batch_is_listed, uint batch_start
#define BATCH_ROW(slot) (batch_is_listed ? batch_list[batch_start + (slot)] : batch_start + (slot))
