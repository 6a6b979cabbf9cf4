//! Building programs.

use std::collections::HashMap;
use std::ffi::CStr;
use std::ptr::null_mut;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use ocl::ffi;

use super::cache::{Built, Failure};
use super::core::Core;
use super::driver::Handle;
use super::event::Event;
use super::fork::refuse_after_fork;
use super::kernel::{Arg, Grid, KernelObject, in_kernel};
use super::queue::Queue;
use super::source::Source;
use super::{source, status};
use crate::model::{Error, ErrorKind, Result};
use crate::system::lock;

const OPTIONS: &CStr = c"-cl-std=CL1.2";

/// Some drivers count a build's warnings on the caller's stderr. The option `-w` would also silence
/// those that a hook turns into errors.
const NO_WARNINGS: &str = "#pragma clang diagnostic ignored \"-Weverything\"\n";

pub(crate) struct Program {
    /// A kernel that did not build is not tried again.
    kernels: Mutex<HashMap<&'static str, Result<Arc<KernelObject>>>>,
    handle: Handle,
    core: Arc<Core>,
}

impl Queue {
    /// Queues a kernel. The arguments must have the types that the kernel declares.
    ///
    /// On PoCL, a kernel's widest grid yet waits for all earlier work and then for itself.
    pub(crate) fn launch(
        &self,
        program: &Program,
        kernel: &'static str,
        grid: Grid,
        args: &[Arg],
    ) -> Result<Event> {
        self.core().check_owns("program", program.core())?;
        program.kernel(kernel)?.launch(self, grid, args).map_err(|error| in_kernel(kernel, error))
    }

    /// The same for a driver that reports a kernel's failure at the queue's next wait.
    pub(crate) fn launch_without_event(
        &self,
        program: &Program,
        kernel: &'static str,
        grid: Grid,
        args: &[Arg],
    ) -> Result<()> {
        self.core().check_owns("program", program.core())?;
        let launched = program.kernel(kernel)?.launch_without_event(self, grid, args);
        launched.map_err(|error| in_kernel(kernel, error))
    }
}

impl Program {
    /// The largest work-group that the driver says it can run this kernel with. NVIDIA's figure
    /// can be lower than what it does run.
    pub(crate) fn group_limit(&self, kernel: &'static str) -> Result<usize> {
        Ok(self.kernel(kernel)?.group_limit())
    }

    /// Fails if the device cannot run the kernel in work-groups of this size.
    pub(crate) fn check_fits(&self, kernel: &'static str, group_size: usize) -> Result<()> {
        self.kernel(kernel)?.check_fits(&self.core.limits, group_size)
    }

    pub(super) fn core(&self) -> &Core {
        &self.core
    }

    pub(super) fn kernel(&self, name: &'static str) -> Result<Arc<KernelObject>> {
        refuse_after_fork()?;
        let mut kernels = lock(&self.kernels);
        if let Some(kernel) = kernels.get(name) {
            return kernel.clone();
        }
        let kernel = KernelObject::new(&self.core, &self.handle, name).map(Arc::new);
        if kernel.as_ref().err().is_none_or(|error| error.blame().is_some()) {
            kernels.insert(name, kernel.clone());
        }
        kernel
    }

    pub(super) fn build(core: &Arc<Core>, source: &Source) -> Built<Self> {
        let mut handle = build_from_text(core, source)?;
        if source.rewrite_binary.is_some() {
            handle = from_binary(core, rewritten_binary(core, &handle, source)?.as_bytes())?;
            compile(core, &handle, &source.title())?;
        }
        Ok(Self { kernels: Mutex::default(), handle, core: Arc::clone(core) })
    }
}

/// The program's compiled form, on a driver where that is text.
pub(super) fn compile_to_text(core: &Core, source: &Source) -> Built<String> {
    rewritten_binary(core, &build_from_text(core, source)?, source)
}

fn build_from_text(core: &Core, source: &Source) -> Built<Handle> {
    let (started, title) = (Instant::now(), source.title());
    let text = NO_WARNINGS.to_owned() + &source.text();
    #[cfg(test)]
    let text = core.driver().with_planted_faults(text);
    let handle = from_text(core, &text)?;
    compile(core, &handle, &title).map_err(|failure| match failure {
        Failure::Rejected(error) if !source.hook.is_empty() => {
            let message = error.to_string();
            let log = message.split_once('\n').map_or(&*message, |(_, log)| log);
            let log = source::with_own_lines(&text, log);
            Failure::Rejected(Error::invalid(format!("the hook does not compile:\n{log}")))
        }
        failure => failure,
    })?;
    let time = started.elapsed();
    log::debug!(
        "built {title} in {time:.0?} with {:?}",
        Vec::from_iter(source.defines.lines().map(|line| line.trim_start_matches("#define ")))
    );
    if time.as_secs() >= 1 {
        log::info!("compiling {title} took {time:.1?}; most drivers keep it for the next run");
    }
    Ok(handle)
}

