//! How many candidates of each kind are worth setting aside.

use super::appetite::Appetite;
use super::rank::Rank;
use super::shares::{Kind, PerKind, allowances, fraction};
use super::survey::Survey;

/// The candidates' least size, as a multiple of the overview's.
const MARGIN: f64 = 1.25;
/// With less room, the ranks of a few large items would decide too much.
const LEAST_ROOM: f64 = 256.0 * 1024.0;
/// The least size of a switch or a counter's value, as a part of a slice's.
const SMALL_EVENT: u32 = 2;

pub(super) struct Quotas {
    pub(super) appetite: Appetite,
    /// The least size of as many candidates as are wanted.
    pub(super) bytes: PerKind<f64>,
    /// The part of each kind's records that are wanted.
    pub(super) fractions: PerKind<f64>,
    /// Nothing below these ranks is wanted.
    pub(super) floors: PerKind<Rank>,
    /// The part of the wakeups that are wanted. They come after all switches.
    pub(super) wakeups: f64,
    /// Whether a begin and its end may equal a complete event. The later in the file is the parent.
    pub(super) ends_may_tie: bool,
    /// The bytes of arguments that one event may have.
    pub(super) most_args: usize,
}

impl Quotas {
    pub(super) fn new(survey: &Survey, appetite: Appetite, size: u64) -> Self {
        let room = (size as f64 * MARGIN).max(LEAST_ROOM);
        let mut counts = survey.counts;
        counts[Kind::SelfTimes] = 2 * counts[Kind::Slices];
        let least = PerKind::new(|kind| f64::from(appetite.least_bytes(kind)));
        // Only these are sure to take their room from the others.
        let sure = PerKind::new(|kind| match kind {
            Kind::Slices | Kind::Instants if appetite.events => counts[kind] as f64 * least[kind],
            _ => 0.0,
        });
        let mut bytes = allowances(&sure, room);
        // A whole tree comes before all else.
        (bytes[Kind::SampledStacks], bytes[Kind::SliceStacks]) = (room, room);
        let wanted = PerKind::new(|kind| bytes[kind] / least[kind]);
        let fractions = PerKind::new(|kind| fraction(wanted[kind], counts[kind] as f64));

        let mut floors = PerKind::new(|kind| match kind {
            Kind::Slices => survey.slice_floor(wanted[kind]),
            Kind::Instants | Kind::Logs | Kind::Flows => Rank::for_fraction(fractions[kind]),
            _ => Rank::LOWEST,
        });
        if floors[Kind::Slices] > Rank::LOWEST {
            floors[Kind::Flows] = floors[Kind::Flows].max(survey.flows.floor);
        }
        let switches = (counts[Kind::Scheduling] - survey.wakeups) as f64;
        let wakeups = fraction(wanted[Kind::Scheduling] - switches, survey.wakeups as f64);
        let ends_may_tie = appetite.events && survey.completes > 0;
        let most_args = usize::try_from(size / 8).unwrap_or(usize::MAX).max(1 << 10);
        Self { appetite, bytes, fractions, floors, wakeups, ends_may_tie, most_args }
    }
}

impl Appetite {
    pub(super) fn least_bytes(&self, kind: Kind) -> u32 {
        let bytes = match kind {
            Kind::SampledStacks | Kind::SliceStacks => self.stack_bytes,
            Kind::Samples | Kind::SelfTimes => self.row_bytes,
            Kind::Counters | Kind::Scheduling => self.event_bytes / SMALL_EVENT,
            _ => self.event_bytes,
        };
        bytes.max(1)
    }
}
