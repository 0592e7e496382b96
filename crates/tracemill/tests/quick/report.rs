//! The data in the page of `tracemill report`. The other suite tries the page in a browser.

use serde_json::{Value, json};
use tracemill_bench::encoder::EventKind;
use tracemill_bench::{Format, Shape};

use crate::support::{Run, Sandbox, THREAD, all_kinds, frames, generated, list, text, trace, view};

fn page(trace: &[u8], flags: &str) -> String {
    Sandbox::new(trace)
        .tracemill(&format!("report in.fxt -o - {flags}"))
        .run()
        .exits(0)
        .text()
        .into()
}

fn data(page: &str) -> Value {
    let start = page.split_once(r#"type="application/json">"#).unwrap().1;
    serde_json::from_str(start.split_once("</script>").unwrap().0).unwrap()
}

fn busy(row: &Value) -> u64 {
    list(&row["values"]).iter().map(|value| value.as_u64().unwrap()).sum()
}

#[test]
fn its_hot_spots_and_timeline_add_up_to_what_top_says() {
    for kind in all_kinds() {
        let trace = generated(kind, 100_000).0;
        let (digest, top, cpu) =
            (data(&page(&trace, ""))["digest"].take(), view(&trace, ""), view(&trace, "--cpu"));
        assert_eq!(
            list(&digest["top"]["functions"])[..20],
            list(&top["functions"])[..20],
            "{kind}"
        );
        if [Format::Folded, Format::Pprof].map(Into::into).contains(&kind) {
            assert_eq!(digest["activity"], Value::Null, "{kind} has no times");
        } else {
            let shown: u64 = list(&digest["activity"]["rows"]).iter().map(busy).sum();
            assert_eq!(
                &json!(shown),
                if cpu["total"] == 0 { &top["total"] } else { &cpu["running"] },
                "{kind}"
            );
        }
    }
}

#[test]
fn a_selection_narrows_the_timeline() {
    let (trace, flags) =
        (generated(Shape::System, 300_000).0, "--start 2ms --end 5ms --process scenic.cm");
    assert_eq!(
        data(&page(&trace, flags))["about"]["selection"],
        r#"--start 2000000ns --end 5000000ns --process "scenic.cm""#
    );
    let (activity, cpu) = (
        data(&page(&trace, flags))["digest"]["activity"].take(),
        view(&trace, &format!("--cpu {flags}")),
    );
    assert_eq!(
        json!([list(&activity["rows"]).len(), busy(&activity["rows"][0]), activity["step_ns"]]),
        json!([1, cpu["processes"][0]["running"], 6001])
    );
}

#[test]
fn it_stays_within_a_few_megabytes_whatever_the_names() {
    let mut trace = trace();
    for number in 0..25_000 {
        let (name, thread) = (format!("{number}{}", "<".repeat(400)), (number % 100, 1));
        trace.complete(10 * number..10 * number + 9, thread, "c", &name);
        if number < 500 {
            trace
                .arg(&name, &name)
                .process_name(number, &name)
                .event(EventKind::Counter(0), 0, THREAD, &name, &name)
                .arg(&name, 1);
        }
    }
    let page = page(trace.as_bytes(), "");
    assert!((1 << 20..4 << 20).contains(&page.len()), "{} bytes", page.len());
    let digest = data(&page)["digest"].take();
    assert!(
        list(&digest["boxes"])
            .iter()
            .all(|row| digest["names"][row[0].as_u64().unwrap() as usize] != "")
    );
    assert_eq!(list(&digest["activity"]["rows"]).iter().map(busy).sum::<u64>(), 9 * 25_000);
}

#[test]
fn it_compares_with_a_base_and_holds_no_path() {
    let sandbox = Sandbox::new(b"");
    sandbox.write(
        "secret/base/1.fxt",
        frames(1, [1_000_000, 1_000_000, 0]).provider_event(1, 0).as_bytes(),
    );
    sandbox.write("secret/new.fxt", frames(2, [1_000_000, 1_500_000, 0]).as_bytes());
    sandbox.write("secret/base/notes.txt", "No trace.");
    let page = sandbox
        .tracemill("report secret/new.fxt --base secret/base -o -")
        .run()
        .exits(0)
        .says("buffer_overflow");
    let about = data(page.text())["about"].take();
    assert!(
        list(&about["comparison"]["changes"])
            .iter()
            .any(|row| row["name"] == "draw" && row["percent"] == 50.0)
    );
    assert!(
        text(&about["comparison"]["gaps"][0]).starts_with("1.fxt: ")
            && !page.text().contains("secret")
    );
    assert_eq!(about["comparison"]["advice"], json!(["notes.txt is no trace, and was skipped"]));
    let piped = sandbox
        .tracemill("report - --base secret/base -o -")
        .run_piped(&sandbox.read("secret/new.fxt"))
        .exits(0);
    assert!(piped.text() == page.text().replace(r#""file":"new.fxt""#, r#""file":null"#));
    sandbox
        .tracemill("report secret/new.fxt --base secret/base -o secret/base/1.fxt")
        .run()
        .exits(1)
        .says("it is the input");
}
