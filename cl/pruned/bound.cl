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
