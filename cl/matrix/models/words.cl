// What the software models of the matrix instructions share. They let tests run each vendor's
// layout on a processor. Each is written from its vendor's description of the instruction, and uses
// none of the layout's own names, so that a wrong lane in one shows.

#define MODELLED

// Loops and calls keep a model quick to compile.
#define MODEL static __attribute__((noinline))

#define from_lane intel_sub_group_shuffle
#define unit_from_lane(unit, lane) \
    (uint4)(from_lane((unit).x, lane), from_lane((unit).y, lane), from_lane((unit).z, lane), from_lane((unit).w, lane))

// It flushes denormals, as some cards do.
INLINE float widen(uint bits) {
    return bits & 0x7c00 ? as_float((bits & 0x8000) << 16 | ((bits & 0x7fff) << 13) + (112 << 23)) : 0.0f;
}

// The product of two words, of 32 bits, four signed bytes or two halves each.
INLINE SUM word_product(uint a, uint b) {
#ifdef COUNTS_BITS
    return popcount(a & b);
#elif INTEGER_SUMS
    const int4 products = convert_int4(as_char4(a)) * convert_int4(as_char4(b));
    return products.x + products.y + products.z + products.w;
#else
    return widen(a) * widen(b) + widen(a >> 16) * widen(b >> 16);
#endif
}

INLINE SUM unit_product(uint4 a, uint4 b) {
    return word_product(a.x, b.x) + word_product(a.y, b.y) + word_product(a.z, b.z) + word_product(a.w, b.w);
}

// A copy lands at once, which is when it could do harm to those still reading.
INLINE void start_copy(local uint4 *to, global const uint4 *from) { *to = *from; }
INLINE void close_copy_group(void) {}
#define AWAIT_COPY_GROUPS(but_the_last)
