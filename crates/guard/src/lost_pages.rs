//! Survives a mapped file that loses pages. The system answers a touch of one with SIGBUS, which
//! would end the process, and with it a whole batch or the program that uses the library.
#![allow(unsafe_code, reason = "a signal handler, which replaces part of a mapping")]

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::{mem, ptr};

use rustix::mm::{MapFlags, ProtFlags, mmap_anonymous};

/// A handler can take no lock, so the table is fixed. A conversion needs a slot or two, and a few for
/// each worker that reads binaries.
static SLOTS: [Slot; 1024] = [const { Slot::free() }; _];
/// The handler that was there before, and the size of a page.
static INSTALLED: OnceLock<(libc::sigaction, usize)> = OnceLock::new();

struct Slot {
    /// Zero while it is free.
    start: AtomicUsize,
    end: AtomicUsize,
    has_lost_pages: AtomicBool,
}

impl Slot {
    const fn free() -> Self {
        let has_lost_pages = AtomicBool::new(false);
        Self { start: AtomicUsize::new(0), end: AtomicUsize::new(0), has_lost_pages }
    }

    /// Where its mapping ends, if `address` lies in that.
    fn end_after(&self, address: usize) -> Option<usize> {
        let (start, end) = (self.start.load(SeqCst), self.end.load(SeqCst));
        // Another mapping may have taken the slot between the two loads.
        let holds =
            start != 0 && (start..end).contains(&address) && self.start.load(SeqCst) == start;
        holds.then_some(end)
    }
}

/// While it lives, a mapping reads as zeros from its first lost page on. It must go before the mapping.
pub struct Guard(&'static Slot);

impl Guard {
    /// None if too many mappings are guarded.
    pub fn new(mapping: &memmap2::Mmap) -> Option<Self> {
        INSTALLED.get_or_init(install);
        let start = mapping.as_ptr().addr();
        let claim = |slot: &&Slot| slot.start.compare_exchange(0, start, SeqCst, SeqCst).is_ok();
        let slot = SLOTS.iter().find(claim)?;
        slot.has_lost_pages.store(false, SeqCst);
        slot.end.store(start + mapping.len(), SeqCst);
        Some(Self(slot))
    }

    /// Whether a page was touched that the file no longer has.
    pub fn has_lost_pages(&self) -> bool {
        self.0.has_lost_pages.load(SeqCst)
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        self.0.end.store(0, SeqCst);
        self.0.start.store(0, SeqCst);
    }
}

fn install() -> (libc::sigaction, usize) {
    // SAFETY: zeros are a valid `sigaction`, and the handler has the type that SA_SIGINFO asks for.
    unsafe {
        let (mut ours, mut earlier): (libc::sigaction, _) = (mem::zeroed(), mem::zeroed());
        ours.sa_sigaction = on_bus_error as *const () as usize;
        ours.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        libc::sigaction(libc::SIGBUS, &ours, &mut earlier);
        (earlier, rustix::param::page_size())
    }
}

/// When it returns, the touch is repeated.
extern "C" fn on_bus_error(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    let Some((earlier, page_size)) = INSTALLED.get() else { return };
    // SAFETY: the system passes a valid `info`. A positive code means that it has an address.
    let touched = unsafe { ((*info).si_code > 0).then(|| (*info).si_addr().addr()) };
    let guarded =
        |address| SLOTS.iter().find_map(|slot| Some((slot, address, slot.end_after(address)?)));
    if let Some((slot, address, end)) = touched.and_then(guarded) {
        slot.has_lost_pages.store(true, SeqCst);
        let page = address / page_size * page_size;
        let (at, flags) = (ptr::without_provenance_mut(page), MapFlags::PRIVATE | MapFlags::FIXED);
        // SAFETY: the range lies in a read-only mapping, which the interrupted thread keeps alive.
        if unsafe { mmap_anonymous(at, end - page, ProtFlags::READ, flags) }.is_ok() {
            return;
        }
    }
    // SAFETY: both calls are allowed in a handler. The signal is not ours, so it goes where it went before.
    unsafe {
        libc::sigaction(signal, earlier, ptr::null_mut());
        if touched.is_none() {
            libc::raise(signal);
        }
    }
}
