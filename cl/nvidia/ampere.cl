// `mma.sync` from compute capability 8.0 on, which takes both units of a step at once.
// fragments.cl has the layout.

INLINE Sums multiply_add(Queries queries, Points points, Sums sums) {
    return (Sums)(mma_m16n8(queries, points.lo, sums.lo), mma_m16n8(queries, points.hi, sums.hi));
}
