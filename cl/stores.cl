// Writes indices and distances in the types that the caller wants.

#pragma OPENCL EXTENSION cl_khr_fp64 : enable

// As `Rounding` in `kernels/exchange.rs`.
#define TO_F64 0
#define TO_F32 1
#define TO_F16 2
#define TO_BF16 3

// It has 64 bits if the indices `are_wide`, and counts from the start of its cloud unless `cloud_size` is 0.
INLINE void store_index(global uint *indices, ulong at, uint index, uint cloud_size, uint are_wide) {
    const long own = index == UINT_MAX ? -1 : (long)(cloud_size ? index % cloud_size : index);
    if (are_wide) ((global long *)indices)[at] = own;
    else indices[at] = (uint)own;
}

// It reaches 16 bits by way of f32, as PyTorch's do.
INLINE void store_distance(global double *distances, ulong at, double distance, uint rounding) {
    const uint bits = as_uint((float)distance);
    if (rounding == TO_F64) distances[at] = distance;
    if (rounding == TO_F32) ((global uint *)distances)[at] = bits;
    if (rounding == TO_F16) vstore_half_rte(as_float(bits), at, (global half *)distances);
    if (rounding == TO_BF16) ((global ushort *)distances)[at] = isnan(distance) ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}
