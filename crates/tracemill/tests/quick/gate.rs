//! When `tracemill diff --fail-above` fails a build.

use std::fs;

use tracemill_bench::{Format, Shape, Workload, generate};

use crate::support::{Outcome, Run, Sandbox, THREAD, convert, frames, list, text, trace};

const USUAL: [u64; 3] = [1_000_000, 1_000_000, 100];

fn gate(base: &[u8], new: &[u8], flags: &str) -> Outcome {
    let sandbox = Sandbox::new(base);
    sandbox.write("new.fxt", new);
    sandbox.tracemill(&format!("diff in.fxt new.fxt --fail-above 5 {flags}")).run()
}

fn run(workload: Workload<'_>, seed: u64, size: u64) -> Vec<u8> {
    let mut trace = Vec::new();
    generate(workload, seed, size, &mut trace).unwrap();
    trace
}

#[test]
fn only_a_slowdown_above_the_limit_and_the_floor_fails() {
    let against_usual =
        |lengths, flags| gate(frames(1, USUAL).as_bytes(), frames(2, lengths).as_bytes(), flags);
    against_usual([1_000_000, 1_100_000, 100], "--quiet").exits(4).says("regressions above 5%");
    against_usual([1_000_000, 1_050_000, 100], "").exits(0);
    against_usual([1_000_000, 500_000, 100], "").exits(0);
    against_usual([1_000_000, 1_000_000, 2000], "").exits(0);
    against_usual([1_000_000, 1_000_000, 2000], "--noise-floor 0.01").exits(4);
    against_usual(USUAL, "--noise-floor=-1").exits(2);
}

#[test]
fn ten_pairs_of_runs_of_one_workload_pass() {
    for pair in 0..10 {
        let [base, new] = [0, 1].map(|side| run(Shape::System.into(), 2 * pair + side, 2 << 20));
        let diff = gate(&base, &new, "--json").exits(0).json();
        assert!(
            diff["change_count"].as_u64() > Some(100),
            "the runs must share their names, and differ"
        );
    }
}

#[test]
fn frames_of_random_number_and_length_pass_until_one_step_takes_a_tenth_longer() {
    let run = |seed: u64, draw_percent: u64| {
        let (mut trace, mut rng, mut now) = (trace(), fastrand::Rng::with_seed(seed), 0);
        for _ in 0..rng.u64(980..1020) {
            let start = now;
            for (name, usual) in
                [("input", 20_000), ("layout", 50_000), ("draw", 100 * draw_percent)]
            {
                let length = usual * rng.u64(70..130);
                trace.complete(now..now + length, THREAD, "gfx", name);
                now += length;
            }
            trace.complete(start..now, THREAD, "gfx", "frame");
        }
        trace.to_vec()
    };
    for seed in 0..10 {
        gate(&run(seed, 100), &run(seed + 10, 100), "").exits(0);
        let diff = gate(&run(seed, 100), &run(seed + 10, 110), "--json").exits(4).json();
        let mut failing = list(&diff["changes"]).iter().filter(|row| row["regression"] == true);
        assert!(failing.all(|row| row["name"] == "draw"), "{diff}");
    }
}

#[test]
fn a_profile_that_comes_in_bursts_passes_and_still_shows_a_regression() {
    let [base, new] =
        [1, 2].map(|seed| String::from_utf8(run(Format::Folded.into(), seed, 5 << 20)).unwrap());
    gate(base.as_bytes(), new.as_bytes(), "").exits(0).says("differ in both directions");
    gate((base + "steady 100000\n").as_bytes(), (new + "steady 120000\n").as_bytes(), "").exits(4);
}

#[test]
fn a_planted_regression_of_a_tenth_is_found_among_chance() {
    let workload = Shape::System.with_threads(1);
    let truth = generate(workload, 1, 200_000, std::io::sink()).unwrap();
    let services = truth.slices.iter().filter(|(name, _)| name.contains("::"));
    let (name, _) = services.max_by_key(|(_, totals)| totals.count).unwrap();
    let [base, new] =
        [(workload, 1), (workload.slowed(name, 10), 2)].map(|(of, seed)| run(of, seed, 100 << 20));
    let diff = gate(&base, &new, "--json --limit 0").exits(4).json();
    let mut found = list(&diff["changes"]).iter().filter(|row| row["regression"] == true);
    assert!(found.any(|row| row["name"] == **name), "{diff}");
}

