// `mma.sync` of compute capability 7.5, which takes one unit at a time, and in int8 only eight
// queries. fragments.cl has the layout.

INLINE SUM4 add_unit(uint2 queries, uint point, SUM4 sums) {
#if INTEGER_SUMS
    return (int4)(mma_m8n8k16(queries.x, point, sums.lo), mma_m8n8k16(queries.y, point, sums.hi));
#else
    return mma_m16n8k8(queries, point, sums);
#endif
}

INLINE Sums multiply_add(Queries queries, Points points, Sums sums) {
    sums = (Sums)(add_unit(queries.lo, points.x, sums.lo), add_unit(queries.lo, points.z, sums.hi));
    return (Sums)(add_unit(queries.hi, points.y, sums.lo), add_unit(queries.hi, points.w, sums.hi));
}
