// A model of XMX, after cl_intel_subgroup_matrix_multiply_accumulate. Lane l holds column l of the
// second operand and of the sums. Element m of `a` is slice l of row m: a word in sub-groups of 8,
// and half of one in sub-groups of 16.

INLINE uint word_of_row(uint slice, uint word) {
#if SUB_GROUP == 8
    return from_lane(slice, word);
#else
    return from_lane(slice, 2 * word) & 0xffff | from_lane(slice, 2 * word + 1) << 16;
#endif
}

MODEL SUM8 products_of(int8 a, int8 b) {
    SUM8 sums = 0;
#pragma unroll 1
    for (uint row = 0; row < 8; row++, a = a.s12345670) {
        SUM sum = 0;
#pragma unroll 1
        for (uint word = 0; word < 8; word++, b = b.s12345670) sum += word_product(word_of_row(a.s0, word), b.s0);
        sums = (SUM8)(sums.s1234, sums.s567, sum);
    }
    return sums;
}

#define intel_sub_group_i8_i8_matrix_mad_k32(a, b, c) ((c) + products_of(convert_int8(a), b))
#define intel_sub_group_f16_f16_matrix_mad_k16(a, b, c) ((c) + products_of(convert_int8(a), b))
