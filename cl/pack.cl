// Makes the packed copy that a strategy screens: framed, clamped, rounded and tiled.
//
// A unit is the UNIT consecutive coordinates that a strategy reads at once. A tile holds
// `tile_rows` rows, unit by unit, and rows and coordinates past the end are zero:
//
//     tile 0:  unit 0 of row 0, 1, 2, ... | unit 1 of row 0, 1, 2, ... | ...
//     tile 1:  ...
//
// Each row also gets four facts: its squared norm, its rounding residual, its lean, and then a point's row or
// the length that was clamped off a query. The lean is at most the product of the stored row with what rounding
// took from it. `team` work-items share a row.
//
// Parameters
//   FORMAT_F32, FORMAT_F16, FORMAT_I8 or FORMAT_BITS, and UNIT
//   GAIN, LIMIT   the format's extra scale, and where it clamps
//   QUERY_OFFSET  is added to int8 queries, for an instruction that takes them as unsigned
//   NEVER         the bias of a point that never passes
//   HOLDS_BIASES  1 if rows that have the spare columns for it hold their own biases
//   KEEPS_LEANS   1 if the bound uses the leans. Otherwise they are not worked out
//   PREFIX        if defined, a row is stored along so many axes, whose weights follow the frame, column by column.
//                 TURNING_ERROR is then what that may move it by

#define MAX_GROUP_SIZE 256

#ifdef PREFIX
#define STORED_COLUMNS(dimensions) PREFIX
#else
#define STORED_COLUMNS(dimensions) (dimensions)
#endif

// Whether a far query is pulled in towards the frame's centre. int8 has no room for it even then.
#if FP64 && defined(NORM_EUCLIDEAN) && defined(SCALING_NONE) && defined(ROWS_ARE_COORDINATES) && !defined(FORMAT_I8) && !defined(PREFIX)
#define PULLS
#endif

#if defined(FORMAT_F32)
#define STORED float
#elif defined(FORMAT_F16)
#define STORED ushort
#else
#define STORED uchar
#endif

#if UNIT == 1
#define STORE_UNIT(values, at, packed) (packed)[at] = (values)[0]
#else
#define STORE_UNIT(values, at, packed) ((global PASTE(STORED, UNIT) *)(packed))[at] = PASTE(vload, UNIT)(0, values)
#endif

// Gives the bits to store for one coordinate, and returns the value that they stand for.
INLINE float round_to_format(float value, bool is_query, STORED *stored) {
#if defined(FORMAT_F32)
    return *stored = value;
#elif defined(FORMAT_F16)
    // Without denormals, the bound need not ask how matrix units treat them.
    const bool is_tiny = fabs(value) < 0x1p-14f;
    const uint bits = (as_uint(value) + 0xfffu + (as_uint(value) >> 13 & 1)) & ~0x1fffu;
    *stored = is_tiny ? 0 : (bits >> 16 & 0x8000) | (((bits & 0x7fffffff) >> 13) - (112 << 10));
    return is_tiny ? 0.0f : as_float(bits);
#else
    // The sum has no room for a fraction. PoCL's `rint` is many times slower.
    const int rounded = as_int(value + 0x1.8p23f) - as_int(0x1.8p23f);
    *stored = (uchar)(rounded + (is_query ? QUERY_OFFSET : 0));
    return rounded;
#endif
}

// How the norms of the stored values, of their rounding errors and of what was clamped off grow.
#if defined(SCORE_SUMS) || defined(SCORE_MAXIMA)
#define NORM_TERMS(values) fabs(values)
#define SQUARED_NORMS(sums) ((sums) * (sums))
#else
#define NORM_TERMS(values) ((values) * (values))
#define SQUARED_NORMS(sums) (sums)
#endif
#ifdef SCORE_MAXIMA
#define JOIN_NORMS(a, b) fmax(a, b)
#else
#define JOIN_NORMS(a, b) ((a) + (b))
#endif

INLINE uint own_position(uint team) { return get_group_id(0) * (get_local_size(0) / team) + get_local_id(0) / team; }