#[test]
fn incomplete_and_clipped_slices_do_not_fail_a_build_nor_excuse_one() {
    let with_loose_ends = |lengths, last: u64| {
        let mut trace = frames(1, lengths);
        trace.instant(0, THREAD, "c", "start").end(last / 2, THREAD, "gfx", "draw");
        trace.begin(last / 2, THREAD, "gfx", "draw").instant(last, THREAD, "c", "stop").to_vec()
    };
    let (base, new) = (with_loose_ends(USUAL, 1_000_000), with_loose_ends(USUAL, 190_000_000));
    assert_eq!(gate(&base, &new, "--json").exits(0).json()["new"][0]["incomplete"], 2);
    gate(&base, &convert(&new, "chrome").stdout, "").exits(0);
    gate(&new, &with_loose_ends([1_000_000, 1_100_000, 100], 1_000_000), "").exits(4);

    // The window cuts the only `draw` short, by less on the slower side.
    let [base, new] = [[1_000_000, 1_000_000, 0], [1_000_000, 2_000_000, 0]]
        .map(|lengths| frames(1, lengths).to_vec());
    gate(&base, &new, "--end 1999us").exits(0);
}

#[test]
fn a_gate_never_passes_on_lost_events() {
    let whole = frames(1, USUAL).to_vec();
    let (cut, overflowed) =
        (&whole[..whole.len() - 4], frames(1, USUAL).provider_event(1, 0).to_vec());
    let [as_chrome, as_fxt] =
        ["chrome", "fxt --start 1ns"].map(|format| convert(&overflowed, format).exits(0).stdout);
    for (lacking, cause) in [
        (cut, "cut_off"),
        (&whole[..20], "cut_off"),
        (&overflowed, "buffer_overflow"),
        (&as_chrome, "buffer_overflow"),
        (&as_fxt, "buffer_overflow"),
    ] {
        gate(&whole, lacking, "--allow-damage --quiet")
            .exits(3)
            .says("cannot pass")
            .says("new.fxt")
            .says(cause);
        assert_eq!(gate(lacking, &whole, "--json").exits(3).json()["outcome"], "events_lost");
    }
    let sandbox = Sandbox::new(&overflowed);
    sandbox.tracemill("diff in.fxt in.fxt").run().exits(0).says("buffer_overflow");
}

/// Each run is given by its path and how many microseconds its `draw` takes.
fn folders(runs: impl IntoIterator<Item = (String, u64)>) -> Sandbox {
    let sandbox = Sandbox::new(b"");
    for (boot, (path, draw)) in (1..).zip(runs) {
        sandbox.write(&path, frames(boot, [1_000_000, 1000 * draw, 100]).as_bytes());
    }
    sandbox
}

fn repeats(base: &[u64], new: &[u64]) -> Sandbox {
    let side = |name: &str, draws: &[u64]| {
        Vec::from_iter(
            draws.iter().enumerate().map(|(run, &draw)| (format!("{name}/{run}.fxt"), draw)),
        )
    };
    folders([side("base", base), side("new", new)].concat())
}

const ON_FOLDERS: &str = "diff base new --fail-above 5";

#[test]
fn with_repeats_a_change_counts_once_the_99_percent_intervals_part() {
    // Student's t for four degrees of freedom is 4.604, so each mean is within 32.56 µs.
    let around = |middle: u64| [-20, -10, 0, 10, 20].map(|step| middle.saturating_add_signed(step));
    repeats(&around(1000), &around(1065)).tracemill(ON_FOLDERS).run().exits(0);
    repeats(&around(1000), &around(1066)).tracemill(ON_FOLDERS).run().exits(4);
    // One more value is within 79.74 µs.
    repeats(&around(1000), &[1079]).tracemill(ON_FOLDERS).run().exits(0);
    repeats(&around(1000), &[1080]).tracemill(ON_FOLDERS).run().exits(4);
}

#[test]
fn the_runs_of_one_boot_count_as_one() {
    let layout = |folder: &str| {
        let boots = [("base", 0, 990), ("base", 1, 1010), ("new", 0, 1090), ("new", 1, 1110)];
        folders(boots.iter().flat_map(|&(side, boot, draw)| {
            (0..5).map(move |run| (format!("{side}/{folder}/{boot}/{run}.fxt"), draw))
        }))
    };
    layout("by_boot").tracemill(ON_FOLDERS).run().exits(0);
    layout("nightly").tracemill(ON_FOLDERS).run().exits(4);
}

