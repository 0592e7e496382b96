//! A frame of integer cells, all as wide as the widest needs.

use tracemill_engine::{Buffer, pack};

/// Appends `values`.
#[inline(always)]
pub(super) fn put(frame: &mut Buffer, values: impl ExactSizeIterator<Item = u64> + Clone) {
    let width =
        (71 - values.clone().fold(0, |all, value| all | value).leading_zeros() as usize) / 8;
    let len = width * values.len();
    pack::put_row(frame, [values.len() as u64, width as u64]);
    let mut room = frame.room(len + pack::PADDING.len());
    let spare = room.spare(len + pack::PADDING.len());
    for (index, value) in values.enumerate() {
        spare[index * width..][..8].copy_from_slice(&value.to_le_bytes());
    }
    room.advance(len + pack::PADDING.len());
}

/// The values of a frame that [`put`] wrote.
#[inline(always)]
pub(super) fn values(mut frame: &[u8]) -> impl ExactSizeIterator<Item = u64> {
    let [count, width] = pack::take_row(&mut frame).map(|field| field as usize);
    let mask = u64::MAX.checked_shr(64 - 8 * width as u32).unwrap_or(0);
    (0..count).map(move |index| {
        u64::from_le_bytes(frame[index * width..][..8].try_into().expect("eight bytes")) & mask
    })
}

/// Appends times, as the first and then the steps between them.
#[inline(always)]
pub(super) fn put_times<T>(frame: &mut Buffer, rows: &[T], time: impl Fn(&T) -> u64 + Copy) {
    pack::put_row(frame, [time(&rows[0])]);
    put(
        frame,
        rows.windows(2)
            .map(move |pair| pack::from_signed(time(&pair[1]).wrapping_sub(time(&pair[0])) as i64)),
    );
}

/// How many times a frame of them has.
pub(super) fn count_times(mut frame: &[u8]) -> usize {
    pack::take_row::<1>(&mut frame);
    values(frame).len() + 1
}

/// Lends each time of a frame that [`put_times`] wrote.
#[inline(always)]
pub(super) fn for_each_time(mut frame: &[u8], mut take: impl FnMut(u64)) {
    let [mut time] = pack::take_row(&mut frame);
    let mut steps = values(frame);
    loop {
        take(time);
        let Some(step) = steps.next() else { return };
        time = time.wrapping_add(pack::to_signed(step) as u64);
    }
}
