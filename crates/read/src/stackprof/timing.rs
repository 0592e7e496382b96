//! When each sample was taken, and what it weighs.

use tracemill_engine::{Result, Sampling};
use tracemill_model::{Loss, Losses, Nanos, Offset, Unit};

use super::column::{Column, Replay};
use super::dump::Array;

const NANOS_PER_MICRO: i64 = 1000;

/// What made stackprof take a sample.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    Wall,
    Cpu,
    Object,
    /// The program itself.
    Custom,
    Unknown,
}

impl Mode {
    pub(super) fn named(name: &str) -> Self {
        match name {
            "wall" => Self::Wall,
            "cpu" => Self::Cpu,
            "object" => Self::Object,
            "custom" => Self::Custom,
            _ => Self::Unknown,
        }
    }
}

/// What holds for a sample whose own time is not known.
#[derive(Clone, Copy)]
pub(super) struct Nominal {
    pub(super) sampling: Sampling,
    pub(super) weight: u64,
}

impl Nominal {
    pub(super) fn new(mode: Mode, interval: Option<u64>) -> Self {
        let untimed = |unit, interval| Sampling { unit, interval, untimed: true };
        let (sampling, weight) = match (mode, interval) {
            (Mode::Wall | Mode::Cpu, Some(micros)) => {
                let interval = Nanos((micros as i64).saturating_mul(NANOS_PER_MICRO));
                (untimed(Unit::Nanos, Some(interval)), interval.0 as u64)
            }
            (Mode::Object, Some(objects)) => (untimed(Unit::Allocations, None), objects),
            _ => (untimed(Unit::Samples, None), 1),
        };
        Self { sampling, weight }
    }

    /// The room that a sample gets on the timeline.
    pub(super) fn spacing(self) -> Nanos {
        self.sampling.interval.unwrap_or(Sampling::NOMINAL_INTERVAL)
    }
}

/// Gives each sample's time and weight in turn.
pub(super) struct Timing<'a> {
    pub(super) sampling: Sampling,
    timestamps: Replay<'a>,
    deltas: Replay<'a>,
    deltas_at: Offset,
    /// Where the array starts that times come from.
    times_at: Offset,
    /// In the other modes a delta includes time in which the program was not being measured.
    weighs_by_delta: bool,
    nominal_weight: u64,
    spacing: Nanos,
    latest: Option<Nanos>,
}

impl<'a> Timing<'a> {
    pub(super) fn new(
        mode: Mode,
        nominal: Nominal,
        timestamps: &'a mut Array<Column<'_>>,
        deltas: &'a mut Array<Column<'_>>,
    ) -> Result<Self> {
        let (has_timestamps, has_deltas) = (timestamps.content.len() > 0, deltas.content.len() > 0);
        let weighs_by_delta = mode == Mode::Wall && has_deltas;
        let unit = if weighs_by_delta { Unit::Nanos } else { nominal.sampling.unit };
        Ok(Self {
            sampling: Sampling {
                unit,
                untimed: !has_timestamps && !has_deltas,
                ..nominal.sampling
            },
            deltas_at: deltas.at,
            times_at: if has_timestamps { timestamps.at } else { deltas.at },
            timestamps: timestamps.content.replay()?,
            deltas: deltas.content.replay()?,
            weighs_by_delta,
            nominal_weight: if weighs_by_delta {
                nominal.spacing().0 as u64
            } else {
                nominal.weight
            },
            spacing: nominal.spacing(),
            latest: None,
        })
    }

    /// None for a sample whose time is out of range.
    #[inline]
    pub(super) fn next(&mut self, losses: &mut Losses) -> Result<Option<(Nanos, u64)>> {
        let nanos = |micros: i64| i128::from(micros) * i128::from(NANOS_PER_MICRO);
        let (timestamp, delta) =
            (self.timestamps.next()?.map(nanos), self.deltas.next()?.map(nanos));
        let time = timestamp.unwrap_or_else(|| match self.latest {
            Some(latest) => i128::from(latest.0) + delta.unwrap_or(self.spacing.0.into()),
            None => delta.unwrap_or(0),
        });
        let Ok(time) = time.try_into().map(Nanos) else {
            losses.add(Loss::TimeOutOfRange, self.times_at);
            return Ok(None);
        };
        self.latest = Some(time);
        let weight = match delta.filter(|_| self.weighs_by_delta) {
            Some(delta) => {
                losses.add_many(Loss::NegativeDelta, (delta < 0).into(), self.deltas_at);
                delta.clamp(0, u64::MAX.into()) as u64
            }
            None => self.nominal_weight,
        };
        Ok(Some((time, weight)))
    }
}
