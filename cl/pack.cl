// Makes the compact copy that a strategy screens: centred, scaled, clamped, rounded and tiled.
//
// A unit is the UNIT consecutive coordinates that a strategy reads at once. A tile holds
// `tile_rows` rows, unit by unit, and rows and coordinates past the end are zero:
//
//     tile 0:  unit 0 of row 0, 1, 2, ... | unit 1 of row 0, 1, 2, ... | ...
//     tile 1:  ...
//
// Each row also gets its facts (squared norm, rounding residual, length clamped off) and its bias,
// the value at which its scores start.
//
// Parameters
//   ELEMENT      the caller's type
//   PRECENTRED   1 where the host has centred and scaled the rows, for a device without fp64
//   FORMAT_F32, FORMAT_F16 or FORMAT_I8, and UNIT
//   GAIN, LIMIT  the format's extra scale, and where it clamps

#define MAX_GROUP_SIZE 256

#if defined(FORMAT_F32)
#define STORED float
#elif defined(FORMAT_F16)
#define STORED half
#else
#define STORED char
#endif

// Stores one coordinate and returns the value that was stored.
INLINE float store_rounded(global STORED *packed, ulong at, float value, uint is_query) {
#if defined(FORMAT_F32)
    packed[at] = value;
    return value;
#elif defined(FORMAT_F16)
    // Without denormals, the bound need not ask how matrix units treat them.
    const float normal = fabs(value) < 0x1p-14f ? 0.0f : value;
    const uint bits = as_uint(normal);
    const float rounded = as_float((bits + 0xfffu + (bits >> 13 & 1)) & ~0x1fffu);
    vstore_half(rounded, at, packed);
    return rounded;
#else
    // The instruction multiplies unsigned by signed bytes, so queries are stored plus 128.
    const float rounded = rint(value);
    packed[at] = as_char((uchar)((int)rounded + (is_query ? 128 : 0)));
    return rounded;
#endif
}

// `team` work-items share a row. A `stride` of 0 marks queries, which keep their order.
kernel void pack(global const ELEMENT *rows, global const ulong *frame, global STORED *packed,
                 global float4 *facts, global uint *biases, volatile global uint *spread,
                 BATCH_PARAMETERS, uint count, uint padded_count, uint stride, uint dimensions,
                 uint units, uint tile_rows, uint team, float8 bound) {
    local float4 shares[MAX_GROUP_SIZE];
    const uint item = get_local_id(0);
    const uint position = get_group_id(0) * (get_local_size(0) / team) + item / team;
    const uint is_query = stride == 0;
    const bool is_real = position < count;

    uint source = 0;
    if (is_real) source = is_query ? BATCH_ROW(position) : scattered_row(position, stride, count);
    global const ELEMENT *row = rows + (ulong)source * dimensions;
    const ulong first_unit = (ulong)(position / tile_rows) * units * tile_rows + position % tile_rows;

    // The sums of squares of the stored values, of their rounding errors and of what was clamped
    // off, and the plain sum of the stored values.
    float4 sums = 0.0f;
    for (uint unit = item % team; unit < units && position < padded_count; unit += team) {
        float values[UNIT];
#pragma unroll
        for (uint within = 0; within < UNIT; within++) {
            const uint column = min(unit * UNIT + within, dimensions - 1);
#if PRECENTRED
            const float value = row[column];
#else
            // `frame` holds the scale, then the centre.
            const double centred = PASTE(widen_, ELEMENT)(row, column) - as_double(frame[1 + column]);
            const float value = clamp((float)(centred * as_double(frame[0])), -0x1p40f, 0x1p40f);
#endif
            values[within] = is_real && unit * UNIT + within < dimensions ? value * GAIN : 0.0f;
        }
#pragma unroll
        for (uint within = 0; within < UNIT; within++) {
            const float clamped = clamp(values[within], -LIMIT, LIMIT);
            const ulong at = (first_unit + (ulong)unit * tile_rows) * UNIT + within;
            const float stored = store_rounded(packed, at, clamped, is_query);
            const float4 terms = (float4)(stored, stored - clamped, values[within] - clamped, stored);
            sums += terms * (float4)(terms.xyz, 1.0f);
        }
    }

    shares[item] = sums;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item % team != 0 || position >= padded_count) return;
    for (uint other = 1; other < team; other++) sums += shares[item + other];

    const float norm = length_above(sums.x);
    const float residual = length_above(sums.y) + 0x1p-22f * norm + 0x1p-50f;
    facts[position] = (float4)(sums.x, residual, sqrt(sums.z), 0.0f);
    if (is_query) return;

#ifdef FORMAT_I8
    const uint bias = as_uint(-(int)(0.5f * sums.x) - 128 * (int)sums.w);
#else
    const uint bias = as_uint(-0.5f * sums.x);
#endif
    biases[position] = is_real ? bias : NEVER;
    // Positive floats are ordered as their bits are.
    if (is_real) atomic_max(spread, as_uint(residual / residual_model(bound, norm) * ROUND_UP));
}
