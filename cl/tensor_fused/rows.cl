// What the kernels of the `tensor-fused` strategy share: how the caller's rows become f16, and what a score of
// those proves. docs/bounds.md derives the bound.
//
//     fit -> [pack] -> scan -> [merge] -> finish
//
// The scan leaves each query a list for each slice of the points. A list has `kept` entries of a score and a row,
// best first, and then a score that no other point of the slice exceeds.
//
// Parameters
//   ROUNDS        1 if either side has more digits than f16
//   ARE_BYTES     1 if both sides are bytes
//   PTX_HALVES    1 where NVIDIA's own conversions are at hand, from compute capability 8.0 on
//   PIECE         the greatest of 1, 2, 4 and 8 that divides the columns. Rows are aligned for loads of so many

// A framed value is value * scale - shift. The shifts of the columns follow this, padded with zeros.
typedef struct {
    Totals totals;
    // A wild row is one that f16 cannot hold once it is framed, or that the metric may refuse.
    uint has_wild_point, has_wild_query;
    float point_scale, query_scale;
    float error, usual_square;  // the bound's factor, and the square of a usual framed point
    uint unused[6];
} Frame;

INLINE global const float8 *shifts_of(global const Frame *frame) { return (global const float8 *)(frame + 1); }

// The score of a pair that is ruled out. It is finite, so that its last bits can be overwritten.
#define NO_SCORE (-0x1p100f)
INLINE bool is_score(float score) { return score > -0x1p99f; }

// A unit is eight columns. Past the end of a row, a load repeats the last piece.
#define WHOLE_UNITS (PIECE == 8)
#define DEFINE_UNIT(type, Unit, Two, Four)                                                             \
    typedef Unit Unit_##type;                                                                          \
    INLINE Unit load_unit_##type(global const type *row, uint unit, uint columns) {                    \
        typedef PASTE(PIECE_, PIECE)(One_##type, Two, Four, Unit) Piece;                               \
        union {                                                                                        \
            Unit all;                                                                                  \
            Piece each[8 / PIECE];                                                                     \
        } loaded;                                                                                      \
        _Pragma("unroll") for (uint nth = 0; nth < 8 / PIECE; nth++) {                                 \
            loaded.each[nth] = ((global const Piece *)row)[min(unit * (8 / PIECE) + nth, columns / PIECE - 1)]; \
        }                                                                                              \
        return loaded.all;                                                                             \
    }
#define PIECE_1(One, Two, Four, Unit) One
#define PIECE_2(One, Two, Four, Unit) Two
#define PIECE_4(One, Two, Four, Unit) Four
#define PIECE_8(One, Two, Four, Unit) Unit
DEFINE_UNIT(double, double8, double2, double4)
DEFINE_UNIT(float, float8, float2, float4)
DEFINE_UNIT(half, uint4, uint, uint2)
DEFINE_UNIT(bfloat, uint4, uint, uint2)
DEFINE_UNIT(uchar, uint2, ushort, uint)
DEFINE_UNIT(char, uint2, ushort, uint)
typedef PASTE(Unit_, POINT) PointUnit;
typedef PASTE(Unit_, QUERY) QueryUnit;

// NVIDIA's compiler makes slow code of the library's conversions.
#if PTX_HALVES
INLINE float2 floats_of(uint halves) {
    float x, y;
    __asm__("{ .reg .b16 x, y; mov.b32 {x, y}, %2; cvt.f32.f16 %0, x; cvt.f32.f16 %1, y; }" : "=f"(x), "=f"(y) : "r"(halves));
    return (float2)(x, y);
}

