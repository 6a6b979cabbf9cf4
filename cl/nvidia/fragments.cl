// What the tensor-core strategies share: how their sums are laid out, and how they become hits.
//
// A unit is eight f16, so eight rows of a unit are 128 contiguous bytes: the 8 x 8 matrix that both
// `ldmatrix` and `wgmma` read. For each 16 queries by 8 points, a thread holds four sums:
//
//                           points 2 * (lane % 4), +1
//     query lane / 4        sums[0]  sums[1]
//     query lane / 4 + 8    sums[2]  sums[3]

INLINE uint shared_address(local const void *pointer) { return (uint)(size_t)pointer; }

INLINE void converge_warp(void) { __asm__ volatile("bar.warp.sync 0xffffffff;" ::: "memory"); }

// Of the sums of one query, the `nth` is at this index, and belongs to the point at this offset.
#define SUM_INDEX(nth) ((nth) / 2 * 4 + (nth) % 2)
#define POINT_OFFSET(nth) ((nth) / 2 * 8 + (nth) % 2)

// Takes the SUMS_PER_QUERY sums that a thread holds for one query, and returns the new bar. Nearly
// all sums miss, so they are dismissed all at once, or else eight at a time.
INLINE float sift(const float *sums, float bar, uint sampling, uint first_position, global uint *found,
                  uint segment, uint segment_room, local uint *tally) {
    float bests[SUMS_PER_QUERY / 8];
    float best = -INFINITY;
#pragma unroll
    for (uint eight = 0; eight < SUMS_PER_QUERY / 8; eight++) {
        const float *own = sums + eight * 16;
        bests[eight] = fmax(fmax(fmax(own[0], own[1]), fmax(own[4], own[5])),
                            fmax(fmax(own[8], own[9]), fmax(own[12], own[13])));
        best = fmax(best, bests[eight]);
    }
    if (best < bar) return bar;
    if (sampling) return best;

#pragma unroll
    for (uint eight = 0; eight < SUMS_PER_QUERY / 8; eight++) {
        if (bests[eight] < bar) continue;
        const float *own = sums + eight * 16;
        uint reaching = 0;
#pragma unroll
        for (uint nth = 0; nth < 8; nth++) reaching |= own[SUM_INDEX(nth)] >= bar ? 1u << nth : 0;
        // A loop with selects keeps this rare path small enough for the instruction cache.
#pragma unroll 1
        do {
            const uint nth = 31 - clz(reaching);
            reaching ^= 1u << nth;
            float score = own[0];
#pragma unroll
            for (uint other = 1; other < 8; other++) score = nth == other ? own[SUM_INDEX(other)] : score;
            write_hit(found, segment, segment_room, atomic_inc(tally), score,
                      first_position + eight * 32 + POINT_OFFSET(nth));
        } while (reaching);
    }
    return bar;
}
