// The known-answer test of the CUDA launcher. Each kernel uses what one of the edits of the PTX, or
// the passing of arguments, could break.

#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL FP_CONTRACT OFF

#define MAX_GROUP_SIZE 256

// Writes what each work-item is told of its place, as the work-item at the group's other end hears it
// through local memory, and counts the work-items.
kernel void probe_grid(global uint4 *places, volatile global uint *count) {
    local uint4 shares[MAX_GROUP_SIZE];
    const uint item = get_local_id(0);
    shares[item] = (uint4)(get_group_id(0), get_group_id(1), get_num_groups(0) * get_num_groups(1), item);
    barrier(CLK_LOCAL_MEM_FENCE);
    places[get_global_id(1) * get_global_size(0) + get_global_id(0)] = shares[get_local_size(0) - 1 - item];
    atomic_inc(count);
}

// Writes a product and a sum that are rounded apart, the same rounded once, a root and a quotient.
kernel void probe_arithmetic(global double *results, uint small, ulong value, float8 wide) {
    const double x = as_double(value), y = wide.s0;
    results[0] = x * x + y;
    results[1] = fma(x + (small - 1), x, y);
    results[2] = sqrt(x);
    results[3] = wide.s7 / x;
}

kernel void probe_halt(global uint *halt, global uint *notice) { *halt = *notice = 1; }
