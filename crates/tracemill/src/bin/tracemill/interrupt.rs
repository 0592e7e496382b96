//! Lets work that has named temporary files remove them before a signal ends the process.
#![allow(unsafe_code, reason = "system calls about signals")]

use std::sync::mpsc;
use std::time::Duration;
use std::{mem, ptr, thread};

use tracemill::Cancellation;

/// Work that waits for a pipe cannot notice that it is cancelled.
const GRACE: Duration = Duration::from_secs(2);

/// Runs `work`, which SIGINT, SIGTERM and SIGHUP cancel. The process then dies of the signal, as
/// its parent expects. No other thread may be running yet.
pub fn cancel_on_signal<T>(cancellation: &Cancellation, work: impl FnOnce() -> T) -> T {
    let signals = fatal_signals();
    set_mask(libc::SIG_BLOCK, &signals);
    let ((working, ended), switch) = (mpsc::channel::<()>(), cancellation.clone());
    let waiter = thread::spawn(move || {
        let mut signal = 0;
        // SAFETY: both pointers are valid.
        unsafe { libc::sigwait(&signals, &mut signal) };
        switch.cancel();
        let _ = ended.recv_timeout(GRACE);
        set_mask(libc::SIG_UNBLOCK, &signals);
        // SAFETY: it takes only a number.
        unsafe { libc::raise(signal) };
    });
    let outcome = work();
    drop(working);
    if cancellation.check().is_err() {
        let _ = waiter.join();
    }
    outcome
}

/// Without those that are ignored, as under `nohup`.
fn fatal_signals() -> libc::sigset_t {
    // SAFETY: zeros are valid for both types, and `sigaction` only reads the current action.
    unsafe {
        let (mut signals, mut action): (_, libc::sigaction) = (mem::zeroed(), mem::zeroed());
        libc::sigemptyset(&mut signals);
        for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
            libc::sigaction(signal, ptr::null(), &mut action);
            if action.sa_sigaction == libc::SIG_DFL {
                libc::sigaddset(&mut signals, signal);
            }
        }
        signals
    }
}

fn set_mask(change: libc::c_int, signals: &libc::sigset_t) {
    // SAFETY: the set is valid.
    unsafe { libc::pthread_sigmask(change, signals, ptr::null_mut()) };
}
