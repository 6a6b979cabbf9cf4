//! Asks for large pages, where small ones would cost a fault or a missed cache each.

/// The size of a large page on x86-64, and a multiple of every system's small one.
const HUGE_PAGE: usize = 2 << 20;

/// Call it before the values are first written. It does nothing on systems other than Linux.
pub(crate) fn prefer_huge_pages<T>(values: &mut [T]) {
    let skipped = values.as_ptr().addr().wrapping_neg() % HUGE_PAGE;
    let bytes = size_of_val(values).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if bytes > 0 {
        // SAFETY: the range is ours and starts a page, and this advice changes none of its contents.
        #[cfg(target_os = "linux")]
        unsafe {
            libc::madvise(values.as_mut_ptr().byte_add(skipped).cast(), bytes, libc::MADV_HUGEPAGE)
        };
    }
}
