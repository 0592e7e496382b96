//! The tokenizer's hot loop: passes over common records whose headers alone look right.

use std::hint::select_unpredictable;

use super::header::{self, Header, Word};
use super::records::is_bare_slice_end;

/// The start of the last record in the run of usual ones from `at`, or `at` if there is none. That
/// one is left to be examined, since a size that is only slightly wrong shows by ending the run.
/// Also returns the latest switch of provider before it.
#[inline(always)]
pub(super) fn last_of_run(words: &[Word], mut at: usize) -> (usize, Option<Word>) {
    let (mut last, mut earlier, mut latest) = (at, usize::MAX, usize::MAX);
    while let Some(header) = words.get(at).copied().map(Header::new) {
        // Each step waits for the load before it, except where the sizes can be guessed.
        if is_bare_slice_end(header) {
            let pairs = words[at + 1..].as_chunks::<2>().0.iter();
            last = at
                + 2 * pairs.take_while(|[_, next]| is_bare_slice_end(Header::new(*next))).count();
            at = last + 2;
        } else if is_usual(header) {
            let is_switch = header.kind() == header::METADATA;
            earlier = select_unpredictable(is_switch, latest, earlier);
            latest = select_unpredictable(is_switch, at, latest);
            last = at;
            at += header.small_size();
        } else {
            break;
        }
    }
    (last, words.get(if latest == last { earlier } else { latest }).copied())
}

/// Has no branch on the type, because events, scheduling and switches of provider alternate unpredictably.
#[inline(always)]
fn is_usual(header: Header) -> bool {
    let form = header.bits(16, 23) << 4 | header.kind();
    let (inline_thread, modern) = (header.bits(24, 31) == 0, header.bits(60, 63) != 0);
    let (least, count) = SIZES[form as usize][usize::from(inline_thread)][usize::from(modern)];
    header.small_size().wrapping_sub(least.into()) < count.into()
}

/// The least usual size, and the number of usual sizes.
type Sizes = (u8, u8);

/// By bits 16 to 23 and the type; by whether an event's thread is inline; and by whether a scheduler
/// record is of the modern kind.
static SIZES: [[[Sizes; 2]; 2]; 4096] = {
    const NONE: Sizes = (0, 0);
    let mut sizes = [[[NONE; 2]; 2]; _];
    let mut bits = 0;
    while bits < 256 {
        let (high, low) = ((bits >> 4) as u8, (bits & 15) as u8);
        // An event's argument has one word or two, and an instant may have a scope.
        let (least, count) = match low {
            0 => (2 + high, high + 2),
            2 | 3 => (2 + high, high + 1),
            1..=10 => (3 + high, high + 1),
            _ => NONE,
        };
        sizes[bits << 4 | header::EVENT as usize] = [[(least, count); 2], [(least + 2, count); 2]];
        // Weights have one word. A switch has a second thread, and a wakeup may have a waker.
        sizes[bits << 4 | header::SCHEDULER as usize] = [[NONE, (3 + low, 2)]; 2];
        // No other metadata is usual.
        if low as u64 == header::PROVIDER_SECTION {
            sizes[bits << 4 | header::METADATA as usize] = [[(1, 1), NONE]; 2];
        }
        bits += 1;
    }
    sizes
};
