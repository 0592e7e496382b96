//! A frame of times.

use tracemill_engine::Buffer;
use tracemill_engine::pack::{self, put_cells, take_cells};

/// Appends times, as the first and then the steps between them.
#[inline(always)]
pub(super) fn put<T>(frame: &mut Buffer, rows: &[T], time: impl Fn(&T) -> u64 + Copy) {
    pack::put_row(frame, [time(&rows[0])]);
    put_cells(
        frame,
        rows.windows(2)
            .map(move |pair| pack::from_signed(time(&pair[1]).wrapping_sub(time(&pair[0])) as i64)),
    );
}

/// How many times a frame of them has.
pub(super) fn count(mut frame: &[u8]) -> usize {
    pack::take_row::<1>(&mut frame);
    take_cells(frame).len() + 1
}

/// Lends each time of a frame that [`put`] wrote.
#[inline(always)]
pub(super) fn for_each(mut frame: &[u8], mut take: impl FnMut(u64)) {
    let [mut time] = pack::take_row(&mut frame);
    let mut steps = take_cells(frame);
    loop {
        take(time);
        let Some(step) = steps.next() else { return };
        time = time.wrapping_add(pack::to_signed(step) as u64);
    }
}