// A point can hold its bias in the columns that pad its row: as digits, whose weights each query has in the same
// columns. The scan's products then add it, and what is left for `biases` is nearly always zero. Digits are
// cut towards zero, so they have one sign and lose nothing.
#ifdef FORMAT_I8
#define LEAST_DIGITS 16
#define MOST_DIGITS 32
INLINE float weight_of(uint digit, uint digits) { return digit + 1 < digits ? LIMIT : 1.0f; }
INLINE float digit_of(float rest, float weight) { return clamp((int)rest / (int)weight, -(int)LIMIT, (int)LIMIT); }
#define MOST_HELD 0x1p23f
#else
#define LEAST_DIGITS 4
#define MOST_DIGITS 4
INLINE float weight_of(uint digit, uint digits) { return digit == 0 ? 0x1p12f : digit == 1 ? 0x1p2f : digit == 2 ? 0x1p-8f : 0x1p-14f; }
INLINE float digit_of(float rest, float weight) { return as_float(as_uint(ldexp(rest, -ilogb(weight))) & ~0x1fffu); }
#define MOST_HELD 0x1p27f
#endif

// Writes a query's weights or a point's digits over the zeros that pad it, and returns the rest of the bias.
INLINE float fill_padding(global STORED *packed, uint position, uint dimensions, uint units, uint tile_rows,
                          bool is_query, float bias) {
    const uint spare = units * UNIT - STORED_COLUMNS(dimensions), digits = min(spare, (uint)MOST_DIGITS);
    if (!HOLDS_BIASES || spare < LEAST_DIGITS || !(fabs(bias) < MOST_HELD)) return bias;
    for (uint digit = 0; digit < digits; digit++) {
        const uint column = STORED_COLUMNS(dimensions) + digit;
        const float weight = weight_of(digit, digits);
        STORED stored;
        bias -= weight * round_to_format(is_query ? weight : digit_of(bias, weight), is_query, &stored);
        packed[unit_at(position, column / UNIT, units, tile_rows) * UNIT + column % UNIT] = stored;
    }
    return bias;
}

// Frames the coordinates of one unit. Those past the row's end repeat earlier ones.
INLINE void frame_unit(global const ELEMENT *row, uint unit, uint units, uint dimensions, Factor factor, global const ulong *frame,
                       bool is_query, float *values) {
#ifdef PREFIX
    global const float *weights = (global const float *)(frame + dimensions + 1) + unit * UNIT;
#pragma unroll
    for (uint within = 0; within < UNIT; within++) values[within] = 0.0f;
#pragma unroll 4
    for (uint at = 0; at < dimensions; at++) {
        const float value = fmin(fmax(framed(row, at, factor, frame, is_query), -2.0f), 2.0f);
#pragma unroll
        for (uint within = 0; within < UNIT; within++) values[within] = fma(value, weights[at * units * UNIT + within], values[within]);
    }
    return;
#endif
#if FP64 && !SOLO && !defined(ROWS_ARE_BITS) && UNIT % 4 == 0
    // Neighbours read a unit apart, so a GPU takes as long over a load of one value as over one of four.
    if (dimensions % 4 == 0) {
#pragma unroll
        for (uint within = 0; within < UNIT; within += 4) {
            const uint at = min(unit * UNIT + within, dimensions - 4);
            const double4 four = PASTE(widen4_, ELEMENT)(PASTE(load4_, ELEMENT)(row, at / 4));
            values[within] = framed_value(four.x, at, factor, frame, is_query);
            values[within + 1] = framed_value(four.y, at + 1, factor, frame, is_query);
            values[within + 2] = framed_value(four.z, at + 2, factor, frame, is_query);
            values[within + 3] = framed_value(four.w, at + 3, factor, frame, is_query);
        }
        return;
    }
#endif
#pragma unroll
    for (uint within = 0; within < UNIT; within++) {
        values[within] = framed(row, min(unit * UNIT + within, dimensions - 1), factor, frame, is_query);
    }
}

