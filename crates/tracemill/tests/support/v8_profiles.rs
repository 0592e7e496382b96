//! Reads the V8 profiles of a `chrome` document, and checks their form.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{list, text};

/// One thread's samples.
#[derive(Default)]
pub struct V8Profile {
    /// Its `Profile` row.
    pub head: Value,
    /// By id.
    pub nodes: BTreeMap<u64, Value>,
    pub samples: Vec<V8Sample>,
    /// In microseconds.
    pub end: Option<u64>,
}

#[derive(Debug, PartialEq)]
pub struct V8Sample {
    /// In microseconds.
    pub time: u64,
    /// Function names from below the root, joined by semicolons.
    pub stack: String,
    pub weight: u64,
    pub line: Option<u64>,
}

fn whole(value: &Value) -> u64 {
    value.as_u64().unwrap_or_else(|| panic!("{value} is not a whole number"))
}

impl V8Profile {
    /// Fails unless each node comes once, before its first use, and is needed.
    #[track_caller]
    pub fn all(events: &[Value]) -> Vec<Self> {
        let rows = Vec::from_iter(events.iter().filter(|row| row["ph"] == "P"));
        let profiles = rows.chunk_by(|_, next| next["name"] == "ProfileChunk");
        let profiles = Vec::from_iter(profiles.map(Self::read));
        let ids = BTreeSet::from_iter(profiles.iter().map(|profile| text(&profile.head["id"])));
        assert_eq!(ids.len(), profiles.len(), "ids repeat");
        profiles
    }

    fn read(rows: &[&Value]) -> Self {
        assert!(rows.is_sorted_by_key(|row| whole(&row["ts"])));
        let mut profile = Self { head: rows[0].clone(), ..Self::default() };
        let mut time = whole(&profile.head["args"]["data"]["startTime"]);
        assert_eq!(profile.head["ts"], time);
        let (mut stacks, mut used) = (BTreeMap::<u64, String>::new(), BTreeSet::new());
        for row in &rows[1..] {
            assert!(["pid", "tid", "id"].iter().all(|key| row[key] == profile.head[key]));
            let data = &row["args"]["data"];
            let items = |value: &Value| value.as_array().cloned().unwrap_or_default();
            for node in items(&data["cpuProfile"]["nodes"]) {
                let name = text(&node["callFrame"]["functionName"]);
                let stack = match node["parent"].as_u64() {
                    None => String::new(),
                    Some(1) => name,
                    Some(parent) => format!("{};{name}", stacks[&parent]),
                };
                used.extend(node["parent"].as_u64());
                assert_eq!(stacks.insert(whole(&node["id"]), stack), None);
                profile.nodes.insert(whole(&node["id"]), node);
            }
            let (samples, deltas) =
                (items(&data["cpuProfile"]["samples"]), items(&data["timeDeltas"]));
            assert_eq!([deltas.len(), list(&data["weights"]).len()], [samples.len(); 2]);
            for (index, node) in samples.iter().map(whole).enumerate() {
                time += whole(&deltas[index]);
                used.insert(node);
                profile.samples.push(V8Sample {
                    time,
                    stack: stacks[&node].clone(),
                    weight: whole(&data["weights"][index]),
                    line: data["lines"][index].as_u64().filter(|&line| line > 0),
                });
            }
            profile.end = data["endTime"].as_u64();
        }
        assert!(used.iter().eq(stacks.keys()), "a node is not needed");
        assert_eq!(profile.nodes[&1]["callFrame"]["functionName"], "(root)");
        profile
    }
}
