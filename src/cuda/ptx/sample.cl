// `sample.ptx` is what NVIDIA's OpenCL, in driver 580, compiled from this for an H100.

kernel void places(global uint *out, float8 wide) {
    local uint few[64];
    few[get_local_id(0)] = get_group_id(0) + get_group_id(1) * get_num_groups(0) + get_num_groups(1);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(1) * get_global_size(0) + get_global_id(0)] = few[63 - get_local_id(0)] + (uint)wide.s7;
}

kernel __attribute__((reqd_work_group_size(128, 1, 1))) void large(global uint *out) {
    local uint ring[25000] __attribute__((aligned(128))), ring2[128];
    ring[out[0]] = ring2[get_local_id(0)] = out[1];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = ring[out[2]] + ring2[out[3]];
}

kernel void nothing(void) {}