INLINE uint halves_of(float2 values) {
    uint halves;
    __asm__("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(halves) : "f"(values.x), "f"(values.y));
    return halves;
}
#else
INLINE float2 floats_of(uint halves) { return vload_half2(0, (const half *)&halves); }

INLINE uint halves_of(float2 values) {
    uint halves;
    vstore_half2_rte(values, 0, (half *)&halves);
    return halves;
}
#endif

// A unit's values, exactly.
INLINE double8 values_of_double(double8 unit) { return unit; }
INLINE float8 values_of_float(float8 unit) { return unit; }
INLINE float8 values_of_half(uint4 unit) { return (float8)(floats_of(unit.x), floats_of(unit.y), floats_of(unit.z), floats_of(unit.w)); }
INLINE float8 values_of_bfloat(uint4 unit) { return (float8)(floats_of_bfloats(unit.lo), floats_of_bfloats(unit.hi)); }
INLINE float8 values_of_uchar(uint2 unit) { return convert_float8(as_uchar8(unit)); }
INLINE float8 values_of_char(uint2 unit) { return convert_float8(as_char8(unit)); }

// How one unit of any row is framed. Columns past the end become zeros.
typedef struct {
    float8 scales, shifts;
} Framing;

INLINE Framing framing_of(global const Frame *frame, float scale, uint unit, uint columns) {
    Framing framing;
#if WHOLE_UNITS
    framing.scales = unit * 8 < columns ? scale : 0.0f;
#else
    framing.scales = select((float8)0.0f, (float8)scale, (uint8)(0, 1, 2, 3, 4, 5, 6, 7) + unit * 8 < columns);
#endif
    framing.shifts = SUMS_PRODUCTS ? (float8)0.0f : shifts_of(frame)[unit];
    return framing;
}

INLINE float8 framed_floats(float8 values, Framing framing) { return fma(values, framing.scales, -framing.shifts); }
INLINE float8 framed_doubles(double8 values, Framing framing) {
    return convert_float8(fma(values, convert_double8(framing.scales), -convert_double8(framing.shifts)));
}
#define FRAMED(type, unit, framing) PASTE(FRAMED_, type)(PASTE(values_of_, type)(unit), framing)
#define FRAMED_double framed_doubles
#define FRAMED_float framed_floats
#define FRAMED_half framed_floats
#define FRAMED_bfloat framed_floats
#define FRAMED_uchar framed_floats
#define FRAMED_char framed_floats

// Rounds framed values to f16, and adds their squares to the row's.
INLINE uint4 to_halves(float8 framed, float *square) {
    const float2 first = fma(framed.s01, framed.s01, (float2)(*square, 0.0f)), second = fma(framed.s23, framed.s23, first);
    const float2 all = fma(framed.s67, framed.s67, fma(framed.s45, framed.s45, second));
    *square = all.x + all.y;
    return (uint4)(halves_of(framed.s01), halves_of(framed.s23), halves_of(framed.s45), halves_of(framed.s67));
}

// No value of a tame row overflows f16. A NaN or an infinity makes its row wild.
INLINE bool is_tame(float square) {
#ifdef SCALING_UNIT_LENGTH
    return square < 0x1.fp31f && square > 0x1p-40f;
#else
    return square < 0x1.fp31f;
#endif
}

// The most that f16's lack of small values changes a row by.
INLINE float lost_length(uint columns) { return 0x1p-14f * 1.25f * sqrt((float)columns); }
// What that adds to the error of a score, with the rounding of any lift.
INLINE float error_floor(uint columns) { return 0x1p-7f * columns + 0.25f; }

// Every Euclidean score is raised by this, so that the best are positive.
INLINE float lift_of(global const Frame *frame) { return 0.5f * fmin(frame->usual_square, 0x1p21f); }

// A point's term turns its products into scores.
#ifdef SCALING_UNIT_LENGTH
typedef float2 Term;
#define NO_TERM (float2)(0.0f, NO_SCORE)
INLINE float score_of(float product, Term term) { return fma(product, term.x, term.y); }
#else
typedef float Term;
#define NO_TERM NO_SCORE
INLINE float score_of(float product, Term term) { return product + term; }
#endif

// It also notes a wild point, whether the mask allows that or not.
INLINE Term term_of(global const Search *search, global Frame *frame, uint row, float square, uint columns) {
    if (!is_tame(square)) atomic_or(&frame->has_wild_point, 1);
    if (!passes_mask(search, row)) return NO_TERM;
#if defined(SCALING_UNIT_LENGTH)
    return (float2)(1.0f, 0x1p16f * lost_length(columns)) * rsqrt(square);
#elif defined(SCALING_SHORT_QUERIES)
    return 0.5f * frame->error * square;
#else
    return fma(0.5f * frame->error - 0.5f, square, lift_of(frame));
#endif
}

// No pair with this score or a lower one is nearer than this, in the units of `length_scale`.
INLINE float length_of_score(float score, float query_square, global const Frame *frame, uint columns) {
    const float error = frame->error;
#if defined(SCALING_UNIT_LENGTH)
    return sqrt(2.0f * fmax(1.0f - error - (score + lost_length(columns)) * rsqrt(query_square), 0.0f)) * ROUND_DOWN;
#elif defined(SCALING_SHORT_QUERIES)
    return -score - 0.5f * error * query_square - error_floor(columns);
#else
    return sqrt(fmax((1.0f - error) * query_square - 2.0f * (score - lift_of(frame) + error_floor(columns)), 0.0f)) * ROUND_DOWN;
#endif
}

INLINE double length_scale(global const Frame *frame) {
#if defined(SCALING_UNIT_LENGTH)
    return 1.0;
#elif defined(SCALING_SHORT_QUERIES)
    return (double)frame->point_scale * frame->query_scale;
#else
    return frame->point_scale;
#endif
}

// A guess at how far a near pair's score may lie above the truth. No proof rests on it.
INLINE float likely_excess(global const Frame *frame, float query_square, uint columns) {
    // Half of the error is in every score. Only in few columns can rounding come near the other half.
    const float error = frame->error * fmin(0.6f + 3.0f * rsqrt((float)columns), 1.3f);
#ifdef SCALING_UNIT_LENGTH
    return 2.0f * error * sqrt(query_square) + 0x1p17f * lost_length(columns) * rsqrt(frame->usual_square);
#else
    return error * (query_square + fmax(frame->usual_square, query_square)) + 2.0f * error_floor(columns);
#endif
}
