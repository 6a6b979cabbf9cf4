// The instructions of compute capability 9.0 as functions: `wgmma`, and the bulk copies that feed it.
//
// `wgmma` needs the target sm_90a, which OpenCL cannot ask for. Those instructions are therefore
// comments at first, and the host uncomments them in the PTX and builds that again.
//
// Parameters
//   WARPGROUPS  groups of four warps in a work-group
//   STEPS       instructions, of 32 bytes each, in a span

#define SM_90A "//sm_90a "

#define SUM_NAMES \
    "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, " \
    "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, " \
    "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, " \
    "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63, " \
    "%64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79, " \
    "%80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95, " \
    "%96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111, " \
    "%112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127"
#define SUMS_1(sums, at) "+" SUM_REGISTER(sums[at])
#define SUMS_4(sums, at) SUMS_1(sums, at), SUMS_1(sums, at + 1), SUMS_1(sums, at + 2), SUMS_1(sums, at + 3)
#define SUMS_16(sums, at) SUMS_4(sums, at), SUMS_4(sums, at + 4), SUMS_4(sums, at + 8), SUMS_4(sums, at + 12)
#define SUMS_64(sums, at) SUMS_16(sums, at), SUMS_16(sums, at + 16), SUMS_16(sums, at + 32), SUMS_16(sums, at + 48)
#define OPERANDS(sums) SUMS_64(sums, 0), SUMS_64(sums, 64)

#ifdef COUNTS_BITS
#define MULTIPLY "wgmma.mma_async.sync.aligned.m64n256k256.s32.b1.b1.and.popc {" SUM_NAMES "}, %128, %129, adds; }\n"
#elif INTEGER_SUMS
#define MULTIPLY "wgmma.mma_async.sync.aligned.m64n256k32.s32.s8.s8 {" SUM_NAMES "}, %128, %129, adds; }\n"
#else
#define MULTIPLY "wgmma.mma_async.sync.aligned.m64n256k16.f32.f16.f16 {" SUM_NAMES "}, %128, %129, adds, 1, 1, 0, 0; }\n"
#endif
#define MULTIPLY_AND_PERHAPS_ADD "{ .reg .pred adds; setp.ne.u32 adds, %130, 0; " MULTIPLY

// Describes unswizzled 8 x 8 matrices: the next along the coordinates is `rows` units on, and the
// next along the rows is 8 units on.
INLINE ulong matrix_descriptor(local const uint4 *first, uint rows) {
    return upsample(8u, (shared_address(first) & 0x3ffff) >> 4 | rows << 16);
}

INLINE void bulk_copy(local void *to, global const void *from, uint bytes, local ulong *filled) {
    __asm__ volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(
                         shared_address(to)), "l"(from), "r"(bytes), "r"(shared_address(filled))
                     : "memory");
}

// Starts the products of a warpgroup's 64 queries with 256 points, so many steps deep. They are added to the sums,
// or else replace them. The queries have `query_rows` rows in a unit.
INLINE void start_products(SUM *sums, local const uint4 *queries, uint query_rows, local const uint4 *points, uint adds) {
    const ulong own = matrix_descriptor(queries, query_rows), others = matrix_descriptor(points, 256);
    __asm__ volatile(SM_90A "wgmma.fence.sync.aligned;\n" : OPERANDS(sums)::"memory");
#pragma unroll
    for (uint step = 0; step < STEPS; step++) {
        __asm__ volatile(SM_90A MULTIPLY_AND_PERHAPS_ADD
                         : OPERANDS(sums)
                         : "l"(own + step * 2 * query_rows), "l"(others + step * 2 * 256), "r"(adds | (step > 0)));
    }
    __asm__ volatile(SM_90A "wgmma.commit_group.sync.aligned;\n" ::: "memory");
}

INLINE void await_earlier_products(void) { __asm__ volatile(SM_90A "wgmma.wait_group.sync.aligned 1;\n" ::: "memory"); }
INLINE void await_products(SUM *sums) { __asm__ volatile(SM_90A "wgmma.wait_group.sync.aligned 0;\n" : OPERANDS(sums)::"memory"); }

// Lets copies and products see what plain stores have written to local memory.
INLINE void publish_stores(void) { __asm__ volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

// `filled` tells when a stage of a ring has arrived.
INLINE void start_stage(local ulong *filled) {
    __asm__ volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(shared_address(filled)) : "memory");
}

INLINE void expect_bytes(local ulong *filled, uint bytes) {
    __asm__ volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(filled)), "r"(bytes)
                     : "memory");
}

// `turn` counts the times that the ring has gone round.
INLINE void await_stage(local ulong *filled, uint turn) {
    uint arrived;
    do {
        __asm__ volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
                         : "=r"(arrived)
                         : "r"(shared_address(filled)), "r"(turn % 2)
                         : "memory");
    } while (!arrived);
}

// One lane of each warp calls it as the warp leaves a stage. The count then starts again.
INLINE bool is_last_to_leave(local uint *departures) {
    uint earlier;
    __asm__ volatile("atom.shared.inc.u32 %0, [%1], %2;"
                     : "=r"(earlier)
                     : "r"(shared_address(departures)), "r"(WARPGROUPS * 4 - 1)
                     : "memory");
    return earlier == WARPGROUPS * 4 - 1;
}

// Broadcasting tells the compiler that the warp agrees, so descriptors stay in uniform registers.
INLINE uint own_warpgroup(void) {
    uint warpgroup;
    __asm__ volatile("shfl.sync.idx.b32 %0, %1, 0, 31, 0xffffffff;" : "=r"(warpgroup) : "r"((uint)get_local_id(0) / 128));
    return warpgroup;
}
