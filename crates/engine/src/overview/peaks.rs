//! Ranks the values of a counter, so that any rank keeps its peaks.
//!
//! Time is halved again and again. A value ranks by the longest such stretch in which it is the
//! highest, the lowest or the last. So dense series are thinned before sparse ones are.

use tracemill_model::Nanos;

use super::rank::Rank;
use crate::pack::time_word;

/// Above that of any two times.
const WHOLE_SERIES: u32 = 65;

#[derive(Clone, Copy)]
pub(super) struct Reading {
    pub(super) time: Nanos,
    pub(super) value: f64,
    /// Its place in the series.
    pub(super) index: u64,
}

struct Stretch {
    /// The lowest, the highest and the last.
    kept: [Reading; 3],
    /// The power of two at which it joins the stretch before.
    level: u32,
}

/// One series, in time order.
pub(super) struct Peaks {
    pub(super) series: usize,
    first: Reading,
    /// Their levels fall.
    open: Vec<Stretch>,
}

impl Peaks {
    pub(super) fn new(series: usize, time: Nanos, value: f64) -> Self {
        let first = Reading { time, value, index: 0 };
        Self { series, first, open: vec![Stretch { kept: [first; 3], level: u32::MAX }] }
    }

    /// Takes the next value, and adds to `ranked` those whose rank that settles.
    pub(super) fn add(&mut self, time: Nanos, value: f64, ranked: &mut Vec<(Rank, Reading)>) {
        let last = self.open[self.open.len() - 1].kept[2];
        let level = (time_word(time) ^ time_word(last.time)).bit_width();
        self.join(level, ranked);
        self.open
            .push(Stretch { kept: [Reading { time, value, index: last.index + 1 }; 3], level });
    }

    pub(super) fn finish(mut self, ranked: &mut Vec<(Rank, Reading)>) {
        self.join(WHOLE_SERIES, ranked);
        let rank = self.rank(WHOLE_SERIES, 0);
        ranked.push((rank, self.first));
        ranked.extend(distinct(self.open[0].kept).map(|reading| (rank, reading)));
    }

    fn join(&mut self, level: u32, ranked: &mut Vec<(Rank, Reading)>) {
        while let Some(later) = self.open.pop_if(|stretch| stretch.level <= level) {
            let index = self.open.len() - 1;
            let (earlier, [low, high, last]) = (self.open[index].kept, later.kept);
            let low = if low.value < earlier[0].value { low } else { earlier[0] };
            let high = if high.value > earlier[1].value { high } else { earlier[1] };
            let kept = [low, high, last];
            self.open[index].kept = kept;
            for reading in distinct(earlier).chain(distinct(later.kept)) {
                if kept.iter().all(|kept| kept.index != reading.index) {
                    ranked.push((self.rank(later.level, reading.index), reading));
                }
            }
        }
    }

    fn rank(&self, level: u32, index: u64) -> Rank {
        Rank(u64::from(level) << 56 | Rank::by_lot(index, self.series as u64).0 >> 7)
    }
}

/// Each once, but for the series' first, which is always kept.
fn distinct(kept: [Reading; 3]) -> impl Iterator<Item = Reading> {
    let is_new = move |&at: &usize| kept[..at].iter().all(|other| other.index != kept[at].index);
    (0..3).filter(is_new).map(move |at| kept[at]).filter(|reading| reading.index > 0)
}
