//! The other entry points that `ocl` calls, for a program that uses it beside this crate.

use std::ffi::{c_char, c_void};

use ocl::ffi::{cl_image_desc as ImageShape, cl_image_format as ImageFormat};

use super::{Callback, ContextCallback, Ptr};

type EventCallback = Option<extern "C" fn(Ptr, i32, Ptr)>;

forward! {
    fn clRetainDevice(device: Ptr) -> i32;
    fn clReleaseDevice(device: Ptr) -> i32;
    fn clCreateContextFromType(properties: *const isize, device_type: u64,
        callback: ContextCallback, data: Ptr, status: *mut i32) -> Ptr;
    fn clRetainContext(context: Ptr) -> i32;
    fn clGetContextInfo(context: Ptr, key: u32, room: usize, value: Ptr, size: *mut usize) -> i32;
    fn clRetainCommandQueue(queue: Ptr) -> i32;
    fn clGetCommandQueueInfo(queue: Ptr, key: u32, room: usize, value: Ptr,
        size: *mut usize) -> i32;
    fn clCreateSubBuffer(buffer: Ptr, flags: u64, buffer_create_type: u32,
        buffer_create_info: *const c_void, status: *mut i32) -> Ptr;
    fn clCreateImage(context: Ptr, flags: u64, image_format: *const ImageFormat,
        image_desc: *const ImageShape, host: Ptr, status: *mut i32) -> Ptr;
    fn clRetainMemObject(buffer: Ptr) -> i32;
    fn clGetSupportedImageFormats(context: Ptr, flags: u64, image_type: u32, num_entries: u32,
        image_formats: *mut ImageFormat, num_image_formats: *mut u32) -> i32;
    fn clGetMemObjectInfo(buffer: Ptr, key: u32, room: usize, value: Ptr, size: *mut usize) -> i32;
    fn clGetImageInfo(image: Ptr, key: u32, room: usize, value: Ptr, size: *mut usize) -> i32;
    fn clCreateSampler(context: Ptr, normalize_coords: u32, addressing_mode: u32, filter_mode: u32,
        status: *mut i32) -> Ptr;
    fn clRetainSampler(sampler: Ptr) -> i32;
    fn clReleaseSampler(sampler: Ptr) -> i32;
    fn clGetSamplerInfo(sampler: Ptr, key: u32, room: usize, value: Ptr, size: *mut usize) -> i32;
    fn clRetainProgram(program: Ptr) -> i32;
    fn clCompileProgram(program: Ptr, num_devices: u32, device_list: *const Ptr,
        options: *const c_char, num_input_headers: u32, input_headers: *const Ptr,
        header_include_names: *const *const c_char, callback: Callback, data: Ptr) -> i32;
    fn clLinkProgram(context: Ptr, num_devices: u32, device_list: *const Ptr,
        options: *const c_char, num_input_programs: u32, input_programs: *const Ptr,
        callback: Callback, data: Ptr, status: *mut i32) -> Ptr;
    fn clRetainKernel(kernel: Ptr) -> i32;
    fn clGetKernelArgInfo(kernel: Ptr, arg_indx: u32, key: u32, room: usize, value: Ptr,
        size: *mut usize) -> i32;
    fn clCreateUserEvent(context: Ptr, status: *mut i32) -> Ptr;
    fn clRetainEvent(event: Ptr) -> i32;
    fn clSetUserEventStatus(event: Ptr, execution_status: i32) -> i32;
    fn clSetEventCallback(event: Ptr, command_exec_callback_type: i32, callback: EventCallback,
        data: Ptr) -> i32;
    fn clEnqueueReadBufferRect(queue: Ptr, buffer: Ptr, blocking: u32, buffer_origin: *const usize,
        host_origin: *const usize, region: *const usize, buffer_row_pitch: usize,
        buffer_slc_pitch: usize, host_row_pitch: usize, host_slc_pitch: usize, host: Ptr,
        count: u32, after: *const Ptr, event: *mut Ptr) -> i32;
    fn clEnqueueWriteBufferRect(queue: Ptr, buffer: Ptr, blocking: u32, buffer_origin: *const usize,
        host_origin: *const usize, region: *const usize, buffer_row_pitch: usize,
        buffer_slc_pitch: usize, host_row_pitch: usize, host_slc_pitch: usize, host: *const c_void,
        count: u32, after: *const Ptr, event: *mut Ptr) -> i32;
    fn clEnqueueFillBuffer(queue: Ptr, buffer: Ptr, pattern: *const c_void, pattern_size: usize,
        offset: usize, size: usize, count: u32, after: *const Ptr, event: *mut Ptr) -> i32;
    fn clEnqueueCopyBuffer(queue: Ptr, src_buffer: Ptr, dst_buffer: Ptr, src_offset: usize,
        dst_offset: usize, bytes: usize, count: u32, after: *const Ptr, event: *mut Ptr) -> i32;
    fn clEnqueueCopyBufferRect(queue: Ptr, src_buffer: Ptr, dst_buffer: Ptr,
        src_origin: *const usize, dst_origin: *const usize, region: *const usize,
        src_row_pitch: usize, src_slc_pitch: usize, dst_row_pitch: usize, dst_slc_pitch: usize,
        count: u32, after: *const Ptr, event: *mut Ptr) -> i32;
    fn clEnqueueReadImage(queue: Ptr, image: Ptr, blocking: u32, origin: *const usize,
        region: *const usize, row_pitch: usize, slc_pitch: usize, host: Ptr, count: u32,
        after: *const Ptr, event: *mut Ptr) -> i32;
    fn clEnqueueWriteImage(queue: Ptr, image: Ptr, blocking: u32, origin: *const usize,
        region: *const usize, input_row_pitch: usize, input_slc_pitch: usize, host: *const c_void,
        count: u32, after: *const Ptr, event: *mut Ptr) -> i32;
    fn clEnqueueFillImage(queue: Ptr, image: Ptr, fill_color: *const c_void, origin: *const usize,
        region: *const usize, count: u32, after: *const Ptr, event: *mut Ptr) -> i32;
    fn clEnqueueCopyImage(queue: Ptr, src_image: Ptr, dst_image: Ptr, src_origin: *const usize,
        dst_origin: *const usize, region: *const usize, count: u32, after: *const Ptr,
        event: *mut Ptr) -> i32;
    fn clEnqueueCopyImageToBuffer(queue: Ptr, src_image: Ptr, dst_buffer: Ptr,
        src_origin: *const usize, region: *const usize, dst_offset: usize, count: u32,
        after: *const Ptr, event: *mut Ptr) -> i32;
    fn clEnqueueCopyBufferToImage(queue: Ptr, src_buffer: Ptr, dst_image: Ptr, src_offset: usize,
        dst_origin: *const usize, region: *const usize, count: u32, after: *const Ptr,
        event: *mut Ptr) -> i32;
    fn clEnqueueMapImage(queue: Ptr, image: Ptr, blocking: u32, map_flags: u64,
        origin: *const usize, region: *const usize, image_row_pitch: *mut usize,
        image_slc_pitch: *mut usize, count: u32, after: *const Ptr, event: *mut Ptr,
        status: *mut i32) -> Ptr;
    fn clEnqueueMigrateMemObjects(queue: Ptr, num_mem_objects: u32, mem_objects: *const Ptr,
        flags: u64, count: u32, after: *const Ptr, event: *mut Ptr) -> i32;
    fn clEnqueueTask(queue: Ptr, kernel: Ptr, count: u32, after: *const Ptr,
        event: *mut Ptr) -> i32;
    fn clEnqueueMarkerWithWaitList(queue: Ptr, count: u32, after: *const Ptr,
        event: *mut Ptr) -> i32;
    fn clEnqueueBarrierWithWaitList(queue: Ptr, count: u32, after: *const Ptr,
        event: *mut Ptr) -> i32;
    fn clGetExtensionFunctionAddressForPlatform(platform: Ptr, func_name: *const c_char) -> Ptr;
    fn clCreateFromGLBuffer(context: Ptr, flags: u64, bufobj: u32, status: *mut i32) -> Ptr;
    fn clCreateFromGLTexture(context: Ptr, flags: u64, texture_target: u32, miplevel: i32,
        texture: u32, status: *mut i32) -> Ptr;
    fn clCreateFromGLRenderbuffer(context: Ptr, flags: u64, renderbuffer: u32,
        status: *mut i32) -> Ptr;
    fn clEnqueueAcquireGLObjects(queue: Ptr, num_objects: u32, mem_objects: *const Ptr, count: u32,
        after: *const Ptr, event: *mut Ptr) -> i32;
    fn clEnqueueReleaseGLObjects(queue: Ptr, num_objects: u32, mem_objects: *const Ptr, count: u32,
        after: *const Ptr, event: *mut Ptr) -> i32;
    fn clGetGLContextInfoKHR(properties: *const isize, key: u32, room: usize, value: Ptr,
        size: *mut usize) -> i32;
    fn clCreateFromGLTexture2D(context: Ptr, flags: u64, texture_target: u32, miplevel: i32,
        texture: u32, status: *mut i32) -> Ptr;
    fn clCreateFromGLTexture3D(context: Ptr, flags: u64, texture_target: u32, miplevel: i32,
        texture: u32, status: *mut i32) -> Ptr;
}
