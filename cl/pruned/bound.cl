// What a walk's f32 sums say about true lengths, in the frame's units. docs/bounds.md derives it.

// ADD_STEP adds one column's difference to the norm's sum, for one point or several.
#if defined(NORM_EUCLIDEAN)
#define ADD_STEP(sums, steps) fma(steps, steps, sums)
INLINE float length_of(float sum) { return sqrt(sum); }
INLINE float sum_of(float length) { return length * length; }
#else
#if defined(NORM_SUM)
#define ADD_STEP(sums, steps) ((sums) + fabs(steps))
#elif defined(NORM_MAXIMUM)
#define ADD_STEP(sums, steps) max(sums, fabs(steps))
#endif
INLINE float length_of(float sum) { return sum; }
INLINE float sum_of(float length) { return length; }
#endif

// The part of the error that does not shrink with the length, for a framed query whose coordinates'
// magnitudes add up to this.
INLINE float slack_for(float magnitudes) { return magnitudes * (0x1p-23f * ROUND_UP) + 0x1p-55f; }

// Every point with this sum or a larger one is farther, and so is every point in such a box.
INLINE float length_below(float sum, float slack) { return length_of(sum) * ROUND_DOWN - slack; }

// A sum whose `length_below` is this length or more.
INLINE float sum_beyond(float length, float slack) {
    return sum_of((fmax(length, 0.0f) + slack) * (ROUND_UP * ROUND_UP));
}

// No point with this sum or a smaller one is farther. `doubt` takes the place of the slack.
INLINE float length_beyond(float sum, float doubt) { return length_of(sum) * ROUND_UP + doubt; }

// A sum whose `length_beyond` is at most this length, or else -1. Past the cap, a point may have been clamped.
INLINE float sum_within(float length, float doubt) {
    const float rest = (fmin(length, 0x1p38f) - doubt) * (ROUND_DOWN * ROUND_DOWN);
    return rest > 0x1p-50f ? sum_of(rest) : -1.0f;
}

// The shorter of two ways: `direct`, or round the box and back by `back`.
#ifdef WRAPS
#define SHORTER(direct, back, length) min(fabs(direct), max((length) - (back), 0.0f))
#else
#define SHORTER(direct, back, length) (direct)
#endif

// A box is taken to be a little shorter than it is, so that rounding cannot lengthen the way round it.
INLINE float shortened(float length) { return length * (1.0f - 0x1p-20f); }

// How much longer that way can be in truth. A length that has reached its cap says nothing.
INLINE float doubt_of_length(float length) { return length < 0x1p38f ? length * 0x1p-19f : length < INFINITY ? INFINITY : 0.0f; }
