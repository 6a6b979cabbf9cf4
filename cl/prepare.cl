// Checks and maps rows that are already on the device, as `metric.rs` and `sphere.rs` do on the host.
//
// Parameters
//   ELEMENT   the caller's type
//   HAS_HOOK  if defined, the caller's pre hook is compiled in

#define WIDEN PASTE(widen_, ELEMENT)

// Lowers `first_bad` to the first row that the metric may refuse. The host says why.
kernel void check_rows(global const ELEMENT *rows, volatile global uint *first_bad, uint first, uint end, uint columns) {
    const uint at = first + get_global_id(0);
    if (get_global_id(0) >= end - first) return;
    global const ELEMENT *row = rows + (ulong)at * columns;
    bool is_good = true;
    double square = 0.0;
    for (uint column = 0; column < columns; column++) {
        const double value = WIDEN(row, column);
        is_good &= fabs(value) < INFINITY;
        square = fma(value, value, square);
    }
#if defined(METRIC_COSINE)
    is_good &= square >= 1e-150 && square <= 1e150;
#elif defined(METRIC_DOT)
    is_good &= square <= 1e150;
#elif defined(METRIC_HAVERSINE)
    is_good &= fabs(WIDEN(row, 0)) <= 90.0 && fabs(WIDEN(row, 1)) <= 360.0;
#endif
    if (!is_good) atomic_min(first_bad, at);
}

// Copies the listed rows, each of `size` bytes.
kernel void gather_rows(global const uchar *rows, global uchar *gathered, global const uint *list, uint first,
                        uint end, uint size) {
    const uint passed = (uint)get_global_id(0) / size, at = (uint)get_global_id(0) % size;
    if (passed < end - first) gathered[(ulong)(first + passed) * size + at] = rows[(ulong)list[first + passed] * size + at];
}

// Whole quarter turns are taken off exactly, and a series does the rest.
INLINE double2 cosine_and_sine(double degrees) {
    const double quarters = rint(degrees / 90.0);
    const double angle = (degrees - 90.0 * quarters) * (M_PI / 180.0), square = angle * angle;
    double cosine = 1.0, sine = 1.0;
    for (int even = 18; even > 0; even -= 2) {
        cosine = fma(-square / (even * (even - 1)), cosine, 1.0);
        sine = fma(-square / (even * (even + 1)), sine, 1.0);
    }
    double2 turned = (double2)(cosine, angle * sine);
    for (int turn = (int)quarters & 3; turn > 0; turn--) turned = (double2)(-turned.y, turned.x);
    return turned;
}

kernel void to_sphere(global const ELEMENT *rows, global double *vectors, uint first, uint end) {
    const ulong at = (ulong)first + get_global_id(0);
    if (at >= end) return;
    const double2 latitude = cosine_and_sine(WIDEN(rows + at * 2, 0));
    const double2 longitude = cosine_and_sine(WIDEN(rows + at * 2, 1));
    vstore3((double3)(latitude.x * longitude, latitude.y), at, vectors);
}

#ifdef HAS_HOOK
kernel void map_rows(global const ELEMENT *rows, global double *mapped, global const uint *data, uint first,
                     uint end, uint columns, uint first_index, uint is_query) {
    const uint passed = (uint)get_global_id(0) / columns, column = (uint)get_global_id(0) % columns;
    if (passed >= end - first) return;
    const ulong start = (ulong)(first + passed) * columns;
    mapped[start + column] = clknn_pre_hook(data, WIDEN(rows + start, column), first_index + first + passed, column, is_query);
}
#endif
