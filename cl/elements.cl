// Widens the caller's values to f64, exactly, or narrows them to f32 for an estimate. Needs fp64.
//
// Parameters
//   FLUSHES_F32  1 where the device may turn f32 denormals into zero

#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL FP_CONTRACT OFF

// A `One_T` is element `at` of a row, and a `Four_T` is elements 4 * at to 4 * at + 3 of a row that is
// aligned to four elements, or of any row if it is gathered. Loading and widening are apart, so that a
// kernel can start several loads before it waits for the first.
#define DEFINE_LOADS(type)                                                                       \
    typedef type One_##type;                                                                     \
    INLINE type load1_##type(global const type *row, uint at) { return row[at]; }                \
    typedef type##4 Four_##type;                                                                 \
    INLINE type##4 load4_##type(global const type *row, uint at) { return ((global const type##4 *)row)[at]; } \
    INLINE type##4 gather4_##type(global const type *row, uint at) { return vload4(at, row); }   \
    INLINE float narrow_##type(global const type *row, uint at) { return row[at]; }
#define DEFINE_WIDENING(type)                                                       \
    INLINE double widen_##type(global const type *row, uint at) { return row[at]; } \
    INLINE double widen1_##type(type one) { return one; }                           \
    INLINE double4 widen4_##type(Four_##type four) { return convert_double4(four); }

DEFINE_LOADS(double)
DEFINE_LOADS(float)
DEFINE_LOADS(uchar)
DEFINE_LOADS(char)
DEFINE_WIDENING(double)
DEFINE_WIDENING(uchar)
DEFINE_WIDENING(char)

typedef ushort One_half;
INLINE ushort load1_half(global const half *row, uint at) { return ((global const ushort *)row)[at]; }
INLINE double widen1_half(ushort one) { return vload_half(0, (const half *)&one); }
typedef float4 Four_half;
INLINE float4 load4_half(global const half *row, uint at) { return vloada_half4(at, row); }
INLINE float4 gather4_half(global const half *row, uint at) { return vload_half4(at, row); }
INLINE float narrow_half(global const half *row, uint at) { return vload_half(at, row); }
INLINE double widen_half(global const half *row, uint at) { return vload_half(at, row); }
INLINE double4 widen4_half(float4 four) { return convert_double4(four); }

#if FLUSHES_F32
INLINE double widen_bits(uint bits) {
    if (bits & 0x7f800000u) return as_float(bits);
    return (double)(bits & 0x7fffffu) * (bits >> 31 ? -0x1p-149 : 0x1p-149);
}
INLINE double widen_float(global const float *row, uint at) { return widen_bits(((global const uint *)row)[at]); }
INLINE double widen1_float(float one) { return widen_bits(as_uint(one)); }
INLINE double4 widen4_float(float4 four) {
    const uint4 bits = as_uint4(four);
    return (double4)(widen_bits(bits.x), widen_bits(bits.y), widen_bits(bits.z), widen_bits(bits.w));
}
#else
DEFINE_WIDENING(float)
#endif

// A bf16 is the leading half of an f32.
typedef struct {
    ushort bits;
} bfloat;
INLINE float4 floats_of_bfloats(uint2 four) { return as_float4((uint4)(four.x << 16, four.x & ~0xffffu, four.y << 16, four.y & ~0xffffu)); }
typedef ushort One_bfloat;
INLINE ushort load1_bfloat(global const bfloat *row, uint at) { return row[at].bits; }
INLINE double widen1_bfloat(ushort one) { return widen1_float(as_float((uint)one << 16)); }
typedef float4 Four_bfloat;
INLINE float4 load4_bfloat(global const bfloat *row, uint at) { return floats_of_bfloats(((global const uint2 *)row)[at]); }
INLINE float4 gather4_bfloat(global const bfloat *row, uint at) { return floats_of_bfloats(as_uint2(vload4(at, (global const ushort *)row))); }
INLINE float narrow_bfloat(global const bfloat *row, uint at) { return as_float((uint)row[at].bits << 16); }
INLINE double widen_bfloat(global const bfloat *row, uint at) { return widen1_bfloat(row[at].bits); }
#define widen4_bfloat widen4_float
