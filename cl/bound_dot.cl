// The error bound for the `dot` metric, with the same functions as bound.cl. docs/bounds.md derives
// it. A "length" here is minus a product in packed units.
//
// Queries are scaled to a known length, so the most that a score can be too low depends on the
// point alone. Scores start at that much, and are then upper bounds as they stand, unless rounding has changed
// the query by more than QUERY_RESIDUAL.

#define QUERY_LENGTH(bound) (bound).s0
#define ERROR_PER_PRODUCT(bound) (bound).s1
#define QUERY_RESIDUAL(bound) (bound).s2
#define ERROR_FLOOR(bound) (bound).s3
#define LIKELY_BIAS(bound) (bound).s4
#define CEILING(bound) (bound).s5  // the bias of a point that has no bound, and always passes
#define CLAMP_LIMIT(bound) (bound).s6

INLINE float point_bias(float8 bound, float4 point) {
    const float longest_query = QUERY_LENGTH(bound) + QUERY_RESIDUAL(bound);
    const float per_length = QUERY_RESIDUAL(bound) + ERROR_PER_PRODUCT(bound) * longest_query;
    const float error = QUERY_LENGTH(bound) * (point.y + point.w) + per_length * length_above(point.x);
    const float bias = error * 1.02f + ERROR_FLOOR(bound);
    return bias < CEILING(bound) / 4.0f ? bias : CEILING(bound);
}

INLINE float point_spread(float8 bound, float4 point) { return length_above(point.x); }

// What a score may lack for each unit of the point's length.
INLINE float excess_of(float8 bound, float4 query) { return 1.05f * fmax(query.y - QUERY_RESIDUAL(bound), 0.0f); }

INLINE float lower_bound(float8 bound, float4 query, float4 point, float score) {
    return score < CEILING(bound) / 2.0f ? -score - excess_of(bound, query) * length_above(point.x) : -INFINITY;
}

// A score can be as much too high as too low, and has started at that much.
INLINE float upper_bound(float8 bound, float4 query, float4 point, float score) {
    const float bias = point_bias(bound, (float4)(point.xyz, 0.0f));
    const bool has_bound = length_above(point.x) < CLAMP_LIMIT(bound) && bias < CEILING(bound);
    const float error = 2.02f * bias + excess_of(bound, query) * length_above(point.x);
    return has_bound ? error + ERROR_FLOOR(bound) + 0x1p-21f * fabs(score) - score : INFINITY;
}

INLINE float cutoff_score(float8 bound, float spread, float4 query, float radius) {
    return fmin(fmax(-radius - excess_of(bound, query) * spread, -FLT_MAX), CEILING(bound) / 2.0f);
}

INLINE float likely_radius(float8 bound, float spread, float4 query, float score) {
    return LIKELY_BIAS(bound) + excess_of(bound, query) * QUERY_LENGTH(bound) - score;
}
