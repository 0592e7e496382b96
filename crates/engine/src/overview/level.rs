//! How much of each kind an overview has.

use std::sync::Arc;

use super::Overview;
use super::coarsening::Coarsened;
use super::pool::Pool;
use super::rank::Rank;
use super::shares::{Kind, PerKind, allowances, fraction};
use crate::Result;

#[derive(Clone)]
pub(super) struct Level<'a> {
    /// The part of each kind's candidates that it has.
    pub(super) fractions: PerKind<f64>,
    /// The rank that they reach, for kinds that have ranks.
    pub(super) bars: PerKind<Rank>,
    pub(super) scheduling: Arc<Coarsened<'a>>,
}

impl<'a> Overview<'a> {
    fn pool(&self, kind: Kind) -> &Pool {
        match kind {
            Kind::SampledStacks => &self.samples.pool,
            Kind::SliceStacks => &self.slices.pool,
            _ => &self.pools[kind],
        }
    }

    /// Whether every stack is a candidate, and they may all fit in `size`.
    pub(super) fn may_keep_trees(&self, size: u64) -> bool {
        let pools = [&self.samples.pool, &self.slices.pool];
        pools.iter().all(|pool| pool.floor() == Rank::LOWEST)
            && pools.iter().map(|pool| pool.least_size()).sum::<f64>() <= size as f64
    }

    /// The likely size of each kind's candidates, in so far as they can be left out.
    pub(super) fn demands(&self, keeps_trees: bool) -> PerKind<f64> {
        PerKind::new(|kind| {
            let bytes = f64::from(self.appetite.least_bytes(kind));
            match kind {
                Kind::SampledStacks | Kind::SliceStacks if keeps_trees => 0.0,
                Kind::Scheduling => self.schedule.records() * bytes,
                Kind::Samples => self.samples.row_count as f64 * bytes,
                Kind::SelfTimes => self.slices.row_count as f64 * bytes,
                _ => self.pool(kind).demand(),
            }
        })
    }

    /// The level at which `demands` get `room` in all. Coarsening takes long, so it makes do with
    /// the scheduling of a `like` level if that is about right.
    pub(super) fn level(
        &self,
        demands: &PerKind<f64>,
        room: f64,
        like: Option<&Level<'a>>,
    ) -> Result<Level<'a>> {
        let allowances = allowances(demands, room);
        let fractions = PerKind::new(|kind| fraction(allowances[kind], demands[kind]));
        let mut bars = PerKind::new(|kind| self.pool(kind).bar(fractions[kind]));
        // The slices of other flows are not known, so those flows need every slice.
        let anchored =
            if bars[Kind::Slices] == Rank::LOWEST { Rank::LOWEST } else { self.anchored };
        bars[Kind::Flows] = bars[Kind::Flows].max(anchored).max(Rank(1));

        let wanted = fractions[Kind::Scheduling];
        let is_near = |known: &&Arc<Coarsened<'_>>| {
            let leeway = if wanted < 1.0 { wanted / 4.0 } else { 0.0 };
            (known.fraction - wanted).abs() <= leeway
        };
        let scheduling = match like.map(|level| &level.scheduling).filter(is_near) {
            Some(known) => Arc::clone(known),
            None => Arc::new(self.schedule.coarsen(wanted, self.span.end, self.spill)?),
        };
        Ok(Level { fractions, bars, scheduling })
    }
}
