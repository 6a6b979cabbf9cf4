//! OpenCL status codes as errors.

use ocl::ffi::{self, cl_int};

use crate::model::{Blame, Error, ErrorKind};

pub(super) fn error(call: &str, status: cl_int) -> Error {
    let kind = match status {
        ffi::CL_MEM_OBJECT_ALLOCATION_FAILURE
        | ffi::CL_OUT_OF_HOST_MEMORY
        | ffi::CL_INVALID_BUFFER_SIZE => ErrorKind::OutOfMemory,
        _ => ErrorKind::Driver,
    };
    let name = name(status).unwrap_or("an unknown status");
    let error = Error::new(kind, format!("{call} failed with {name} ({status})"));
    match status {
        // Apple's driver builds a kernel only when it is asked for, and reports a failure so.
        ffi::CL_INVALID_KERNEL | ffi::CL_INVALID_PROGRAM_EXECUTABLE => error.blaming(Blame::Build),
        _ => error,
    }
}

/// Names the statuses that the calls this crate makes can return.
fn name(status: cl_int) -> Option<&'static str> {
    macro_rules! one_of {
        ($($name:ident)*) => {
            match status {
                $(ffi::$name => Some(stringify!($name)),)*
                _ => None,
            }
        };
    }
    one_of! {
        CL_DEVICE_NOT_FOUND CL_DEVICE_NOT_AVAILABLE CL_COMPILER_NOT_AVAILABLE
        CL_MEM_OBJECT_ALLOCATION_FAILURE CL_OUT_OF_RESOURCES CL_OUT_OF_HOST_MEMORY
        CL_PROFILING_INFO_NOT_AVAILABLE CL_BUILD_PROGRAM_FAILURE CL_MAP_FAILURE
        CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST CL_INVALID_VALUE CL_INVALID_DEVICE_TYPE
        CL_INVALID_PLATFORM CL_INVALID_DEVICE CL_INVALID_CONTEXT CL_INVALID_QUEUE_PROPERTIES
        CL_INVALID_COMMAND_QUEUE CL_INVALID_HOST_PTR CL_INVALID_MEM_OBJECT CL_INVALID_BINARY
        CL_INVALID_BUILD_OPTIONS CL_INVALID_PROGRAM CL_INVALID_PROGRAM_EXECUTABLE
        CL_INVALID_KERNEL_NAME CL_INVALID_KERNEL_DEFINITION CL_INVALID_KERNEL CL_INVALID_ARG_INDEX
        CL_INVALID_ARG_VALUE CL_INVALID_ARG_SIZE CL_INVALID_KERNEL_ARGS CL_INVALID_WORK_DIMENSION
        CL_INVALID_WORK_GROUP_SIZE CL_INVALID_WORK_ITEM_SIZE CL_INVALID_GLOBAL_OFFSET
        CL_INVALID_EVENT_WAIT_LIST CL_INVALID_EVENT CL_INVALID_OPERATION CL_INVALID_BUFFER_SIZE
        CL_INVALID_GLOBAL_WORK_SIZE CL_INVALID_PROPERTY
    }
}
