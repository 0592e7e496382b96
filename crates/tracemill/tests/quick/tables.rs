//! String tables, thread tables and tick rates, each per provider.

use serde_json::json;

use crate::support::{
    CHUNK_BYTES, DIALECTS, Run, Sandbox, THREAD, assert_same, column, convert, end_chunk, nanos,
    trace,
};

#[test]
fn each_provider_keeps_its_tables_and_rate() {
    let mut trace = trace();
    trace.provider_info(1, "slow").initialization(1000).string(1, "one").thread(1, 10, 11);
    trace.provider_info(2, "fast").initialization(2_000_000).string(1, "two").thread(1, 20, 21);
    for provider in [1, 2, 1] {
        // An event about a provider does not select it.
        end_chunk(trace.provider_section(provider)).provider_event(3 - provider, 0);
        trace.instant(6, 1, 0, 1).wakeup(8, 0, 11);
    }
    let outcome = convert(trace.as_bytes(), "fuchsia-json").exits(0);
    assert_eq!(outcome.names(), ["one", "two", "one"]);
    assert_eq!(column(&outcome.events(), "tid"), [11, 21, 11]);
    assert_eq!(column(&outcome.events(), "ts"), [6000.0, 3.0, 6000.0]);
    let system = &outcome.json()["systemTraceEvents"]["events"];
    assert_eq!(column(system.as_array().unwrap(), "ts"), [8000.0, 4.0, 8000.0]);
}

#[test]
fn a_provider_that_announces_itself_again_starts_with_empty_tables() {
    let mut trace = trace();
    trace.provider_info(1, "app").string(1, "old").instant(1, THREAD, 0, 1).provider_info(1, "app");
    let offset = trace.len();
    trace.instant(2, THREAD, 0, 1);
    let outcome = convert(trace.as_bytes(), "fuchsia-json").reports("undefined_string", offset);
    assert_eq!(outcome.names(), ["old"]);
}

#[test]
fn a_section_of_an_unannounced_provider_is_read() {
    let trace = trace().provider_section(9).string(1, "kept").instant(1, THREAD, 0, 1).to_vec();
    assert_eq!(convert(&trace, "fuchsia-json").exits(0).names(), ["kept"]);
}

#[test]
fn redefined_slots_hold_their_newest_value_across_many_chunks() {
    let (mut trace, mut expected) = (trace(), Vec::new());
    let mut tables = [(); 3].map(|()| vec![(String::new(), 0); 255]);
    let mut step = 0_u64;
    while trace.len() < 20 * CHUNK_BYTES {
        let provider = step / 1000 % 3;
        let table = &mut tables[provider as usize];
        trace.provider_section(provider as u32);
        // Slots change slowly, so most uses are chunks away from their definition.
        if step < 3000 || step.is_multiple_of(17) {
            let slot = (step % 255) as u8;
            let name = format!("{step}{}", "x".repeat(step as usize % 90));
            trace.string(u16::from(slot) * 128 + 1, &name).thread(slot + 1, 1, step + 2);
            table[usize::from(slot)] = (name, step + 2);
        }
        if step >= 3000 {
            let slot = (step * 7 % 255) as u8;
            trace.instant(step, slot + 1, 0, u16::from(slot) * 128 + 1);
            expected.push(json!(table[usize::from(slot)]));
        }
        step += 1;
    }
    let sandbox = Sandbox::new(trace.as_bytes());
    for dialect in DIALECTS {
        let command = format!("convert in.fxt -o - --to {dialect} --threads 4");
        let events = sandbox.tracemill(&command).run().exits(0).events();
        let found = events.iter().map(|event| json!([event["name"], event["tid"]]));
        assert_same(dialect, found, expected.clone());
    }
}

#[test]
fn the_latest_of_frequent_switches_holds_at_a_definition_and_at_a_chunk_s_end() {
    let (mut trace, mut expected, mut rng) = (trace(), Vec::new(), fastrand::Rng::with_seed(9));
    let (mut names, mut provider) = ([0, 1, 2, 3, 4], 0);
    for id in [4, 3, 2, 1, 0] {
        trace.provider_info(id, "app").thread(1, 10, 11).string(1, id.to_string());
    }
    while trace.len() < 12 * CHUNK_BYTES {
        if rng.bool() {
            provider = rng.usize(..names.len());
            trace.provider_section(provider as u32);
        } else if rng.u32(..2000) == 0 {
            names[provider] = trace.len();
            trace.string(1, names[provider].to_string());
        } else {
            trace.instant(1, 1, 0, 1);
            expected.push(json!(names[provider].to_string()));
        }
    }
    let command = "convert in.fxt -o - --to fuchsia-json --threads 4";
    let events = Sandbox::new(trace.as_bytes()).tracemill(command).run().exits(0).events();
    assert_same("names", column(&events, "name"), expected);
}

#[test]
fn ticks_are_rounded_down_and_a_duration_is_the_difference_of_its_ends() {
    let mut trace = trace();
    // A tick is 41 2/3 ns, so equal lengths in ticks differ in nanoseconds.
    trace.initialization(24_000_000);
    for start in 0..3 {
        trace.complete(start..start + 1, THREAD, "c", "n");
    }
    for dialect in DIALECTS {
        let events = convert(trace.as_bytes(), dialect).exits(0).events();
        let times: Vec<_> =
            events.iter().map(|row| (nanos(&row["ts"]), nanos(&row["dur"]))).collect();
        assert_eq!(times, [(0, 41), (41, 42), (83, 42)]);
    }
}

#[test]
fn times_beyond_a_doubles_precision_keep_every_digit() {
    let cases = [
        (1_000_000_000, 1_700_000_000_123_456_789, "1700000000123456.789"),
        (1_000_000_000, i64::MAX as u64, "9223372036854775.807"),
        // One tick short of 10^9 seconds.
        (2_992_902_000, 2_992_902_000_000_000_000 - 1, "999999999999999.999"),
        (3, 27_000_000_001, "9000000000333333.333"),
        (u64::MAX, u64::MAX - 1, "999999.999"),
    ];
    for (rate, ticks, micros) in cases {
        let trace = trace().initialization(rate).begin(ticks, THREAD, "c", "n").to_vec();
        let row = &convert(&trace, "fuchsia-json").exits(0).rows().events[0];
        assert!(row.contains(&format!(r#""ts":{micros},"#)), "{ticks} at {rate} Hz gave {row}");
    }
}

#[test]
fn times_keep_their_digits_around_each_power_of_ten() {
    let times: Vec<_> =
        (0..15).flat_map(|power| [0, -1, 1].map(|by| 10_i64.pow(power) + by)).collect();
    let mut trace = trace();
    for &time in &times {
        trace.instant(time as u64, THREAD, "c", "n");
    }
    for dialect in DIALECTS {
        let events = convert(trace.as_bytes(), dialect).exits(0).events();
        assert_same(dialect, column(&events, "ts").iter().map(nanos), times.clone());
    }
}
