//! Ranges of addresses that are laid over each other as time passes.

use std::ops::Range;

/// A point on a recording's clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment(pub u64);

impl Moment {
    /// All of time.
    pub const ALWAYS: Range<Self> = Self(0)..Self(u64::MAX);
}

/// What lies at some addresses, until something else is laid over it.
pub struct Layer<T> {
    /// The addresses.
    pub addresses: Range<u64>,
    /// When it got there.
    pub since: Moment,
    /// What it is.
    pub content: T,
}

/// Tells what lay at any address at any moment, so that samples can be read in any order.
///
/// It is a segment tree: the layers' ends cut memory into leaves, and each layer is listed in the
/// few nodes that cover it exactly. No pattern of overlaps makes it large or slow.
pub struct Overlay<T> {
    layers: Vec<Layer<T>>,
    cuts: Vec<u64>,
    /// Where each node's part of `listed` starts.
    starts: Vec<u32>,
    /// Indexes of layers, rising within a node.
    listed: Vec<u32>,
}

impl<T> Overlay<T> {
    /// Of layers with one moment, the later in `layers` is on top.
    pub fn new(mut layers: Vec<Layer<T>>) -> Self {
        layers.sort_by_key(|layer| layer.since);
        layers.shrink_to_fit();
        let ends = layers.iter().flat_map(|layer| [layer.addresses.start, layer.addresses.end]);
        let mut cuts = Vec::from_iter(ends);
        cuts.sort_unstable();
        cuts.dedup();
        let leaf = |address| cuts.len() + cuts.partition_point(|&cut| cut < address);
        let mut pairs = Vec::new();
        for (index, Layer { addresses, .. }) in (0..).zip(&layers) {
            let (mut left, mut right) = (leaf(addresses.start), leaf(addresses.end));
            while left < right {
                pairs.extend((left % 2 == 1).then_some((left as u32, index)));
                pairs.extend((right % 2 == 1).then_some((right as u32 - 1, index)));
                (left, right) = (left.div_ceil(2), right / 2);
            }
        }
        pairs.sort_unstable();
        let start = |node| pairs.partition_point(|pair| pair.0 < node) as u32;
        let starts = (0..=2 * cuts.len() as u32).map(start).collect();
        Self { layers, cuts, starts, listed: pairs.iter().map(|pair| pair.1).collect() }
    }

    /// The lists of the nodes from the leaf of `address` up.
    fn lists(&self, address: u64) -> impl Iterator<Item = &[u32]> {
        let place = self.cuts.partition_point(|&cut| cut <= address).checked_sub(1);
        let leaf = place.map(|place| self.cuts.len() + place);
        std::iter::successors(leaf, |&node| (node > 1).then_some(node / 2))
            .map(|node| &self.listed[self.starts[node] as usize..self.starts[node + 1] as usize])
    }

    /// What was on top at `moment`. `holds` is narrowed to the time for which that is the answer.
    pub fn top(&self, address: u64, moment: Moment, holds: &mut Range<Moment>) -> Option<&T> {
        let since = |index: u32| self.layers[index as usize].since;
        let mut top = None;
        for list in self.lists(address) {
            let (past, future) = list.split_at(list.partition_point(|&it| since(it) <= moment));
            top = top.max(past.last().copied());
            holds.end = future.first().map_or(holds.end, |&next| since(next).min(holds.end));
        }
        holds.start = holds.start.max(since(top?));
        Some(&self.layers[top? as usize].content)
    }

    /// All that ever lay at `address`, in no order.
    pub fn ever(&self, address: u64) -> impl Iterator<Item = &T> {
        self.lists(address).flatten().map(|&index| &self.layers[index as usize].content)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), ..Default::default() })]

        #[test]
        fn agrees_with_a_search_of_all_layers(
            spans in prop::collection::vec((0..40u64, 0..20u64, 0..8u64), 0..25)
        ) {
            let layer = |(content, &(start, len, since))| {
                Layer { addresses: start..start + len, since: Moment(since), content }
            };
            let layers = || spans.iter().enumerate().map(layer);
            let expected = |address, moment| {
                let there = layers().filter(|it| it.addresses.contains(&address) && it.since.0 <= moment);
                there.max_by_key(|it| it.since).map(|it| it.content)
            };
            let overlay = Overlay::new(layers().collect());
            for (address, moment) in (0..61).flat_map(|at| (0..9).map(move |moment| (at, moment))) {
                let mut holds = Moment(0)..Moment(9);
                let found = overlay.top(address, Moment(moment), &mut holds).copied();
                prop_assert!(holds.contains(&Moment(moment)));
                for moment in holds.start.0..holds.end.0 {
                    prop_assert_eq!(found, expected(address, moment));
                }
            }
        }
    }
}
