// The smallest sums that one work-item has met, in order and in registers.
//
// A key is a sum whose lowest bits have given way to the number of a slot, where its row is kept.
// That rounds the sum down, and makes an insertion a minimum and a maximum for each key.
//
//     keys = worst ... best 0 ... 0
//
// Parameters
//   CAPACITY    the most keys; a multiple of 4, and at most SLOT_MASK
//   LEAST_KEYS  so many are gone through without asking whether they are in use
//   ITEMS       the most work-items in a group

#define SLOT_MASK 127u
#define FOURS (CAPACITY / 4)

// A GPU's work-items each keep to a bank of local memory, and a processor's to a few cache lines.
#if SOLO
#define ITEM_STEP CAPACITY
#define SLOT_STEP 1
#define UNROLLED_FOURS 1
#else
#define ITEM_STEP 1
#define SLOT_STEP ITEMS
#define UNROLLED_FOURS FOURS
#endif

typedef struct {
    uint keys[CAPACITY + 1];
    local uint *rows;
    uint count;
} Best;

INLINE float sum_in(uint key) { return as_float(key & ~SLOT_MASK); }

// Slots count from 1, so that no key is 0.
INLINE local uint *row_in(const Best *best, uint key) { return best->rows + ((key & SLOT_MASK) - 1) * SLOT_STEP; }

// Only a smaller sum gets in.
INLINE float limit_of(const Best *best) { return sum_in(best->keys[0]); }

// Until they are replaced, the keys hold `limit`, rounded up, and NO_ROW.
INLINE void start_best(Best *best, local uint *group_rows, uint count, float limit) {
    best->rows = group_rows + get_local_id(0) * ITEM_STEP;
    best->count = count;
    const uint rounded = (as_uint(limit) + SLOT_MASK) & ~SLOT_MASK;
#pragma unroll UNROLLED_FOURS
    for (uint four = 0; four < FOURS; four++) {
        // An insertion reads one key past the last four that are in use.
        if (SOLO && 4 * four >= count + 4) break;
#pragma unroll
        for (uint at = 4 * four; at < 4 * four + 4; at++) best->keys[at] = at < count ? rounded | (count - at) : 0;
    }
    best->keys[CAPACITY] = 0;
    for (uint slot = 1; slot <= count; slot++) *row_in(best, slot) = NO_ROW;
}

INLINE void replace_worst(Best *best, float sum, uint row) {
    const uint key = (as_uint(sum) & ~SLOT_MASK) | (best->keys[0] & SLOT_MASK);
    *row_in(best, key) = row;
#pragma unroll UNROLLED_FOURS
    for (uint four = 0; four < FOURS; four++) {
        if (4 * four >= LEAST_KEYS && 4 * four >= best->count) break;
#if SOLO
        const uint4 own = vload4(four, best->keys), next = (uint4)(own.yzw, best->keys[4 * four + 4]);
        vstore4(max(next, min(own, (uint4)key)), four, best->keys);
#else
        // As vectors, the keys overflow the registers of Intel's GPUs.
#pragma unroll
        for (uint at = 4 * four; at < 4 * four + 4; at++) {
            best->keys[at] = max(best->keys[at + 1], min(best->keys[at], key));
        }
#endif
    }
}

// The best key that is worse than this one, or the best of all after 0. Registers cannot be indexed,
// so it looks at every key, and the differences from those that are worse wrap around. With AVX-512,
// Intel's CPU compiler 2026.2 miscompiles the mirror image of this, which adds ~key to each.
INLINE uint key_after(const Best *best, uint key) {
    uint behind = 0;
#pragma unroll UNROLLED_FOURS
    for (uint four = 0; four < FOURS; four++) {
        if (4 * four >= LEAST_KEYS && 4 * four >= best->count) break;
#pragma unroll
        for (uint at = 4 * four; at < 4 * four + 4; at++) behind = max(behind, key - best->keys[at]);
    }
    return key - behind;
}
