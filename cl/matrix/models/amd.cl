// Models of AMD's WMMA and MFMA, after its matrix instruction calculator. All are 16 x 16. Lane
// 16g + r holds part g of row r of the first operand and of column r of the second, and sums of
// column r. The halves stay in their words.

#undef as_half4
#undef as_half8
#undef as_half16
#define as_half4(words) (words)
#define as_half8(words) (words)
#define as_half16(words) (words)

#define OWN_PART (get_sub_group_local_id() / 16)

// Eight sums of this lane's column, of the rows from `row` on, `stride` apart. Each lane of so many
// parts, from the `first` on, gives four words of both operands.
MODEL SUM8 sums_of_parts(int4 a, int4 b, uint row, uint stride, uint first, uint parts) {
    SUM8 sums = 0;
#pragma unroll 1
    for (uint e = 0; e < 8; e++) {
        SUM sum = 0;
#pragma unroll 1
        for (uint part = 0; part < parts; part++) {
            const uint lanes = (first + part) * 16;
            sum += unit_product(unit_from_lane(as_uint4(a), lanes + (row + e * stride) % 16),
                                unit_from_lane(as_uint4(b), lanes + get_sub_group_local_id() % 16));
        }
        sums = (SUM8)(sums.s1234, sums.s567, sum);
    }
    return sums;
}

// RDNA3: each half of the wave holds the operands whole, and sum e is of row 2e + g.
INLINE SUM8 rdna3(int4 a, int4 b) { return sums_of_parts(a, b, OWN_PART, 2, OWN_PART, 1); }

// RDNA4: there are two parts, and sum e is of row 8g + e.
INLINE SUM8 rdna4(int4 a, int4 b) { return sums_of_parts(a, b, 8 * OWN_PART, 1, 0, 2); }

// CDNA: there are four parts, and sum e is of row 4g + e.
INLINE SUM4 cdna(int2 a, int2 b) { return sums_of_parts((int4)(a, 0, 0), (int4)(b, 0, 0), 4 * OWN_PART, 1, 0, 4).lo; }

// Only signed bytes and sums that wrap are modelled. Other flags give no products.
#define IF_SIGNED(a_signed, b_signed, clamps, products) ((a_signed) && (b_signed) && !(clamps) ? (products) : 0)

#define __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(a, b, c) ((c) + rdna3((a).lo, (b).lo) + rdna3((a).hi, (b).hi))
#define __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32(a_signed, a, b_signed, b, c, clamps) \
    ((c) + IF_SIGNED(a_signed, b_signed, clamps, rdna3(a, b)))
#define __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(a, b, c) ((c) + rdna4(a, b))
#define __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32_gfx12(a_signed, a, b_signed, b, c, clamps) \
    ((c) + IF_SIGNED(a_signed, b_signed, clamps, rdna4((int4)(a, 0, 0), (int4)(b, 0, 0))))
#define __builtin_amdgcn_mfma_f32_16x16x16f16(a, b, c, ...) ((c) + cdna(a, b))
#define __builtin_amdgcn_mfma_i32_16x16x16i8(a, b, c, ...) ((c) + cdna((int2)(a, 0), (int2)(b, 0)))
#define __builtin_amdgcn_mfma_i32_16x16x32_i8(a, b, c, ...) ((c) + cdna(as_int2(a), as_int2(b)))
