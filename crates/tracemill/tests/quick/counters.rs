//! `top --counters`.

use serde_json::json;
use tracemill_bench::encoder::EventKind;
use tracemill_bench::{Shape, Workload};

use crate::support::{THREAD, assert_percentiles, generated, list, table, top, trace, view};

#[test]
fn a_series_is_taken_in_time_order() {
    let mut trace = trace();
    for (time, value) in [(40, 2), (0, 10), (10, -6)] {
        trace
            .event(EventKind::Counter(7), time, THREAD, "c", "memory")
            .arg("used", value)
            .arg("label", "text");
    }
    let counters =
        top(trace.as_bytes(), "--counters --json").exits(0).says("counter_not_numeric").json();
    let keys = [
        "name",
        "id",
        "argument",
        "count",
        "min",
        "max",
        "average",
        "time_average",
        "p50",
        "first",
        "last",
        "change",
    ];
    let expected = json!([["memory", 7, "used", 3, -6.0, 10.0, 2.0, -2.0, 2.0, 10.0, 2.0, -8.0]]);
    assert_eq!(table(&counters["counters"], &keys), expected);
    let shown = top(trace.as_bytes(), "--counters").exits(0);
    let row = Vec::from_iter(shown.text().lines().last().unwrap().split_whitespace()).join(" ");
    assert_eq!(row, "3 -6 2 2 9.2 10 -8 memory:7/used in [10]");
}

#[test]
fn it_agrees_with_the_generator() {
    let (trace, truth) = generated(Workload::from(Shape::System).with_values(), 2 << 20);
    let counters = view(&trace, "--counters");
    assert_eq!(list(&counters["counters"]).len(), truth.counters.len());
    for series in &truth.counters {
        let key = json!([series.pid, series.name, series.id, series.argument]);
        let is_it = |row: &&serde_json::Value| {
            json!([row["pid"], row["name"], row["id"], row["argument"]]) == key
        };
        let (row, values) =
            (list(&counters["counters"]).iter().find(is_it).unwrap(), &series.values);
        let [min, max] = [f64::min, f64::max].map(|pick| values.iter().copied().reduce(pick));
        let (average, change) =
            (series.sum / series.count as f64, values[values.len() - 1] - values[0]);
        assert_eq!(
            json!([row["count"], row["min"], row["max"], row["average"], row["change"]]),
            json!([series.count, min, max, average, change])
        );
        assert_percentiles(row, values.clone());
    }
}

#[test]
fn percentiles_of_many_values_are_within_half_a_percent_at_any_magnitude() {
    let mut rng = fastrand::Rng::with_seed(1);
    let draws: [&mut dyn FnMut(&mut fastrand::Rng) -> f64; 4] = [
        &mut |rng| 10f64.powf(rng.f64() * 600.0 - 300.0),
        &mut |rng| -rng.f64() * 1e-12,
        &mut |rng| rng.f64() * 2e9 - 7e8,
        &mut |rng| f64::from(rng.u8(..9)),
    ];
    let mut trace = trace();
    let series = draws.map(|draw| Vec::from_iter((0..5001).map(|_| draw(&mut rng))));
    for (id, values) in (0..).zip(&series) {
        for (time, &value) in (0..).zip(values) {
            trace.event(EventKind::Counter(id), time, THREAD, "c", "n").arg("v", value);
        }
    }
    let counters = view(trace.as_bytes(), "--counters");
    assert_eq!(counters["counters"][3]["p50"], 4.0, "small whole numbers stay exact");
    series
        .into_iter()
        .enumerate()
        .for_each(|(id, values)| assert_percentiles(&counters["counters"][id], values));
}

#[test]
fn percentiles_tell_apart_values_that_are_large_and_close() {
    let mut trace = trace();
    for step in 0..3001 {
        trace
            .event(EventKind::Counter(0), step, THREAD, "c", "n")
            .arg("bytes", 8_000_000_000 + 1000 * step);
    }
    let median = view(trace.as_bytes(), "--counters")["counters"][0]["p50"].as_f64().unwrap();
    assert!((median - 8_001_500_000.0).abs() <= 7500.0, "{median}");
}
