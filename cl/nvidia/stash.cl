// How Hopper's kernel records its hits where rows are short, and the products too few to hide the work of
// hits.cl. A thread only copies the sums around a hit to its warp's *stash*. Once that is full, each lane takes
// one entry, so one pass records the hits of many tiles.
//
// A thread's sums are eight groups of sixteen, each for its two queries and eight points. An entry is one group.

typedef struct {
    SUM4 sums[4][32];
    uint2 origins[32];  // the group's first position, and the lane that held it
    uint counts[16];    // of each query's hits
    uint labels[16];    // of each query, if LABELS_AT_HITS
} Stash;

typedef struct {
    local Stash *stash;
    uint entries, first_pocket;
    Pockets pockets;
    global const uint *point_labels;
} Recorder;

// Other labels rule out few pairs, so only the hits are compared.
#ifdef OTHER_LABELS
#define LABELS_AT_HITS
#endif

INLINE Recorder new_recorder(local Stash *stash, uint own_query, Pockets pockets, global const uint *point_labels,
                             global const uint *query_labels, uint query_end) {
    const uint lane = get_local_id(0) % 32;
    if (lane < 16) stash->counts[lane] = 0;
#ifdef LABELS_AT_HITS
    if (lane < 16) stash->labels[lane] = query_labels[min(own_query - lane / 4 + lane, query_end - 1)];
#endif
    return (Recorder){stash, 0, pocket_of(own_query - lane / 4), pockets, point_labels};
}

INLINE void empty_stash(Recorder *recorder, SUM bars[2]) {
    local Stash *stash = recorder->stash;
    const uint lane = get_local_id(0) % 32;
    converge_warp();
    const uint2 origin = stash->origins[lane];
    const SUM upper = from_lane(bars[0], origin.y), lower = from_lane(bars[1], origin.y);
    uint reaching = 0;
#pragma unroll 1
    for (uint four = 0; four < 4; four++) {
        const SUM4 sums = stash->sums[four][lane];
        reaching |= ((sums.x >= upper ? 1 : 0) | (sums.y >= upper ? 2 : 0) | (sums.z >= lower ? 4 : 0) | (sums.w >= lower ? 8 : 0)) << 4 * four;
    }
    reaching = lane < recorder->entries ? reaching : 0;
#pragma unroll 1
    while (in_any_lane(reaching)) {
        const uint nth = 31 - clz(reaching | 1), query = origin.y / 4 + (nth & 2) * 4;
        const uint position = origin.x + nth / 4 * 8 + nth % 2;
#ifdef LABELS_AT_HITS
        if (reaching && LABELS_ALLOW(recorder->point_labels[position], stash->labels[query])) {
#else
        if (reaching) {
#endif
            const uint pocket = recorder->first_pocket + query * (uint)get_num_groups(1), slot = atomic_inc(stash->counts + query);
            const bool has_room = write_hit(recorder->pockets, pocket, slot, ((local SUM *)&stash->sums[nth / 4][lane])[nth % 4], position);
            if (VISITS && !has_room) atomic_max(stash->counts + query, recorder->pockets.room + 1);
        }
        reaching &= ~(1u << nth);
        converge_warp();
    }
    recorder->entries = 0;
#pragma unroll
    for (uint held = 0; held < 2; held++) {
        if (stash->counts[held * 8 + lane / 4] > recorder->pockets.room) bars[held] = as_bar(INFINITY);
    }
    converge_warp();
}

// As one statement these stay four conditional stores, where the assembler would branch around them.
#define FOUR_SUMS(at) SUM_REGISTER(sums[at]), SUM_REGISTER(sums[at + 1]), SUM_REGISTER(sums[at + 2]), SUM_REGISTER(sums[at + 3])
INLINE void stash_if(uint is_wanted, local SUM4 *entry, const SUM *sums) {
    __asm__ volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0;"
                     "@p st.shared.v4.b32 [%1], {%2, %3, %4, %5}; @p st.shared.v4.b32 [%1+512], {%6, %7, %8, %9};"
                     "@p st.shared.v4.b32 [%1+1024], {%10, %11, %12, %13}; @p st.shared.v4.b32 [%1+1536], {%14, %15, %16, %17}; }"
                     ::"r"(is_wanted), "r"(shared_address(entry)), FOUR_SUMS(0), FOUR_SUMS(4), FOUR_SUMS(8), FOUR_SUMS(12)
                     : "memory");
}

// Takes a tile's sums. The whole warp calls it.
INLINE void record_tile(Recorder *recorder, const SUM *sums, SUM bars[2], uint first_position) {
    const uint lane = get_local_id(0) % 32;
    const SUM upper = bars[0], lower = bars[1];
    uint groups = 0;
#pragma unroll
    for (uint group = 0; group < 8; group++) {
        const bool has_hit = (best_of_eight(sums, group) >= upper) | (best_of_eight(sums + 2, group) >= lower);
        groups |= has_hit ? 1u << group : 0;
    }
#pragma unroll 1
    for (uint voters = lanes_with(groups); voters; voters = lanes_with(groups)) {
        if (recorder->entries + popcount(voters) > 32) empty_stash(recorder, bars);
        const uint entry = recorder->entries + popcount(voters & ((1u << lane) - 1)), first = groups & -groups;
#pragma unroll
        for (uint group = 0; group < 8; group++) stash_if(first & 1u << group, recorder->stash->sums[0] + entry, sums + group * 16);
        if (first) recorder->stash->origins[entry] = (uint2)(first_position + POINT_OFFSET(8) * (31 - clz(first)), lane);
        recorder->entries += popcount(voters);
        groups ^= first;
    }
}

// Gives the number of hits of both the thread's queries.
INLINE uint2 end_recording(Recorder *recorder, SUM bars[2]) {
    empty_stash(recorder, bars);
    local const uint *counts = recorder->stash->counts + get_local_id(0) % 32 / 4;
    return (uint2)(counts[0], counts[8]);
}
