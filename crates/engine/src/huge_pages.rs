//! Asks for huge pages under large tables. Those are read at random, so with small pages most of
//! their time goes to page faults and page walks.
#![allow(unsafe_code, reason = "advice about memory is a system call")]

/// Below this a table fits the processor's page cache, and rounding up would waste too much.
const LEAST: usize = 4 << 20;

/// Advises on all that `list` has allocated. It changes nothing but speed.
pub(crate) fn advise<T>(list: &mut Vec<T>) {
    let bytes = list.capacity() * size_of::<T>();
    #[cfg(target_os = "linux")]
    if bytes >= LEAST {
        // Whole pages at both ends, or the mapping would split and could no longer grow in place.
        let offset = list.as_ptr().addr() % rustix::param::page_size();
        let start = list.as_mut_ptr().wrapping_byte_sub(offset).cast();
        // SAFETY: the pages are mapped, and this advice leaves their content as it is.
        let _ = unsafe {
            rustix::mm::madvise(start, bytes + offset, rustix::mm::Advice::LinuxHugepage)
        };
    }
}

/// `len` copies of `value`, in huge pages if they are many.
pub(crate) fn filled<T: Clone>(len: usize, value: T) -> Vec<T> {
    let mut list = Vec::with_capacity(len);
    advise(&mut list);
    list.resize(len, value);
    list
}

/// The size of a huge page on the usual processors.
pub(crate) const SIZE: usize = 2 << 20;

/// [`SIZE`] bytes of zeros, in one page if the system will.
pub(crate) fn one() -> std::io::Result<memmap2::MmapMut> {
    let page = memmap2::MmapMut::map_anon(SIZE)?;
    #[cfg(target_os = "linux")]
    let _ = page.advise(memmap2::Advice::HugePage);
    Ok(page)
}
