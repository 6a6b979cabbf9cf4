// Checks and maps rows that are already on the device, as `host/prepare.rs` does on the host.
//
// Parameters
//   ELEMENT   the caller's type
//   HAS_HOOK  if defined, the caller's pre hook is compiled in

#define WIDEN PASTE(widen_, ELEMENT)

// Lowers `first_bad` to the first row that the metric may refuse, or that lies outside the periodic box. The
// host says why. If there `is_box`, its lengths follow the eight bytes of `first_bad`.
kernel void check_rows(global const ELEMENT *rows, volatile global uint *first_bad, uint first, uint end, uint columns,
                       uint is_box) {
    global const double *lengths = (global const double *)first_bad + 1;
    const uint at = first + get_global_id(0);
    if (get_global_id(0) >= end - first) return;
    global const ELEMENT *row = rows + (ulong)at * columns;
    bool is_good = true;
    double square = 0.0;
    for (uint column = 0; column < columns; column++) {
        const double value = WIDEN(row, column);
        is_good &= fabs(value) < INFINITY;
        if (is_box && lengths[column] < INFINITY) is_good &= (value >= 0.0) & (value <= lengths[column]);
        square = fma(value, value, square);
    }
    is_good &= accepts_row(WIDEN(row, 0), WIDEN(row, columns - 1), square);
    if (!is_good) atomic_min(first_bad, at);
}

// Copies the listed rows, each of `size` bytes.
kernel void gather_rows(global const uchar *rows, global uchar *gathered, global const uint *list, uint first,
                        uint end, uint size) {
    const uint passed = (uint)get_global_id(0) / size, at = (uint)get_global_id(0) % size;
    if (passed < end - first) gathered[(ulong)(first + passed) * size + at] = rows[(ulong)list[first + passed] * size + at];
}

#ifdef ROWS_ARE_DEGREES
kernel void to_sphere(global const ELEMENT *rows, global double *vectors, uint first, uint end) {
    const ulong at = (ulong)first + get_global_id(0);
    if (at >= end) return;
    const double2 latitude = cosine_and_sine(WIDEN(rows + at * 2, 0));
    const double2 longitude = cosine_and_sine(WIDEN(rows + at * 2, 1));
    vstore3((double3)(latitude.x * longitude, latitude.y), at, vectors);
}
#endif

#ifdef HAS_HOOK
kernel void map_rows(global const ELEMENT *rows, global double *mapped, global const uint *data, uint first,
                     uint end, uint columns, uint first_index, uint is_query) {
    const uint passed = (uint)get_global_id(0) / columns, column = (uint)get_global_id(0) % columns;
    if (passed >= end - first) return;
    const ulong start = (ulong)(first + passed) * columns;
    mapped[start + column] = clknn_pre_hook(data, WIDEN(rows + start, column), first_index + first + passed, column, is_query);
}
#endif