#if FP64
// The sum of a team's first values, and the largest of their second. The whole work-group calls it.
INLINE double2 team_sizes(double2 own, uint team, local float4 *shares) {
#if SOLO
    return own;
#else
    const uint item = get_local_id(0);
    local double2 *parts = (local double2 *)shares;
    parts[item] = own;
    barrier(CLK_LOCAL_MEM_FENCE);
    double2 sizes = 0.0;
    for (uint other = item - item % team; other < item - item % team + team; other++) {
        sizes = (double2)(sizes.x + parts[other].x, fmax(sizes.y, parts[other].y));
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return sizes;
#endif
}
#endif

// The whole work-group calls it, and each team shares the reading of its row.
INLINE Factor team_factor(global const ELEMENT *row, uint dimensions, bool is_query, uint team, local float4 *shares) {
#if FP64 && !defined(SCALING_NONE)
#ifdef SCALING_SHORT_QUERIES
    if (!is_query) return 1.0;
#endif
    return factor_for(team_sizes(sizes_of(row, get_local_id(0) % team, team, dimensions), team, shares), dimensions, is_query);
#else
    return row_factor(row, dimensions, is_query);
#endif
}

#ifdef PULLS
// From nearly as far, the points lie in nearly the same order, and their distances differ by enough for f32 to tell.
typedef struct {
    float share;   // of its length that a query keeps
    double offset;  // of its gauge
} Pull;

// A query keeps at least so many times the longest point's length, and less than twice that.
#define LEAST_KEPT 20.0

// The whole work-group calls it. docs/bounds.md derives the offset.
INLINE Pull team_pull(global const ELEMENT *row, global const ulong *frame, uint dimensions, double longest, uint team, local float4 *shares) {
    double square = 0.0;
    for (uint at = get_local_id(0) % team; at < dimensions; at += team) {
        const double value = (coordinate(row, at) - as_double(frame[1 + at])) * as_double(frame[0]) * GAIN;
        square = fma(value, value, square);
    }
    square = team_sizes((double2)(square, 0.0), team, shares).x;
    const double excess = sqrt(square) / (LEAST_KEPT * fmax(longest, (double)GAIN));
    // No value may have been clamped in the frame.
    if (!(excess >= 2.0 && square < 0x1p78)) return (Pull){1.0f, 0.0};
    const double share = 1.0 / as_double(as_ulong(excess) & 0x7fful << 52);
    return (Pull){share, share * (1.0 - share) * square * (1.0 - 0x1p-50 * (dimensions + 32)) - longest * longest};
}
#endif

#ifdef FORMAT_BITS
// Eight of a row's bits. Where the host has framed them, those that differ from the frame's centre count as set, which changes no distance.
INLINE uint byte_of(global const ELEMENT *row, uint at) {
#if FP64
    return row[at];
#else
    uint bits = 0;
    for (uint bit = 0; bit < 8; bit++) bits |= (row[8 * at + bit] != 0.0f) << bit;
    return bits;
#endif
}

// As the one below. Nothing is framed or rounded, so the only fact is the count of set bits.
INLINE float4 pack_row(global const ELEMENT *rows, global const ulong *frame, global STORED *packed,
                       local float4 *shares, uint padded_count, uint dimensions, uint units,
                       uint tile_rows, uint team, uint source, bool is_query, float gain, Factor *used) {
    const uint item = get_local_id(0), position = own_position(team);
    global const ELEMENT *row = rows + (source == NO_ROW ? 0 : (ulong)source * ELEMENTS_IN_ROW(dimensions));
    uint count = 0;
    for (uint unit = item % team; unit < units && position < padded_count; unit += team) {
        STORED stored[UNIT];
#pragma unroll
        for (uint within = 0; within < UNIT; within++) {
            const uint at = unit * UNIT + within, bits = source != NO_ROW && at < dimensions / 8 ? byte_of(row, at) : 0;
            stored[within] = bits;
            count += popcount(bits);
        }
        STORE_UNIT(stored, unit_at(position, unit, units, tile_rows), packed);
    }
    shares[item] = count;
    GROUP_BARRIER();
    for (uint other = 1; other < team && item % team == 0; other++) count += (uint)shares[item + other].x;
    return (float4)(count, 0.0f, 0.0f, 0.0f);
}
#else
// Packs the row `source`, or zeros for NO_ROW. The first of the team gets a query's facts. With a QUERY_OFFSET,
// the plain sum of the stored values takes the place of the lean.
INLINE float4 pack_row(global const ELEMENT *rows, global const ulong *frame, global STORED *packed,
                       local float4 *shares, uint padded_count, uint dimensions, uint units,
                       uint tile_rows, uint team, uint source, bool is_query, float gain, Factor *used) {
    const uint item = get_local_id(0), position = own_position(team);
    global const ELEMENT *row = rows + (source == NO_ROW ? 0 : (ulong)source * ELEMENTS_IN_ROW(dimensions));
    const Factor factor = *used = team_factor(row, dimensions, is_query, team, shares);

    float4 sums = 0.0f;
    for (uint unit = item % team; unit < units && position < padded_count; unit += team) {
        STORED stored[UNIT];
        float in_frame[UNIT];
        frame_unit(row, unit, units, dimensions, factor, frame, is_query, in_frame);
        // Adding up each unit first keeps the error of a wide row's norm small.
        float4 of_unit = 0.0f;
#pragma unroll
        for (uint within = 0; within < UNIT; within++) {
            const uint column = unit * UNIT + within;
            const float value = source != NO_ROW && column < STORED_COLUMNS(dimensions) ? in_frame[within] * gain : 0.0f;
            const float clamped = fmin(fmax(value, -LIMIT), LIMIT);
            const float rounded = round_to_format(clamped, is_query, stored + within);
            // The frame's own clamp hides how much was lost.
            const float lost = fabs(value) < FRAME_LIMIT * gain ? value - clamped : INFINITY;
            const float3 terms = NORM_TERMS((float3)(rounded, rounded - clamped, lost));
            of_unit.xyz = JOIN_NORMS(of_unit.xyz, terms);
            if (QUERY_OFFSET) of_unit.w += rounded;
            if (KEEPS_LEANS) of_unit.w += rounded * (clamped - rounded);
        }
        sums = (float4)(JOIN_NORMS(sums.xyz, of_unit.xyz), sums.w + of_unit.w);
        STORE_UNIT(stored, unit_at(position, unit, units, tile_rows), packed);
    }

    shares[item] = sums;
    GROUP_BARRIER();
    for (uint other = 1; other < team && item % team == 0; other++) {
        sums = (float4)(JOIN_NORMS(sums.xyz, shares[item + other].xyz), sums.w + shares[item + other].w);
    }
    const float3 squares = SQUARED_NORMS(sums.xyz);
    const float residual = length_above(squares.y) + 0x1p-22f * length_above(squares.x) + 0x1p-50f;
#ifdef PREFIX
    // Nothing is known of the other axes, so no pair has an upper bound.
    const float turning = TURNING_ERROR, lost = INFINITY;
#else
    const float turning = 0.0f, lost = length_above(squares.z);
#endif
    const float norm = length_above(squares.x), doubt = norm * (0.005f * residual + 0x1p-22f * norm + 0x1p-50f + turning);
    return (float4)(squares.x, residual + turning, KEEPS_LEANS ? sums.w - doubt : sums.w, lost);
}
#endif

// How the points are ordered, unless they are scattered. The first two follow `order`.
#define BY_POSITION 1
#define BY_CLOUD 2
#define BY_ROW 3

// Each cloud starts a new tile, and is scattered within itself. BY_CLOUD, the clouds are runs of `order`, and if
// `frames_at` is not 0, a table there has the number of each one's frame.
kernel void pack_points(global const ELEMENT *rows, global const ulong *frame, global const Search *search,
                        global STORED *packed, global float4 *facts, uint padded_count, uint dimensions,
                        uint units, uint tile_rows, uint team, global uint *biases,
                        volatile global uint *spread, global const uint *order, uint ordering, uint frames_at, float8 bound) {
    local float4 shares[MAX_GROUP_SIZE];
    const uint position = own_position(team);
    const uint cloud = cloud_holding(cloud_positions(search), search->cloud_count, position);
    const uint start = cloud_starts(search)[cloud], size = cloud_starts(search)[cloud + 1] - start;
    const uint within = position - cloud_positions(search)[cloud];
    const uint stride = cloud_strides(search)[cloud];
    uint source = within < size ? start + scattered_row(within, stride, size) : NO_ROW;
    if (ordering == BY_ROW && source != NO_ROW) source = position;
    if (ordering == BY_POSITION) source = position < padded_count ? order[position] : NO_ROW;
    if (ordering == BY_CLOUD && source != NO_ROW) source = order[source];
    if (frames_at) frame += table(search, frames_at)[cloud] * (dimensions + 1);

    Factor factor;
    const float4 own = pack_row(rows, frame, packed, shares, padded_count, dimensions, units, tile_rows, team, source, false, GAIN, &factor);
    if (get_local_id(0) % team != 0 || position >= padded_count) return;
    ((global uint4 *)facts)[position] = (uint4)(as_uint4(own).xyz, source);
#if defined(FORMAT_I8) || defined(FORMAT_BITS)
    const float rest = fill_padding(packed, position, dimensions, units, tile_rows, false, ceil(point_bias(bound, own)));
    const uint bias = as_uint((int)rest - QUERY_OFFSET * (int)own.z);
#else
    const uint bias = as_uint(fill_padding(packed, position, dimensions, units, tile_rows, false, point_bias(bound, own)));
#endif
    biases[position] = source != NO_ROW ? bias : NEVER;
    // Positive floats are ordered as their bits are.
    if (source != NO_ROW) atomic_max(spread, as_uint(point_spread(bound, own)));
#ifdef PULLS
    if (source != NO_ROW) atomic_max(spread + 1, as_uint((length_above(own.x) + own.y + own.w) * ROUND_UP));
#endif
}

// Each block starts a new tile. A query also gets its label, its gauge from placed to packed lengths
// and, if `sets_radii`, the caller's radius as such a length. If `regions_at` is not 0, each block has a region there,
// whose last word is the number of its frame.
kernel void pack_queries(global const ELEMENT *rows, global const ulong *frame, global const Search *search,
                         global STORED *packed, global float4 *facts, uint padded_count, uint dimensions,
                         uint units, uint tile_rows, uint team, global const uint *chunk_rows, uint chunk_start,
                         global const uint4 *blocks, uint block_size, uint query_count, global uint *labels,
                         global ulong2 *gauges, global float *radii, global const float *spread, uint may_pull,
                         uint sets_radii, ulong radius, uint regions_at) {
    local float4 shares[MAX_GROUP_SIZE];
    const uint position = own_position(team), within = position % block_size;
    const uint number = min(position, padded_count - 1) / block_size;
    const uint4 block = block_at(blocks, block_size, query_count, number);
    if (regions_at) frame += blocks[regions_at + number].w * (dimensions + 1);
    const uint slot = block.x + within;
    const uint source = position < padded_count && within < block.y ? row_in_chunk(chunk_rows, chunk_start, slot) : NO_ROW;

#ifdef PULLS
    const Pull pull = team_pull(rows + (source == NO_ROW ? 0 : (ulong)source * dimensions), frame, may_pull ? dimensions : 0, spread[1], team, shares);
    const float gain = GAIN * pull.share;
#else
    const float gain = GAIN;
#endif
    Factor factor;
    float4 own = pack_row(rows, frame, packed, shares, padded_count, dimensions, units, tile_rows, team, source, true, gain, &factor);
    if (get_local_id(0) % team != 0 || source == NO_ROW) return;
#ifdef PULLS
    // A guessed radius has to allow for the longest point's square, and does so for what was clamped off.
    if (pull.offset != 0.0) own.w += 0.6f * spread[1] * spread[1] / sqrt(own.x);
#endif
    facts[slot] = own;
    fill_padding(packed, position, dimensions, units, tile_rows, true, 0.0f);
    const uint labels_at = scanned_labels(search)->queries_at;
    labels[slot] = labels_at ? table(search, labels_at)[source] : 0;
#if FP64
    double2 gauge = (double2)(as_double(frame[0]) * GAIN, 0.0);
#ifdef NORM_PRODUCT
    gauge.x *= factor * GAIN;
#elif defined(FORMAT_BITS)
    gauge.x = 1.0;
#elif defined(PULLS)
    gauge = (double2)(gauge.x * sqrt((double)pull.share), pull.offset);
#endif
    gauges[slot] = as_ulong2(gauge);
    if (sets_radii) radii[slot] = gauged_length(as_double(radius), dimensions, gauge);
#endif
}
