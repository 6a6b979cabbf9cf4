// Fits a frame to a sample of the points, from medians and a high quantile, which a few outliers
// do not move. It affects the speed, never the answer. One work-group does it all.

// Writes some rows of a chunk in f32, in tiles, the last of which repeats the last row.
kernel void frame_rows(global const ELEMENT *restrict rows, global const ulong *restrict frame, global float *restrict tiles,
                       global const uint *chunk_rows, uint chunk_start, uint first, uint count, uint dimensions, uint tile_rows) {
    const uint slot = get_global_id(0), tile = slot / tile_rows;
    if (tile * tile_rows >= count) return;
    const uint source = row_in_chunk(chunk_rows, chunk_start, first + min(slot, count - 1));
    global const ELEMENT *row = rows + (ulong)source * ELEMENTS_IN_ROW(dimensions);
    const Factor factor = row_factor(row, dimensions, false);
#pragma unroll 8
    for (uint column = 0; column < dimensions; column++) {
        tiles[((ulong)tile * dimensions + column) * tile_rows + slot % tile_rows] = framed(row, column, factor, frame, false);
    }
}

// Where the host finishes, it also fits the frame.
#if FP64

#define SAMPLES 243

// The share of the points that the scale fits into [-1, 1].
#define FITTED_PERCENT 97

// Within this range, f64's own underflow is far below every bound's floor.
#define LARGEST_SCALE 1e120

INLINE double median_of(double3 three) {
    return fmax(fmin(three.x, three.y), fmin(fmax(three.x, three.y), three.z));
}

typedef struct {
    global const ELEMENT *rows;
    local const ulong *starts;
    local const double *factors;
} Samples;

INLINE double placed(Samples samples, uint sample, uint at) {
    return coordinate(samples.rows + samples.starts[sample], at) * samples.factors[sample];
}

INLINE double median_of_3(Samples samples, uint first, uint at) {
    return median_of((double3)(placed(samples, first, at), placed(samples, first + 1, at), placed(samples, first + 2, at)));
}

INLINE double median_of_9(Samples samples, uint first, uint at) {
    return median_of((double3)(median_of_3(samples, first, at), median_of_3(samples, first + 3, at),
                               median_of_3(samples, first + 6, at)));
}

kernel void fit_frame(global const ELEMENT *rows, global ulong *frame, uint count, uint stride, uint dimensions) {
    local ulong starts[SAMPLES];
    local double factors[SAMPLES], reaches[SAMPLES];
    local uint away;
    local int least, greatest;
    const uint item = get_local_id(0), items = get_local_size(0);
    for (uint sample = item; sample < SAMPLES; sample += items) {
        starts[sample] = (ulong)scattered_row(sample, stride, count) * ELEMENTS_IN_ROW(dimensions);
        factors[sample] = row_factor(rows + starts[sample], dimensions, false);
    }
    if (item == 0) {
        frame[0] = as_ulong(1.0);
        away = 0;
        least = INT_MAX;
        greatest = INT_MIN;
    }
    GROUP_BARRIER();

    // Medians of three, four times over, come close to a true median at a small part of its cost.
    const Samples samples = {rows, starts, factors};
    for (uint at = item; at < dimensions; at += items) {
        double3 of_27 = 0.0;
#ifndef NORM_PRODUCT
        double3 of_9 = 0.0;
#pragma unroll 1
        for (uint nine = 0; nine < 9; nine++) {
            of_9 = (double3)(of_9.yz, median_of_9(samples, nine * 9, at));
            if (nine % 3 == 2) of_27 = (double3)(of_27.yz, median_of(of_9));
        }
#endif
        frame[1 + at] = as_ulong(median_of(of_27));
    }
    GROUP_BARRIER();

    for (uint sample = item; sample < SAMPLES; sample += items) {
        double reach = 0.0;
        int low = INT_MAX, high = INT_MIN;
        for (uint at = 0; at < dimensions; at++) {
            const double value = placed(samples, sample, at);
            reach = fmax(reach, fabs(value - as_double(frame[1 + at])));
            const int whole = (int)fmin(fmax(value, -0x1p29), 0x1p29);
            low = min(low, whole == value ? whole : -(1 << 29));
            high = max(high, whole);
        }
        atomic_min(&least, low);
        atomic_max(&greatest, high);
        reaches[sample] = reach;
        // Points at the centre itself say nothing about the scale.
        if (reach > 0.0) atomic_inc(&away);
    }
    GROUP_BARRIER();

#ifndef NORM_PRODUCT
    // Whole numbers that span at most a byte become whole numbers in int8, with no rounding at all.
    if (least > -(1 << 29) && greatest > least && greatest - least <= 255) {
        const int multiple = max(127 / ((greatest - least + 1) / 2), 1);
        for (uint at = item; at < dimensions; at += items) {
            const double lowest = greatest - 127 / multiple, highest = least + 127 / multiple;
            frame[1 + at] = as_ulong(fmin(fmax(as_double(frame[1 + at]), lowest), highest));
        }
        if (item == 0) frame[0] = as_ulong(multiple / 127.0);
        return;
    }
#endif

    const uint unfitted = away - away * FITTED_PERCENT / 100 - 1;
    for (uint sample = item; sample < SAMPLES; sample += items) {
        const double own = reaches[sample];
        uint farther = 0;
        for (uint first = 0; first < SAMPLES && farther <= unfitted; first += 9) {
#pragma unroll
            for (uint within = 0; within < 9; within++) {
                const uint other = first + within;
                farther += (reaches[other] > own) | ((reaches[other] == own) & (other > sample));
            }
        }
        if (own > 0.0 && farther == unfitted) {
            frame[0] = as_ulong(fmin(fmax(1.0 / own, 1.0 / LARGEST_SCALE), LARGEST_SCALE));
        }
    }
}

#endif
