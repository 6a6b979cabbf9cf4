//! Ends the program as any error does, where Rust would abort it for want of memory.
//!
//! What is read is reserved fallibly, so that the message can name it. This is for the rest: a limit
//! may be met by any small value, by a thread's start, or inside another crate.

use std::sync::OnceLock;

static CLEAN_UP: OnceLock<Box<dyn Fn() + Send + Sync>> = OnceLock::new();

/// `clean_up` must not allocate, nor wait for a lock that the failing thread may hold.
pub fn before_ending(clean_up: impl Fn() + Send + Sync + 'static) {
    CLEAN_UP.get_or_init(|| Box::new(clean_up));
}

#[cfg(unix)]
pub fn watch() -> std::io::Result<()> {
    const MESSAGE: &str = "error: there is not enough memory\n";
    static ENDING: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let on_abort = || {
        // An abort for another reason is a fault, and goes on once this returns.
        if std::io::Error::last_os_error().raw_os_error() != Some(libc::ENOMEM) {
            return;
        }
        let _only_one_thread = ENDING.lock();
        CLEAN_UP.get().inspect(|clean_up| clean_up());
        // SAFETY: the message is valid for its length, and a signal's handler may make both calls.
        unsafe {
            libc::write(libc::STDERR_FILENO, MESSAGE.as_ptr().cast(), MESSAGE.len());
            libc::_exit(1);
        }
    };
    // SAFETY: the thread raises this signal itself, after the allocator has returned its failure. So
    // the handler interrupts nothing that it uses.
    unsafe { signal_hook::low_level::register(libc::SIGABRT, on_abort) }.map(drop)
}
