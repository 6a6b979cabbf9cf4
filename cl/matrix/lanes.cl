// What sift.cl needs, for cards whose lanes meet again by themselves after a branch. Each lane may
// then go its own way, and none has to vote.

INLINE bool in_any_lane(uint holds) { return holds; }

INLINE void converge_warp(void) {}

// A plain select among the sums could be turned into indexing, which keeps them all in memory.
INLINE SUM choose(uint wants_second, SUM first, SUM second) {
    return bitselect(first, second, PASTE(as_, SUM)(wants_second ? ~0u : 0u));
}
