//! What a Firefox profile's tables must obey. The viewer shows wrong numbers instead of complaining.

use serde_json::Value;

#[track_caller]
pub fn list(value: &Value) -> &[Value] {
    value.as_array().expect("an array")
}

#[track_caller]
pub fn number(value: &Value) -> f64 {
    value.as_f64().expect("a number")
}

pub fn check(profile: &Value) {
    let (meta, shared) = (&profile["meta"], &profile["shared"]);
    assert_eq!(meta["preprocessedProfileVersion"], 70);
    let categories = list(&meta["categories"]);
    assert!(categories.iter().any(|category| category["color"] == "grey"));
    assert!(categories.iter().all(|category| !list(&category["subcategories"]).is_empty()));
    let strings = list(&shared["stringArray"]).len();
    let [stacks, frames, functions, resources, sources, ..] =
        ["stackTable", "frameTable", "funcTable", "resourceTable", "sources", "nativeSymbols"]
            .map(|table| length(&shared[table]));
    for (table, column, rows, none) in [
        ("stackTable", "frame", frames, None),
        ("frameTable", "func", functions, None),
        ("frameTable", "category", categories.len(), Some(Value::Null)),
        ("frameTable", "lib", list(&profile["libs"]).len(), Some((-1).into())),
        ("funcTable", "name", strings, None),
        ("funcTable", "resource", resources, Some((-1).into())),
        ("funcTable", "source", sources, Some(Value::Null)),
        ("resourceTable", "name", strings, None),
        ("sources", "filename", strings, None),
    ] {
        assert_indexes(&shared[table], column, rows, none);
    }
    for (row, offset) in list(&shared["stackTable"]["prefixOffset"]).iter().enumerate() {
        assert!(offset.as_u64().is_some_and(|offset| offset <= row as u64), "stack {row}");
    }

    let range = number(&meta["profilingStartTime"])..number(&meta["profilingEndTime"]);
    let assert_in_range = |times: &Value| {
        assert_eq!(list(times).iter().find(|time| !range.contains(&number(time))), None);
    };
    let assert_timeline = |samples: &Value| {
        length(samples);
        assert!(list(&samples["time"]).iter().map(number).is_sorted(), "samples are in order");
        assert_in_range(&samples["time"]);
    };
    let threads = list(&profile["threads"]);
    assert!(!threads.is_empty(), "the viewer needs a thread");
    for thread in threads {
        let (samples, markers) = (&thread["samples"], &thread["markers"]);
        assert!(thread["pid"].is_string());
        assert_timeline(samples);
        assert_indexes(samples, "stack", stacks, Some(Value::Null));
        assert_indexes(markers, "name", strings, None);
        assert_indexes(markers, "category", categories.len(), None);
        assert_in_range(&markers["startTime"]);
        assert_in_range(&markers["endTime"]);
        for row in 0..length(markers) {
            assert!(number(&markers["startTime"][row]) <= number(&markers["endTime"][row]));
            assert_described(&markers["data"][row], &meta["markerSchema"]);
        }
    }
    for counter in list(&profile["counters"]) {
        assert_timeline(&counter["samples"]);
        assert_eq!(number(&counter["samples"]["count"][0]), 0.0, "the viewer drops the first");
        assert_eq!(threads[number(&counter["mainThreadIndex"]) as usize]["pid"], counter["pid"]);
    }
}

/// A table's length, which every column has.
fn length(table: &Value) -> usize {
    let length = number(&table["length"]) as usize;
    for (name, column) in table.as_object().unwrap() {
        assert!(column.as_array().is_none_or(|column| column.len() == length), "column {name}");
    }
    length
}

fn assert_indexes(table: &Value, column: &str, rows: usize, none: Option<Value>) {
    for index in list(&table[column]).iter().filter(|&index| Some(index) != none.as_ref()) {
        assert!(index.as_u64().is_some_and(|index| index < rows as u64), "{column} {index}");
    }
}

/// The viewer shows only the fields that a marker's schema lists.
fn assert_described(data: &Value, schemas: &Value) {
    let schema = list(schemas).iter().find(|schema| schema["name"] == data["type"]);
    let fields = list(&schema.unwrap_or_else(|| panic!("no schema for {data}"))["fields"]);
    for key in data.as_object().unwrap().keys().filter(|&key| key != "type") {
        assert!(fields.iter().any(|field| field["key"] == *key), "no field for {key:?}");
    }
}
