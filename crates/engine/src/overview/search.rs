//! Finds by trial how much fits. What an item takes depends on the format and on its neighbours.

use super::Overview;
use super::level::Level;
use super::playing::Performance;
use super::shares::PerKind;
use crate::{Player, Result};

/// Of the bytes that names and whole trees leave, the search aims to use this part.
const AIM: f64 = 0.965;
const ENOUGH: f64 = 0.92;
const MOST_TRIALS: usize = 24;
/// How many trials may make do with the scheduling of the one before.
const ROUGH_TRIALS: usize = 4;

/// How much of an [`Overview`] fits.
pub struct Fit<'a> {
    pub(super) level: Level<'a>,
    /// Whether all candidates do, so that the whole trace may.
    pub has_all: bool,
}

/// Gives the size of what a player plays, unless that is over a limit.
pub type Measure<'m> = dyn FnMut(&mut dyn Player, u64) -> Result<Option<u64>> + 'm;

/// Some room, and the bytes that it adds to the barest overview.
#[derive(Clone, Copy, Default)]
struct Trial {
    room: f64,
    added: f64,
}

impl Trial {
    /// The room that would add `aim`, on the line through `other`.
    fn toward(self, other: Self, aim: f64) -> f64 {
        self.room + (aim - self.added) * (other.room - self.room) / (other.added - self.added)
    }
}

impl<'a> Overview<'a> {
    /// Finds how much fits in `size` bytes, or else the least size that would do.
    pub fn fit(
        &self,
        size: u64,
        measure: &mut Measure<'_>,
    ) -> Result<std::result::Result<Fit<'a>, u64>> {
        let mut least = u64::MAX;
        for keeps_trees in [true, false] {
            if keeps_trees && !self.may_keep_trees(size) {
                continue;
            }
            let demands = self.demands(keeps_trees);
            let barest = self.level(&demands, 0.0, None)?;
            let limit = if keeps_trees { size } else { u64::MAX };
            least = measure(&mut Performance::new(self, &barest), limit)?.unwrap_or(u64::MAX);
            if least <= size {
                return self.search(&demands, barest, (least, size), measure).map(Ok);
            }
        }
        Ok(Err(least))
    }

    fn search(
        &self,
        demands: &PerKind<f64>,
        barest: Level<'a>,
        (least, size): (u64, u64),
        measure: &mut Measure<'_>,
    ) -> Result<Fit<'a>> {
        // A little more than all, so that rounding leaves out nothing.
        let (free, most) = ((size - least) as f64, demands.0.iter().sum::<f64>() * 1.001);
        // If little is free, more trials would add next to nothing.
        let enough = (ENOUGH * free).min(free - size as f64 / 100.0).max(free / 2.0);
        let (mut low, mut high, mut room) = (Trial::default(), None, most.min(free / 8.0));
        let (mut best, mut level) = ((0.0, barest.clone()), barest);
        for number in 0..MOST_TRIALS {
            level = self.level(demands, room, (number < ROUGH_TRIALS).then_some(&level))?;
            let found = measure(&mut Performance::new(self, &level), size.saturating_mul(2))?;
            let added = found.map_or(f64::INFINITY, |found| found as f64 - least as f64);
            let (trial, before) = (Trial { room, added }, low);
            if found.is_none_or(|found| found > size) {
                high = Some(trial);
            } else if added >= enough || room == most {
                return Ok(Fit { level, has_all: room == most });
            } else {
                low = trial;
                if added >= best.0 {
                    best = (added, level.clone());
                }
            }
            room = match high {
                None if low.added > before.added => {
                    low.toward(before, AIM * free).min(16.0 * room).min(most)
                }
                None => (16.0 * room).max(1.0).min(most),
                Some(high) if high.room - low.room < high.room / 500.0 => break,
                Some(high) => {
                    let margin = (high.room - low.room) / 16.0;
                    let guess = match high.added.is_finite() {
                        true => low.toward(high, AIM * free),
                        false => low.room + 5.0 * margin,
                    };
                    guess.clamp(low.room + margin, high.room - margin)
                }
            };
        }
        Ok(Fit { level: best.1, has_all: false })
    }
}
