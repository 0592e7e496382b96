//! Tells apart recordings that share a process and an id, as those of joined runs can.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use tracemill_engine::Result;
use tracemill_engine::sort::{Lane, Runs};
use tracemill_model::{Loss, Losses};

use super::columns::{self, Column, Place};
use super::profiles::{Profile, ProfileKey};

/// A profile for each recording, in the order of the columns' values.
pub(super) fn separate(
    profiles: BTreeMap<Lane, (ProfileKey, Profile)>,
    columns: &[Runs<'_>],
    losses: &mut Losses,
) -> Result<Vec<(ProfileKey, Profile)>> {
    // The length of each column of each recording but the first.
    let later = profiles.iter().flat_map(|(&lane, (_, profile))| {
        profile.declarations.keys().skip(1).map(move |&place| ((lane, place), [0; Column::COUNT]))
    });
    let mut lengths = BTreeMap::from_iter(later);
    for (column, runs) in
        columns.iter().enumerate().take(if lengths.is_empty() { 0 } else { Column::COUNT })
    {
        runs.merge()?.read(|lane, row| {
            let (place, count) = columns::extent(row);
            if let Some((_, lengths)) =
                lengths.range_mut(..=(lane, place)).next_back().filter(|(start, _)| start.0 == lane)
            {
                lengths[column] += count;
            }
            ControlFlow::Continue(())
        })?;
    }

    let mut all = Vec::new();
    for (lane, (key, mut profile)) in profiles {
        let first = all.len();
        while profile.declarations.len() > 1
            && let Some((&place, _)) = profile.declarations.last_key_value()
        {
            all.push((key, split_off(&mut profile, place, lengths[&(lane, place)])));
            // They were counted by node alone.
            losses.add_many(
                Loss::TicksDropped,
                (!std::mem::take(&mut profile.lines).is_empty()).into(),
                place.1,
            );
        }
        all.push((key, profile));
        all[first..].reverse();
    }
    for (_, profile) in &mut all {
        if let Some(&declaration) = profile.declarations.values().next() {
            (profile.thread, profile.start, profile.unit) = declaration;
        }
        profile.end = profile.end.max(profile.ends.values().max().copied());
    }
    Ok(all)
}

fn split_off(profile: &mut Profile, place: Place, lengths: [u64; Column::COUNT]) -> Profile {
    profile.lengths.iter_mut().zip(lengths).for_each(|(left, taken)| *left -= taken);
    Profile {
        first: Some(place),
        declarations: profile.declarations.split_off(&place),
        ends: profile.ends.split_off(&place),
        nodes: profile.nodes.split_off(&place),
        lengths,
        ..Profile::default()
    }
}
