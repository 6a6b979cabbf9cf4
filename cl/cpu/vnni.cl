// The arithmetic of the `vnni` strategy, for blocked.cl: exact sums of int8 products, four to a
// lane, through AVX-512 VNNI.

#define SCORE int
#define SCORES int16
#define LOWEST_SCORE INT_MIN

INLINE int score_from_cutoff(float cutoff) { return integer_cutoff(cutoff); }

INLINE int16 multiply_add(int16 sums, int16 query, int16 points) {
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(query), "v"(points));
    return sums;
}

// Bit i says whether lane i reaches the cutoff.
INLINE uint lanes_reaching(int16 scores, int cutoff) {
    uint lanes;
    __asm__("vpcmpnltd %2, %1, %%k1\n kmovw %%k1, %0" : "=r"(lanes) : "v"(scores), "v"((int16)cutoff) : "k1");
    return lanes;
}