fn rewritten_binary(core: &Core, program: &Handle, source: &Source) -> Built<String> {
    let replacements = source.rewrite_binary.unwrap_or_default();
    source::rewrite(binary(core, program)?, replacements).map_err(Failure::Rejected)
}

fn from_text(core: &Core, text: &str) -> Result<Handle> {
    // SAFETY: the context is live, and there is one string, given with its length.
    core.driver().create("clCreateProgramWithSource", ffi::clReleaseProgram, |status| unsafe {
        ffi::clCreateProgramWithSource(core.raw(), 1, &text.as_ptr().cast(), &text.len(), status)
    })
}

fn from_binary(core: &Core, binary: &[u8]) -> Built<Handle> {
    let (device, size, start) = (core.device(), binary.len(), binary.as_ptr());
    let mut rejected = false;
    let handle =
        core.driver().create("clCreateProgramWithBinary", ffi::clReleaseProgram, |status| {
            // SAFETY: the context is live, and there is one device and one binary with its length.
            let program = unsafe {
                ffi::clCreateProgramWithBinary(
                    core.raw(),
                    1,
                    &device,
                    &size,
                    &start,
                    null_mut(),
                    status,
                )
            };
            rejected = *status == ffi::CL_INVALID_BINARY;
            program
        });
    handle.map_err(if rejected { Failure::Rejected } else { Failure::Passing })
}

fn compile(core: &Core, program: &Handle, title: &str) -> Built<()> {
    let (driver, device, program) = (core.driver(), core.device(), program.raw());
    // SAFETY: the program is live and of this device, and with no callback the call blocks.
    let built = driver.status("clBuildProgram", || unsafe {
        ffi::clBuildProgram(program, 1, &device, OPTIONS.as_ptr(), None, null_mut())
    })?;
    match built {
        ffi::CL_SUCCESS => Ok(()),
        // NVIDIA reports an error in PTX, inline or not, as an invalid binary.
        ffi::CL_BUILD_PROGRAM_FAILURE | ffi::CL_INVALID_BINARY | ffi::CL_INVALID_BUILD_OPTIONS => {
            // SAFETY: the program is live, and `text` passes as much room as it says.
            let log = driver.text("clGetProgramBuildInfo", |room, value, size| unsafe {
                let key = ffi::CL_PROGRAM_BUILD_LOG;
                ffi::clGetProgramBuildInfo(program, device, key, room, value, size)
            })?;
            let error = status::error("clBuildProgram", built);
            Err(Failure::Rejected(Error::new(error.kind(), format!("{error} for {title}:\n{log}"))))
        }
        failure => Err(driver.error("clBuildProgram", failure).into()),
    }
}

/// The program's binary for the engine's device. A context of the caller's may have others too.
fn binary(core: &Core, program: &Handle) -> Result<Vec<u8>> {
    let (driver, program) = (program.driver(), program.raw());
    let for_each_device = |key| {
        // SAFETY: the program is live, and `values` passes as much room as it says.
        driver.values::<usize>("clGetProgramInfo", |room, value, size| unsafe {
            ffi::clGetProgramInfo(program, key, room, value, size)
        })
    };
    let devices = for_each_device(ffi::CL_PROGRAM_DEVICES)?;
    let sizes = for_each_device(ffi::CL_PROGRAM_BINARY_SIZES)?;
    let mut binaries: Vec<_> = sizes.iter().map(|&bytes| vec![0_u8; bytes]).collect();
    let mut targets: Vec<_> = binaries.iter_mut().map(Vec::as_mut_ptr).collect();
    // SAFETY: each device has a target of the size that the driver just gave.
    driver.call("clGetProgramInfo", || unsafe {
        let (room, value) = (size_of_val(&*targets), targets.as_mut_ptr().cast());
        ffi::clGetProgramInfo(program, ffi::CL_PROGRAM_BINARIES, room, value, null_mut())
    })?;
    let own = devices.into_iter().zip(binaries).find(|(device, _)| *device == core.device().addr());
    own.map(|(_, binary)| binary)
        .ok_or_else(|| Error::new(ErrorKind::Driver, "the program has no binary for its device"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::opencl::tests::{ADD, context, source};

    #[test]
    fn a_program_builds_again_from_its_binary() {
        let first = context().program(&source("add.cl", ADD)).unwrap();
        let core = &first.core;
        let Ok(second) = from_binary(core, &binary(core, &first.handle).unwrap()) else {
            panic!("the driver refused its own binary")
        };
        assert!(compile(core, &second, "add.cl").is_ok());
        assert!(KernelObject::new(core, &second, "add").unwrap().group_limit() > 0);
    }
}
