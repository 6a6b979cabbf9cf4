//! Turns a panic into an error, since other crates' readers do panic on some damaged files.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use anyhow::{Result, bail};

thread_local! {
    static IS_CATCHING: Cell<bool> = const { Cell::new(false) };
}

pub fn catching_panics<T>(read: impl FnOnce() -> Result<T>) -> Result<T> {
    static QUIETEN: Once = Once::new();
    QUIETEN.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |panic| match IS_CATCHING.get() {
            true => log::debug!("{panic}"),
            false => usual(panic),
        }));
    });
    IS_CATCHING.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(read));
    IS_CATCHING.set(false);
    outcome.unwrap_or_else(|_| bail!("the file is damaged: its parts do not agree with each other"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error() {
        let error = catching_panics::<()>(|| panic!("out of range")).unwrap_err();
        assert!(error.to_string().contains("damaged"));
        assert_eq!(catching_panics(|| Ok(7)).unwrap(), 7);
    }
}
