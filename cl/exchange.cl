// Converts between the forms of the caller's arrays and those of a search.

#pragma OPENCL EXTENSION cl_khr_fp64 : enable

// Turns a bool for each point into the bits that `passes_mask` reads. A work-item writes each word.
kernel void pack_mask(global const uchar *mask, global uint *words, uint count) {
    const ulong first = (ulong)get_global_id(0) * 32;
    if (first >= count) return;
    uint word = 0;
    for (uint bit = 0; bit < min((ulong)32, count - first); bit++) word |= (uint)(mask[first + bit] != 0) << bit;
    words[get_global_id(0)] = word;
}

// As `Rounding` in `kernels/exchange.rs`.
#define TO_F64 0
#define TO_F32 1
#define TO_F16 2
#define TO_BF16 3

// Widens rows of `found` results to rows of k. The indices have 64 bits if they `are_wide`, and count
// from the start of their cloud unless `cloud_size` is 0. Distances reach 16 bits by way of f32, as
// PyTorch's do.
kernel void export_results(global const uint *indices, global const double *distances, global uint *to_indices,
                           global double *to_distances, ulong entries, uint found, uint k, uint cloud_size,
                           uint are_wide, uint rounding) {
    for (ulong to = get_global_id(0); to < entries; to += get_global_size(0)) {
        const bool is_found = found == k || to % k < found;
        const ulong from = found == k ? to : to / k * found + to % k;
        const uint index = is_found ? indices[from] : UINT_MAX;
        const long own = index == UINT_MAX ? -1 : (long)(cloud_size ? index % cloud_size : index);
        if (are_wide) ((global long *)to_indices)[to] = own;
        else to_indices[to] = (uint)own;

        const double distance = is_found ? distances[from] : INFINITY;
        const uint bits = as_uint((float)distance);
        if (rounding == TO_F64) to_distances[to] = distance;
        if (rounding == TO_F32) ((global uint *)to_distances)[to] = bits;
        if (rounding == TO_F16) vstore_half_rte(as_float(bits), to, (global half *)to_distances);
        if (rounding == TO_BF16) ((global ushort *)to_distances)[to] = (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    }
}
