//! A Firefox profile, read by row. Times are nanoseconds from the trace's start.

use std::collections::BTreeMap;

use serde_json::Value;
use tracemill_bench::truth::CounterSeries;

pub use super::profile_invariants::{list, number};
use super::{convert, jslb, profile_invariants};

pub const CONTAINERS: [&str; 2] = ["firefox", "firefox-jslb"];

pub struct Profile(pub Value);

#[derive(Clone, Debug, PartialEq)]
pub struct Marker {
    pub name: String,
    pub start: u64,
    /// None for an instant.
    pub end: Option<u64>,
    pub category: String,
    pub data: Value,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Sample {
    pub time: u64,
    /// Root first, joined by semicolons.
    pub stack: String,
    /// Nanoseconds or samples, by the thread's unit.
    pub weight: u64,
}

impl Profile {
    /// Reads either container, and checks the tables.
    pub fn parse(file: &[u8]) -> Self {
        let document = if file.starts_with(&jslb::MAGIC) {
            jslb::unpack(file)
        } else {
            serde_json::from_slice(file).expect("the profile is valid JSON")
        };
        profile_invariants::check(&document);
        Self(document)
    }

    /// Converts a sound trace to both containers, which must hold the same.
    #[track_caller]
    pub fn of(trace: &[u8]) -> Self {
        let [json, binary] = CONTAINERS.map(|container| convert(trace, container).exits(0).stdout);
        assert!(binary.starts_with(&jslb::MAGIC));
        let profile = Self::parse(&json);
        assert!(profile.0 == jslb::unpack(&binary), "the containers hold different profiles");
        profile
    }

    pub fn threads(&self) -> &[Value] {
        list(&self.0["threads"])
    }

    #[track_caller]
    pub fn thread(&self, name: &str) -> &Value {
        let found = self.threads().iter().find(|thread| thread["name"] == name);
        found.unwrap_or_else(|| panic!("no thread is called {name:?}"))
    }

    pub fn string(&self, index: &Value) -> &str {
        self.0["shared"]["stringArray"][number(index) as usize].as_str().unwrap()
    }

    /// The frames of a stack, root first.
    pub fn frames(&self, index: &Value) -> Vec<&Value> {
        let stacks = &self.0["shared"]["stackTable"];
        let (mut row, mut frames) = (number(index) as usize, Vec::new());
        loop {
            frames.push(&stacks["frame"][row]);
            match number(&stacks["prefixOffset"][row]) as usize {
                0 => break,
                offset => row -= offset,
            }
        }
        frames.reverse();
        frames
    }

    /// The function names of a stack, root first.
    pub fn stack(&self, index: &Value) -> Vec<&str> {
        let [frames, functions] = ["frameTable", "funcTable"].map(|table| &self.0["shared"][table]);
        let name = |frame| {
            let function = &frames["func"][number(frame) as usize];
            self.string(&functions["name"][number(function) as usize])
        };
        self.frames(index).into_iter().map(name).collect()
    }

    /// The samples that have a stack.
    pub fn samples(&self, thread: &Value) -> Vec<Sample> {
        let table = &thread["samples"];
        let weight = |weight| match table["weightType"].as_str() {
            Some("tracing-ms") => millis_as_nanos(weight),
            _ => weight.as_u64().unwrap(),
        };
        let rows = list(&table["stack"]).iter().enumerate().filter(|(_, stack)| !stack.is_null());
        rows.map(|(row, stack)| Sample {
            time: millis_as_nanos(&table["time"][row]),
            stack: self.stack(stack).join(";"),
            weight: weight(&table["weight"][row]),
        })
        .collect()
    }

    /// By start, end and name, since the format leaves their order free.
    pub fn markers(&self, thread: &Value) -> Vec<Marker> {
        let (table, categories) = (&thread["markers"], &self.0["meta"]["categories"]);
        let marker = |row: usize| Marker {
            name: self.string(&table["name"][row]).into(),
            start: millis_as_nanos(&table["startTime"][row]),
            end: (table["phase"][row] == 1).then(|| millis_as_nanos(&table["endTime"][row])),
            category: text(&categories[number(&table["category"][row]) as usize]["name"]),
            data: table["data"][row].clone(),
        };
        let mut markers: Vec<_> = (0..list(&table["name"]).len()).map(marker).collect();
        markers.sort_by(|a, b| (a.start, a.end, &a.name).cmp(&(b.start, b.end, &b.name)));
        markers
    }

    /// Each counter's times and values as the viewer sums them, by pid and name.
    pub fn counters(&self) -> BTreeMap<(String, String), Vec<(u64, f64)>> {
        let series = |counter: &Value| {
            let (table, mut value) = (&counter["samples"], 0.0);
            let rows = list(&table["time"]).iter().zip(list(&table["count"])).skip(1);
            let points = rows.map(|(time, change)| {
                value += number(change);
                (millis_as_nanos(time), value)
            });
            ((text(&counter["pid"]), text(&counter["name"])), points.collect())
        };
        list(&self.0["counters"]).iter().map(series).collect()
    }
}

#[track_caller]
pub fn text(value: &Value) -> String {
    value.as_str().expect("a string").into()
}

/// Exact up to a few days.
pub fn millis_as_nanos(millis: &Value) -> u64 {
    (number(millis) * 1e6).round() as u64
}

/// The pid and name under which a profile has a generated series.
pub fn counter_key(
    CounterSeries { pid, name, id, argument, .. }: &CounterSeries,
) -> (String, String) {
    let id = if *id == 0 { String::new() } else { format!(" [{id}]") };
    (pid.to_string(), format!("{name}{id} {argument}"))
}
