//! Variables of the environment that are meant for the tests alone.

/// A release build has none.
pub(crate) fn test_switch(name: &str) -> Option<String> {
    cfg!(debug_assertions).then(|| std::env::var(name).ok()).flatten()
}
