// Widens the caller's values to f64, exactly. Needs fp64.
//
// Parameters
//   FLUSHES_F32  1 where the device may turn f32 denormals into zero

#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL FP_CONTRACT OFF

// widen4_T reads elements 4 * at to 4 * at + 3 of a row that is aligned to four elements.
#define DEFINE_WIDENING(type)                                                     \
    INLINE double widen_##type(global const type *row, uint at) { return row[at]; } \
    INLINE double4 widen4_##type(global const type *row, uint at) {               \
        return convert_double4(((global const type##4 *)row)[at]);                \
    }

DEFINE_WIDENING(double)
DEFINE_WIDENING(uchar)
DEFINE_WIDENING(char)

INLINE double widen_half(global const half *row, uint at) { return vload_half(at, row); }
INLINE double4 widen4_half(global const half *row, uint at) {
    return convert_double4(vloada_half4(at, row));
}

#if FLUSHES_F32
INLINE double widen_float(global const float *row, uint at) {
    const uint bits = ((global const uint *)row)[at];
    if (bits & 0x7f800000u) return as_float(bits);
    return (double)(bits & 0x7fffffu) * (bits >> 31 ? -0x1p-149 : 0x1p-149);
}
INLINE double4 widen4_float(global const float *row, uint at) {
    return (double4)(widen_float(row, 4 * at), widen_float(row, 4 * at + 1),
                     widen_float(row, 4 * at + 2), widen_float(row, 4 * at + 3));
}
#else
DEFINE_WIDENING(float)
#endif
