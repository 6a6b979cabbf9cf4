// NVIDIA's instructions as functions, from compute capability 7.5 on. A card that lacks one never
// calls it. `matrix/models/nvidia.cl` stands in for this file in tests.

#if INTEGER_SUMS
#define SUM_REGISTER "r"
#else
#define SUM_REGISTER "f"
#endif

INLINE uint shared_address(local const void *pointer) { return (uint)(size_t)pointer; }

INLINE void converge_warp(void) { __asm__ volatile("bar.warp.sync 0xffffffff;" ::: "memory"); }

INLINE bool in_any_lane(uint holds) {
    uint vote;
    __asm__ volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.any.pred p, p, 0xffffffff; selp.u32 %0, 1, 0, p; }"
                     : "=r"(vote)
                     : "r"(holds));
    return vote;
}

// A bit for each lane of the warp in which this holds.
INLINE uint lanes_with(uint holds) {
    uint voters;
    __asm__ volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.ballot.b32 %0, p, 0xffffffff; }" : "=r"(voters) : "r"(holds));
    return voters;
}

// Only the last five bits of `lane` count.
INLINE SUM from_lane(SUM value, uint lane) {
    SUM theirs;
    __asm__ volatile("shfl.sync.idx.b32 %0, %1, %2, 31, 0xffffffff;" : "=" SUM_REGISTER(theirs) : SUM_REGISTER(value), "r"(lane));
    return theirs;
}

// The compiler would turn plain selects among the sums into indexing, and keep them all in memory.
INLINE SUM choose(uint wants_second, SUM first, SUM second) {
    SUM chosen;
    __asm__("{ .reg .pred p; setp.ne.u32 p, %1, 0; selp.b32 %0, %3, %2, p; }"
            : "=" SUM_REGISTER(chosen)
            : "r"(wants_second), SUM_REGISTER(first), SUM_REGISTER(second));
    return chosen;
}

// Each eight lanes give the rows of one of four matrices, and each lane gets a word of each.
INLINE uint4 load_matrices(local const uint4 *row) {
    uint x, y, z, w;
    __asm__ volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(x), "=r"(y), "=r"(z), "=r"(w)
                     : "r"(shared_address(row))
                     : "memory");
    return (uint4)(x, y, z, w);
}

INLINE void start_copy(local uint4 *to, global const uint4 *from) {
    __asm__ volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address(to)), "l"(from) : "memory");
}

INLINE void close_copy_group(void) { __asm__ volatile("cp.async.commit_group;" ::: "memory"); }

#define AWAIT_COPY_GROUPS(but_the_last) __asm__ volatile("cp.async.wait_group %0;" ::"n"(but_the_last) : "memory")

#ifdef COUNTS_BITS
#define MMA_32_BYTES "mma.sync.aligned.m16n8k256.row.col.s32.b1.b1.s32.and.popc "
#elif INTEGER_SUMS
#define MMA_32_BYTES "mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 "

INLINE int2 mma_m8n8k16(uint a, uint b, int2 sums) {
    int x, y;
    __asm__ volatile("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0, %1}, {%2}, {%3}, {%4, %5};"
                     : "=r"(x), "=r"(y)
                     : "r"(a), "r"(b), "r"(sums.x), "r"(sums.y));
    return (int2)(x, y);
}
#else
#define MMA_32_BYTES "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "

INLINE float4 mma_m16n8k8(uint2 a, uint b, float4 sums) {
    float x, y, z, w;
    __asm__ volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%7, %8, %9, %10};"
                     : "=f"(x), "=f"(y), "=f"(z), "=f"(w)
                     : "r"(a.x), "r"(a.y), "r"(b), "f"(sums.x), "f"(sums.y), "f"(sums.z), "f"(sums.w));
    return (float4)(x, y, z, w);
}
#endif

// m16n8k256 for bits, m16n8k32 for int8, and m16n8k16 for f16.
INLINE SUM4 mma_m16n8(uint4 a, uint2 b, SUM4 sums) {
    SUM x, y, z, w;
    __asm__ volatile(MMA_32_BYTES "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%10, %11, %12, %13};"
                     : "=" SUM_REGISTER(x), "=" SUM_REGISTER(y), "=" SUM_REGISTER(z), "=" SUM_REGISTER(w)
                     : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y), SUM_REGISTER(sums.x),
                       SUM_REGISTER(sums.y), SUM_REGISTER(sums.z), SUM_REGISTER(sums.w));
    return (SUM4)(x, y, z, w);
}
