//! Asks for large pages, where rows will be read in no order.

/// The size of a large page on x86-64, and a multiple of every system's small one.
const HUGE_PAGE: usize = 2 << 20;

/// With small pages, each row that is read misses the cache of addresses too. Call it before the
/// bytes are first written. It does nothing on systems other than Linux.
pub(super) fn prefer_huge_pages(bytes: &mut [u8]) {
    let skipped = bytes.as_ptr().addr().wrapping_neg() % HUGE_PAGE;
    let (pages, _) = bytes.get_mut(skipped..).unwrap_or_default().as_chunks_mut::<HUGE_PAGE>();
    if !pages.is_empty() {
        // SAFETY: the range is ours and starts a page, and this advice changes none of its contents.
        #[cfg(target_os = "linux")]
        unsafe {
            libc::madvise(pages.as_mut_ptr().cast(), size_of_val(pages), libc::MADV_HUGEPAGE)
        };
    }
}
