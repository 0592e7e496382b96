//! The lists that have a value for each sample. They wait in the engine's sorter.

use std::ops::ControlFlow;

use tracemill_engine::sort::{Lane, Merge, Row, RunWriter};
use tracemill_engine::{Buffer, Result, pack};
use tracemill_model::{Nanos, Offset};

use super::nodes::NodeId;
use crate::json::{Fault, Parsed, Parser};

const VALUES_A_ROW: usize = 4096;

/// One of a profile's lists.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Column {
    /// The id of each sample's node.
    Nodes,
    /// Its time, or the time since the one before, in nanoseconds.
    Times,
    /// The bits of its unsigned weight.
    Weights,
}

/// Where a piece of a profile belongs among the others: by its event's time, then in file order.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place(pub(crate) Nanos, pub(crate) Offset);

impl Column {
    pub(super) const COUNT: usize = 3;

    /// Reads as many values as are quick to read, each with its comma.
    #[inline(never)]
    pub(crate) fn read_plain(self, parser: &mut Parser<'_>, values: &mut Vec<i64>) {
        parser.plain_items(if self == Self::Times { 1000 } else { 1 }, values);
    }

    /// Reads one value.
    #[inline(always)]
    pub(crate) fn read(self, parser: &mut Parser<'_>) -> Parsed<i64> {
        match self {
            Self::Nodes => NodeId::read(parser).map(|id| id.0 as i64),
            Self::Times => parser.micros()?.map(|time| time.0).ok_or(Fault::Bad),
            Self::Weights => {
                let weight = u64::try_from(parser.integer::<i128>()?.max(0));
                weight.map(u64::cast_signed).map_err(|_| Fault::Bad)
            }
        }
    }
}

pub(super) fn store(
    sorter: &mut RunWriter<'_, '_>,
    (lane, Place(time, at)): (Lane, Place),
    (column, values): (Column, &[i64]),
    payload: &mut Buffer,
) -> Result<()> {
    for (index, values) in values.chunks(VALUES_A_ROW).enumerate() {
        // Times are mostly whole microseconds, which take half the room.
        let (mut cells, mut rests) = ([0; VALUES_A_ROW], u64::from(column != Column::Times));
        if column == Column::Times {
            for (cell, value) in cells.iter_mut().zip(values) {
                (*cell, rests) = (pack::from_signed(value / 1000), rests | (value % 1000) as u64);
            }
        }
        let scale = if rests == 0 { 1000 } else { 1 };
        payload.truncate(0);
        if scale == 1 {
            pack::put_cells(payload, values.iter().map(|&value| pack::from_signed(value)));
        } else {
            pack::put_cells(payload, cells[..values.len()].iter().copied());
        }
        let key = [pack::time_word(time), at.0, index as u64];
        sorter.push(lane, Row { key, values: [scale, 0], payload })?;
    }
    Ok(())
}

/// The place and number of the values in a row.
pub(super) fn extent(row: Row<'_>) -> (Place, u64) {
    (
        Place(pack::word_time(row.key[0]), Offset(row.key[1])),
        pack::take_cells(row.payload).len() as u64,
    )
}

/// One column of all profiles, one after the other.
pub(super) struct Values<'a> {
    merge: Merge<'a>,
    /// Read from the merge, and not yet taken.
    ahead: Vec<i64>,
}

impl<'a> Values<'a> {
    pub(super) fn new(merge: Merge<'a>) -> Self {
        Self { merge, ahead: Vec::new() }
    }

    /// The next `count` values, which must have been stored.
    pub(super) fn take(&mut self, count: usize) -> Result<Vec<i64>> {
        let ahead = &mut self.ahead;
        if ahead.len() < count {
            ahead.reserve(count + VALUES_A_ROW - ahead.len());
            self.merge.read(|_, Row { values: [scale, _], payload, .. }| {
                ahead.extend(
                    pack::take_cells(payload).map(|cell| pack::to_signed(cell) * scale as i64),
                );
                if ahead.len() < count { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            })?;
        }
        let rest = ahead.split_off(count);
        Ok(std::mem::replace(ahead, rest))
    }

    /// Passes over the next `count` values.
    pub(super) fn skip(&mut self, mut count: u64) -> Result<()> {
        while count > 0 {
            count -= self.take(count.min(VALUES_A_ROW as u64) as usize)?.len() as u64;
        }
        Ok(())
    }

    /// Bytes read so far, and in all.
    pub(super) fn progress(&self) -> (u64, u64) {
        self.merge.progress()
    }
}
