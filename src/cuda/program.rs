//! A program that CUDA has loaded, and its kernels.

use std::collections::HashMap;
use std::ffi::CString;
use std::sync::Arc;

use super::card::Card;
use super::driver::{Driver, Handle};
use super::ptx::{self, Edited, Entry};
use crate::model::{Blame, Error, ErrorKind, Result};
use crate::opencl::{Built, Failure};

/// `CU_JIT_ERROR_LOG_BUFFER` and `CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES`
const LOG_OPTIONS: [u32; 2] = [5, 6];

/// `CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK`
const GROUP_LIMIT: u32 = 0;

/// `CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES`
const DYNAMIC_LIMIT: u32 = 8;

pub(crate) struct Program {
    card: Arc<Card>,
    module: Handle,
    functions: HashMap<String, Function>,
}

pub(super) struct Function {
    pub handle: Handle,
    pub parameters: usize,
    pub dynamic_bytes: usize,
    group_limit: usize,
}

impl Program {
    /// `ptx` is as NVIDIA's OpenCL compiled it.
    pub(super) fn load(card: &Arc<Card>, ptx: &str) -> Built<Self> {
        let Edited { text, entries } = ptx::edit(ptx).map_err(Failure::Rejected)?;
        Self::load_edited(card, &text, entries).map_err(|error| match error.kind() {
            ErrorKind::OutOfMemory => Failure::Passing(error),
            _ => Failure::Rejected(error),
        })
    }

    fn load_edited(card: &Arc<Card>, text: &str, entries: Vec<Entry>) -> Result<Self> {
        let (text, mut log) = (c_string(text)?, vec![0_u8; 4096]);
        let mut values = [log.as_mut_ptr().expose_provenance(), log.len()];
        // SAFETY: the text ends in a zero, and the two options give the log and its true length.
        let module = card.value("cuModuleLoadDataEx", |driver, module| unsafe {
            let (options, values) = (LOG_OPTIONS.as_ptr(), values.as_mut_ptr());
            (driver.cuModuleLoadDataEx)(module, text.as_ptr(), 2, options, values)
        });
        let module = module.map_err(|error| {
            let log = String::from_utf8_lossy(&log);
            Error::new(error.kind(), format!("{error}:\n{}", log.trim_end_matches('\0')))
        })?;
        let mut program = Self { card: card.clone(), module, functions: HashMap::new() };
        for entry in entries {
            let function = program.find(&entry)?;
            program.functions.insert(entry.name, function);
        }
        Ok(program)
    }

    fn find(&self, &Entry { ref name, parameters, dynamic_bytes }: &Entry) -> Result<Function> {
        let (card, name) = (&self.card, c_string(name)?);
        // SAFETY: the module is live, the name ends in a zero, and the pointer is to a live handle.
        let handle = card.value("cuModuleGetFunction", |driver, function| unsafe {
            (driver.cuModuleGetFunction)(function, self.module, name.as_ptr())
        })?;
        if dynamic_bytes > 0 {
            // SAFETY: the function is live.
            card.call("cuFuncSetAttribute", |driver| unsafe {
                (driver.cuFuncSetAttribute)(handle, DYNAMIC_LIMIT, dynamic_bytes as i32)
            })?;
        }
        // SAFETY: the function is live, and the pointer is to a live integer.
        let group_limit: i32 = card.value("cuFuncGetAttribute", |driver, value| unsafe {
            (driver.cuFuncGetAttribute)(value, GROUP_LIMIT, handle)
        })?;
        Ok(Function { handle, parameters, dynamic_bytes, group_limit: group_limit as usize })
    }

    pub(super) fn function(&self, kernel: &str) -> Result<&Function> {
        let missing = || Error::invalid(format!("the program has no kernel {kernel}"));
        self.functions.get(kernel).ok_or_else(missing)
    }

    pub(crate) fn group_limit(&self, kernel: &str) -> Result<usize> {
        Ok(self.function(kernel)?.group_limit)
    }

    /// Fails if the card cannot run the kernel in work-groups of this size.
    pub(crate) fn check_fits(&self, kernel: &str, group_size: usize) -> Result<()> {
        self.function(kernel)?.check_fits(group_size)
    }
}

impl Function {
    pub fn check_fits(&self, group_size: usize) -> Result<()> {
        let limit = self.group_limit;
        if group_size <= limit {
            return Ok(());
        }
        let message = format!("a work-group of {group_size} is over the limit of {limit}");
        Err(Error::new(ErrorKind::Unsupported, message).blaming(Blame::Build))
    }
}

fn c_string(text: &str) -> Result<CString> {
    CString::new(text).map_err(|error| Error::new(ErrorKind::Unsupported, error.to_string()))
}

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: this owns the module, and the call waits for its kernels.
        let unload = |driver: &Driver| unsafe { (driver.cuModuleUnload)(self.module) };
        self.card.clean_up("cuModuleUnload", unload);
    }
}
