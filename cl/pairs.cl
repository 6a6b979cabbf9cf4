// Sorts pairs of a key and a row in place, with a whole work-group.
//
// Parameters
//   LOCAL_ROOM  the pairs that local memory holds, or 0 if they lie in global memory

#if LOCAL_ROOM
#define PAIR_SPACE local
#define PAIR_FENCE CLK_LOCAL_MEM_FENCE
#else
#define PAIR_SPACE global
#define PAIR_FENCE (CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#endif

INLINE void meet(void) { MEET(PAIR_FENCE); }

// A bitonic sort whose every exchange puts the better pair first, so that any count will do.
INLINE void sort_pairs(PAIR_SPACE ulong *keys, PAIR_SPACE uint *rows, uint count) {
    for (uint run = 1, gap = 1; run < count;) {
        const uint flipped = gap == run ? 2 * run - 1 : gap;
        for (uint exchange = get_local_id(0);; exchange += get_local_size(0)) {
            const uint low = 2 * exchange - (exchange & (gap - 1)), high = low ^ flipped;
            if (low >= count) break;
            if (high >= count) continue;
            const ulong low_key = keys[low], high_key = keys[high];
            const uint low_row = rows[low], high_row = rows[high];
            const bool swaps = ranks_before(high_key, high_row, low_key, low_row);
            keys[swaps ? high : low] = low_key;
            rows[swaps ? high : low] = low_row;
            keys[swaps ? low : high] = high_key;
            rows[swaps ? low : high] = high_row;
        }
        meet();
        run = gap == 1 ? 2 * run : run;
        gap = gap == 1 ? run : gap / 2;
    }
}