#[test]
fn a_folder_may_have_other_files_but_no_unreadable_trace() {
    let sandbox = repeats(&[1000], &[1000]);
    sandbox.write("new/README.md", "These are last night's runs.");
    sandbox.tracemill(ON_FOLDERS).run().exits(0).says("README.md is no trace");
    sandbox.write("new/1.json", r#"{"traceEv"#);
    sandbox.tracemill(ON_FOLDERS).run().exits(1).says("new/1.json");
    sandbox.write("new/1.json", r#"{"machine": 3}"#);
    sandbox.tracemill(ON_FOLDERS).run().exits(0).says("2 files are no traces");
    sandbox.write("new/1.fxt", "");
    sandbox.tracemill(ON_FOLDERS).run().exits(1).says("new/1.fxt");
    fs::create_dir(sandbox.path("none")).unwrap();
    sandbox.tracemill("diff base none").run().exits(1).says("no trace in this folder");
}

/// Slices laid end to end on one thread, each a name and a length.
fn in_a_row(slices: impl IntoIterator<Item = (String, u64)>) -> Vec<u8> {
    let (mut trace, mut now) = (trace(), 0);
    for (name, length) in slices {
        trace.complete(now..now + length, THREAD, "c", &name);
        now += length;
    }
    trace.to_vec()
}

#[test]
fn a_script_with_jitter_and_a_random_guest_passes() {
    let run = |seed| {
        let mut rng = fastrand::Rng::with_seed(seed);
        let names =
            ["layout", "draw"].repeat(60).into_iter().chain(["collect"].repeat(rng.usize(12..24)));
        in_a_row(names.map(|name| (name.into(), rng.u64(600_000..1_400_000))))
    };
    (0..20).for_each(|seed| _ = gate(&run(seed), &run(seed + 20), "").exits(0));
}

#[test]
fn a_script_of_very_unlike_slices_fails_when_they_take_a_tenth_longer() {
    let run = |percent: u64| {
        in_a_row((1..100).map(|size| ("compile".into(), size * size * size * percent)))
    };
    gate(&run(100), &run(110), "").exits(4);
}

#[test]
fn with_repeats_the_spread_between_runs_decides_where_a_run_alone_cannot() {
    let with_new = |slowed: &dyn Fn(&str, usize) -> u64| {
        let (sandbox, mut rng) = (Sandbox::new(b""), fastrand::Rng::with_seed(1));
        for (side, run) in
            ["base", "new"].into_iter().flat_map(|side| (0..5).map(move |run| (side, run)))
        {
            let names = [
                ("start", 1, 200_000),
                ("frame", 600, 1000),
                ("a", rng.usize(50..90), 100),
                ("b", rng.usize(50..90), 100),
                ("c", rng.usize(50..90), 100),
            ];
            let slices = names
                .into_iter()
                .flat_map(|(name, count, usual)| (0..count).map(move |index| (name, index, usual)));
            let slices = slices.map(|(name, index, usual)| {
                (
                    name.into(),
                    usual
                        * rng.u64(995..1005)
                        * if side == "new" { slowed(name, index) } else { 100 },
                )
            });
            sandbox.write(&format!("{side}/{run}.fxt"), in_a_row(slices));
        }
        let diff = sandbox.tracemill(&format!("{ON_FOLDERS} --json")).run().json();
        let failing = list(&diff["changes"]).iter().filter(|row| row["regression"] == true);
        Vec::from_iter(
            failing.map(|row| format!("{} {}", text(&row["name"]), text(&row["measure"]))),
        )
    };
    assert_eq!(with_new(&|_, _| 100), [""; 0]);
    assert!(
        with_new(&|name, _| if name == "start" { 110 } else { 100 })
            .contains(&"start total".into())
    );
    assert_eq!(
        with_new(&|name, index| if name == "frame" && index % 60 == 9 { 200 } else { 100 }),
        ["frame p99"]
    );
}

#[test]
fn speed_ups_elsewhere_hide_no_regression() {
    let run = |seed, percents: [u64; 2]| {
        let mut rng = fastrand::Rng::with_seed(seed);
        let lines = (0..300).map(|number| {
            format!(
                "f{number} {}\n",
                rng.u64(9900..10_100) * percents.get(number / 40).unwrap_or(&100) / 100
            )
        });
        String::from_iter(lines)
    };
    gate(run(1, [100; 2]).as_bytes(), run(2, [150, 50]).as_bytes(), "--noise-floor 0.1").exits(4);
}
