// A model of nvidia/ptx.cl, after the PTX manual. In a matrix of 8 rows of 16 bytes, lane 4r + w
// holds word w of row r. Of 8 x 8 sums, lane 4r + w holds columns 2w and 2w + 1 of row r.

INLINE bool in_any_lane(uint holds) { return sub_group_any(holds); }
INLINE void converge_warp(void) {}
INLINE SUM choose(uint wants_second, SUM first, SUM second) { return wants_second ? second : first; }

MODEL uint4 words_of_matrices(uint4 row) {
    const uint lane = get_sub_group_local_id();
    uint4 words = 0;
#pragma unroll 1
    for (uint matrix = 0; matrix < 4; matrix++) {
        const uint4 given = unit_from_lane(row, matrix * 8 + lane / 4);
        words = (uint4)(words.yzw, lane & 2 ? (lane & 1 ? given.w : given.z) : (lane & 1 ? given.y : given.x));
    }
    return words;
}

INLINE uint4 load_matrices(local const uint4 *row) { return words_of_matrices(*row); }

// The second and the fourth register of `a`, and the last two sums, are for rows 8 to 15. The second
// half of each operand's registers is for the second 16 bytes.
MODEL SUM4 mma_m16n8(uint4 a, uint2 b, SUM4 sums) {
    const uint lane = get_sub_group_local_id(), row = lane / 4, column = lane % 4 * 2;
#pragma unroll 1
    for (uint word = 0; word < 4; word++) {
        const uint4 rows = unit_from_lane(a, row * 4 + word);
        const uint2 left = (uint2)(from_lane(b.x, column * 4 + word), from_lane(b.y, column * 4 + word));
        const uint2 right = (uint2)(from_lane(b.x, column * 4 + 4 + word), from_lane(b.y, column * 4 + 4 + word));
#define BOTH_WORDS(own, other) (word_product((own).x, (other).x) + word_product((own).y, (other).y))
        sums += (SUM4)(BOTH_WORDS(rows.xz, left), BOTH_WORDS(rows.xz, right), BOTH_WORDS(rows.yw, left), BOTH_WORDS(rows.yw, right));
    }
    return sums;
}

// Turing's shapes are corners of that one.
INLINE SUM4 mma_m16n8k8(uint2 a, uint b, SUM4 sums) { return mma_m16n8((uint4)(a, 0, 0), (uint2)(b, 0), sums); }
INLINE SUM2 mma_m8n8k16(uint a, uint b, SUM2 sums) { return mma_m16n8k8((uint2)(a, 0), b, (SUM4)(sums, sums)).lo; }
