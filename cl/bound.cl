// The error bound for distances, as derived in docs/bounds.md. All lengths are in packed units.
//
// A strategy gives each pair a score; the larger it is, the nearer the point. `bound` holds that
// strategy's constants, and a row's facts are as pack.cl says.
//
// Parameters
//   SCORE_DOTS     the score is query . point - |point|^2 / 2
//   SCORE_COUNTS   the same between rows of bits, rounded up to a whole number
//   SCORE_SQUARES  it is minus the sum of the squared differences
//   SCORE_SHARES   it is the count of shared bits, times the point's weight. A row's square is then the count of its own
//   SCORE_SUMS     it is minus the sum of the absolute differences, and norms are such sums too
//   SCORE_MAXIMA   it is minus the largest absolute difference, and likewise

// Among bits, each further one of doubt brings in several times the hits, so no error floor covers their scores' rounding.
#ifdef SCORE_COUNTS
#define SCORE_DOTS
#define MOST_ROUNDING 0.5f
#define ROUNDING(point) (0.5f * ((uint)(point).x & 1))
#else
#define MOST_ROUNDING 0.0f
#define ROUNDING(point) 0.0f
#endif

#define CLAMP_LIMIT(bound) (bound).s0
#define ERROR_PER_NORM(bound) (bound).s1
#define ERROR_PER_DISTANCE(bound) (bound).s2
#define ERROR_FLOOR(bound) (bound).s3
#define RESIDUAL_SLOPE(bound) (bound).s4
#define RESIDUAL_FLOOR(bound) (bound).s5
#define LIKELY_SHARE(bound) (bound).s6  // of the residuals, that lies along a pair's direction
#define KNOWS_LEANS(bound) (bound).s7

// A point's weight is at least this, over its length.
#define ONE_SHARE 0x1p14f

// No point's residual exceeds this times the index's measured `spread`.
INLINE float residual_model(float8 bound, float norm) {
    return RESIDUAL_SLOPE(bound) * norm + RESIDUAL_FLOOR(bound);
}

INLINE float estimated_square(float4 query, float score) {
#if defined(SCORE_DOTS)
    return fmax(query.x - 2.0f * score, 0.0f);
#elif defined(SCORE_SQUARES)
    return -score;
#elif defined(SCORE_SHARES)
    return query.x > 0.0f ? fmax(2.0f - 2.0f * score / (ONE_SHARE * sqrt(query.x)), 0.0f) : 0.0f;
#else
    return score * score;
#endif
}

INLINE float score_of_square(float4 query, float square) {
#if defined(SCORE_DOTS)
    return 0.5f * (query.x - square);
#elif defined(SCORE_SQUARES)
    return -square;
#elif defined(SCORE_SHARES)
    return (1.0f - 0.5f * square) * ONE_SHARE * sqrt(query.x);
#else
    return -sqrt(square) * ROUND_UP;
#endif
}

// The value at which a point's scores start, or its weight.
INLINE float point_bias(float8 bound, float4 point) {
#ifdef SCORE_DOTS
    return -0.5f * point.x;
#elif defined(SCORE_SHARES)
    return point.x > 0.0f ? ONE_SHARE / sqrt(point.x) * ROUND_UP : 0.0f;
#else
    return 0.0f;
#endif
}

// A point's residual as a multiple of the model's.
INLINE float point_spread(float8 bound, float4 point) {
    return point.y / residual_model(bound, length_above(point.x)) * ROUND_UP;
}

// How far an estimate can be from the squared distance of the packed rows.
INLINE float arithmetic_error(float8 bound, float both_norms, float square) {
    return ERROR_PER_NORM(bound) * both_norms * both_norms + ERROR_PER_DISTANCE(bound) * square +
           ERROR_FLOOR(bound);
}

// No less than half of what the rounding of `own` can have added to a pair's `square`. Its lean is known, so only
// the part of the `other` row that lies across it is left to meet its residual.
INLINE float rounding_loss(float4 own, float4 other, float square) {
    const float across = fmin(fmax(0.5f * (own.x - other.x + square) / own.x, 0.0f), 1.0f), along = 1.0f - across;
    const float apart = along * square * ROUND_UP + across * (1.01f * other.x - 0.99f * along * own.x);
    return fmax(own.y * sqrt(fmax(apart, 0.0f)) - across * own.z, 0.0f);
}

// Proven: the true distance of the pair is at least this.
INLINE float lower_bound(float8 bound, float4 query, float4 point, float score) {
    const float square = estimated_square(query, score - ROUNDING(point));
    const float norms = length_above(query.x) + length_above(point.x);
    const float error = arithmetic_error(bound, norms, square), packed = sqrt(fmax(square - error, 0.0f));
    float lower = packed * ROUND_DOWN - (query.y + point.y) * ROUND_UP;
#ifdef SCORE_DOTS
    if (KNOWS_LEANS(bound) > 0.0f) {
        const float loss = rounding_loss(query, point, square + error) + rounding_loss(point, query, square + error);
        const float least_square = (square - error) * ROUND_DOWN - 2.0f * loss * ROUND_UP;
        lower = fmax(lower, sqrt(fmax(least_square, 0.0f)) * ROUND_DOWN - 0x1p-50f);
    }
#endif
    return lower > 0.0f ? lower : 0.0f;
}

// Proven: it is at most this. A row whose norm reaches the limit may have been clamped, and has no such bound.
INLINE float upper_bound(float8 bound, float4 query, float4 point, float score) {
    const float square = estimated_square(query, score - ROUNDING(point)), norm = length_above(point.x);
    const float packed = sqrt(square + arithmetic_error(bound, length_above(query.x) + norm, square));
    return norm < CLAMP_LIMIT(bound) ? (packed + query.y + query.w + point.y) * ROUND_UP : INFINITY;
}

// Proven: every point within `radius` of the query scores at least this.
INLINE float cutoff_score(float8 bound, float spread, float4 query, float radius) {
    const float norm = length_above(query.x);
    // A point that near has a norm, and so a residual, that the query's own norm limits.
    const float reach = (radius + query.y + spread * residual_model(bound, 1.02f * norm)) /
                        (1.0f - 1.02f * spread * RESIDUAL_SLOPE(bound)) * ROUND_UP;
    const float square = reach * reach;
    const float estimate = (square + arithmetic_error(bound, 2.0f * norm + reach, square)) * ROUND_UP;
    // An infinite radius still has to leave out padding, which scores minus infinity.
    return estimate < INFINITY ? score_of_square(query, estimate) : -FLT_MAX;
}

// A guess: a point with this score is very likely within the radius returned. `finish` checks it.
INLINE float likely_radius(float8 bound, float spread, float4 query, float score) {
    const float norm = length_above(query.x);
    const float square = estimated_square(query, score - MOST_ROUNDING);
    const float packed = sqrt(square + arithmetic_error(bound, 2.0f * norm + sqrt(square), square));
    if (!(packed < INFINITY)) return INFINITY;
    const float residuals = query.y + spread * residual_model(bound, norm + packed);
    // What was clamped off lengthens one coordinate, in which a near point is on the query's side.
    const float widening = residuals * (2.0f * LIKELY_SHARE(bound) * packed + residuals) +
                           query.w * (2.0f * fmin(packed, CLAMP_LIMIT(bound)) + query.w);
    return sqrt(packed * packed + widening) * (1.0f + 0x1p-14f);
}
