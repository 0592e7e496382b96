//! Counts losses and repairs by kind.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::Serialize;

use crate::{Loss, Offset, Severity};

/// How often one kind of loss happened.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LossCount {
    /// The kind.
    pub loss: Loss,
    /// How many times.
    pub count: u64,
    /// Where it first happened.
    pub first: Offset,
    /// Whom it concerns, for kinds that name someone. Safe to print.
    pub subjects: BTreeSet<String>,
}

impl fmt::Display for LossCount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { loss, count, first, subjects } = self;
        write!(f, "{}", loss.description())?;
        for (index, subject) in subjects.iter().enumerate() {
            write!(f, "{} {subject}", if index == 0 { ":" } else { "," })?;
        }
        match count {
            1 => write!(f, " ({}, at byte {first})", loss.name())?,
            _ => write!(f, " ({}, {count} times, first at byte {first})", loss.name())?,
        }
        loss.remedy().map_or(Ok(()), |remedy| write!(f, "; {remedy}"))
    }
}

impl Serialize for LossCount {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use serde::ser::SerializeStruct;
        let mut row = serializer.serialize_struct("LossCount", 7)?;
        row.serialize_field("name", self.loss.name())?;
        row.serialize_field("severity", &self.loss.severity())?;
        row.serialize_field("count", &self.count)?;
        row.serialize_field("first_offset", &self.first)?;
        row.serialize_field("description", self.loss.description())?;
        row.serialize_field("subjects", &self.subjects)?;
        row.serialize_field("remedy", &self.loss.remedy())?;
        row.end()
    }
}

/// A counter for each kind of loss. The result does not depend on the order of additions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Losses {
    counters: Box<[(u64, Offset); Loss::ALL.len()]>,
    subjects: BTreeMap<Loss, BTreeSet<String>>,
}

impl Default for Losses {
    fn default() -> Self {
        Self { counters: Box::new([(0, Offset(u64::MAX)); _]), subjects: BTreeMap::new() }
    }
}

impl Losses {
    /// Counts one loss.
    #[inline]
    pub fn add(&mut self, loss: Loss, at: Offset) {
        self.add_many(loss, 1, at);
    }

    /// Counts several losses, the first of them at `first`.
    #[inline]
    pub fn add_many(&mut self, loss: Loss, count: u64, first: Offset) {
        if count > 0 {
            let counter = &mut self.counters[loss as usize];
            *counter = (counter.0 + count, counter.1.min(first));
        }
    }

    /// Counts one loss that concerns `subject`, which must be safe to print.
    pub fn add_about(&mut self, loss: Loss, at: Offset, subject: String) {
        self.add(loss, at);
        self.subjects.entry(loss).or_default().insert(subject);
    }

    /// Adds all of `other`.
    pub fn merge(&mut self, other: &Self) {
        for LossCount { loss, count, first, subjects } in other.iter() {
            self.add_many(loss, count, first);
            self.subjects.entry(loss).or_default().extend(subjects);
        }
    }

    /// The same losses, each with the first position that `place` gives, and any subject.
    pub fn relocated<E>(
        mut self,
        mut place: impl FnMut(Offset) -> Result<(Offset, Option<String>), E>,
    ) -> Result<Self, E> {
        for (&loss, (_, first)) in
            Loss::ALL.iter().zip(&mut *self.counters).filter(|(_, counter)| counter.0 > 0)
        {
            let subject;
            (*first, subject) = place(*first)?;
            self.subjects.entry(loss).or_default().extend(subject);
        }
        Ok(self)
    }

    /// How many times `loss` happened.
    pub fn count(&self, loss: Loss) -> u64 {
        self.counters[loss as usize].0
    }

    /// Where `loss` first happened.
    pub fn first(&self, loss: Loss) -> Option<Offset> {
        let (count, first) = self.counters[loss as usize];
        (count > 0).then_some(first)
    }

    /// Whether the input was cut off or had records that cannot be decoded.
    pub fn has_damage(&self) -> bool {
        self.damage().is_some()
    }

    /// The first kind of damage that happened.
    pub fn damage(&self) -> Option<LossCount> {
        self.iter().find(|entry| entry.loss.severity() == Severity::Damage)
    }

    /// The first kind that means that events of the recording are missing.
    pub fn lost_events(&self) -> Option<LossCount> {
        use Loss::{BufferOverflow, RecordsLost, SamplingThrottled, Unfinished};
        let is_gap = |entry: &LossCount| {
            matches!(entry.loss, BufferOverflow | RecordsLost | SamplingThrottled | Unfinished)
        };
        self.damage().or_else(|| self.iter().find(is_gap))
    }

    /// The kinds that happened, in the catalogue's order.
    pub fn iter(&self) -> impl Iterator<Item = LossCount> + '_ {
        let all = Loss::ALL.iter().zip(self.counters.iter());
        all.filter(|(_, counter)| counter.0 > 0).map(|(&loss, &(count, first))| LossCount {
            loss,
            count,
            first,
            subjects: self.subjects.get(&loss).cloned().unwrap_or_default(),
        })
    }
}

impl Serialize for Losses {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}
