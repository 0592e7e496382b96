//! The `perfetto` writer at its limits. Nesting is checked in `nesting_random`.

use std::io::Write;

use tracemill_bench::Shape;
use tracemill_bench::encoder::{BlobKind, Encoder, EventKind, ThreadState};

use crate::support::pftrace::{Fields, message, number, slices};
use crate::support::{Run, Sandbox, THREAD, assert_same, convert, end_chunk, generated, trace};

#[test]
fn the_outputs_name_chooses_the_format_which_is_under_half_of_chromes_size() {
    for shape in [Shape::System, Shape::Calls] {
        let sandbox = Sandbox::new(&generated(shape, 1 << 20).0);
        let [short, long, json] = ["a.pftrace", "a.perfetto-trace", "a.json"].map(|name| {
            sandbox.tracemill(&format!("convert in.fxt -o {name}")).run().exits(0);
            sandbox.read(name)
        });
        assert!(short == long && !slices(&short).is_empty() && short.len() < json.len() / 2);
    }
}

#[test]
fn a_long_text_is_written_once() {
    let (mut trace, text) = (trace(), "the same long text in every chunk");
    for time in 0..3 {
        end_chunk(trace.instant(time, THREAD, "c", "n").arg("key", text));
    }
    let output = convert(trace.as_bytes(), "perfetto").exits(0).stdout;
    assert_eq!(output.windows(text.len()).filter(|&bytes| bytes == text.as_bytes()).count(), 1);
}

#[test]
fn thousands_of_argument_names_come_out_the_same_on_any_number_of_threads() {
    let mut trace = trace();
    for time in 0..20_000 {
        trace.instant(time, THREAD, "c", "n").arg(&*format!("key {}", time / 3), 1);
    }
    let sandbox = Sandbox::new(trace.as_bytes());
    let [one, many] = [1, 5].map(|threads| {
        let arguments = format!("convert in.fxt -o - --to perfetto --threads {threads}");
        sandbox.tracemill(&arguments).run().exits(0).stdout
    });
    assert!(one == many && slices(&one).iter().all(|slice| slice.annotations == 1));
}

#[test]
fn ends_with_no_begin_stop_nesting_where_the_viewer_would() {
    let mut trace = trace();
    (0..700).for_each(|time| _ = trace.end(time, THREAD, "c", "n"));
    let output = convert(trace.as_bytes(), "perfetto").exits(0).says("slice_too_deep, 200 times");
    let mut slices = slices(&output.stdout);
    assert_eq!(slices.iter().map(|slice| slice.depth).max(), Some(499));
    slices.sort_by_key(|slice| slice.end);
    assert_same(
        "ends",
        slices.iter().map(|slice| (slice.start, slice.end)),
        (0..700).map(|end| (0, end)),
    );
}

#[test]
fn a_flood_of_events_at_a_slices_start_leaves_its_length_alone() {
    let mut trace = trace();
    trace.begin(5, THREAD, 0, "outer");
    (0..40_000).for_each(|_| _ = trace.begin(5, THREAD, 0, "point").end(5, THREAD, 0, 0));
    trace.end(9, THREAD, 0, 0);
    let slices = slices(&convert(trace.as_bytes(), "perfetto").exits(0).says("slice_order").stdout);
    assert_eq!(slices.len(), 40_001);
    assert!(slices.iter().all(|slice| slice.end == if slice.name == "outer" { 9 } else { 5 }));
}

#[test]
fn arguments_past_the_limit_of_open_slices_go_to_instants() {
    // A name this long is not interned.
    let mut trace = trace();
    trace.string(1, [b'k'; 30_000]);
    (0..200).for_each(|time| _ = trace.begin(time, THREAD, "c", "n").arg(1, 1));
    let output = convert(trace.as_bytes(), "perfetto").exits(0).says("arguments_detached");
    let slices = slices(&output.stdout);
    let own = slices.iter().map(|slice| slice.annotations - usize::from(slice.incomplete));
    assert_eq!(
        (own.sum::<usize>(), slices.iter().filter(|slice| slice.incomplete).count()),
        (200, 200)
    );
}

#[test]
fn async_spans_of_one_id_that_never_end_are_all_drawn() {
    let mut trace = trace();
    (0..5000).for_each(|time| _ = trace.event(EventKind::AsyncBegin(1), time, THREAD, "c", "n"));
    let output = convert(trace.as_bytes(), "perfetto").exits(0).says("unpaired_span, 5000 times");
    let packets = Vec::from_iter(Fields::new(&output.stdout).messages(1));
    assert_eq!(packets.iter().flat_map(|packet| packet.messages(11)).count(), 10_000);
}

#[test]
fn a_processor_that_perfetto_would_refuse_is_counted() {
    let mut trace = trace();
    let at = trace.switch(1, 1023, ThreadState::Blocked, 1, 2).len();
    trace.switch(1, 1024, ThreadState::Blocked, 3, 4);
    let output = convert(trace.as_bytes(), "perfetto").exits(0).reports("cpu_out_of_range", at);
    let packets = Vec::from_iter(Fields::new(&output.stdout).messages(1));
    let bundles = packets.iter().flat_map(|packet| packet.messages(1));
    assert_same("processors", bundles.map(|bundle| bundle.number(1)), [Some(1023)]);
}

/// A packet of sequence 1 that is known by its time.
fn packet(time: u64, padding: usize) -> Vec<u8> {
    message(1, [number(8, time), number(10, 1), message(900, [vec![b'.'; padding]])])
}

/// The time and sequence of each packet from [`packet`].
fn carried(output: &[u8]) -> Vec<(u64, u64)> {
    let packets = Vec::from_iter(Fields::new(output).messages(1));
    let marked = packets.iter().filter(|packet| packet.text(900).is_some());
    marked.map(|packet| (packet.number(8).unwrap(), packet.number(10).unwrap())).collect()
}

fn blob<'a>(trace: &'a mut Encoder, name: &str, bytes: &[u8]) -> &'a mut Encoder {
    trace.blob(BlobKind::PERFETTO, name, bytes)
}

#[test]
fn streams_that_are_cut_anywhere_and_interleaved_keep_their_packets_and_sequences_apart() {
    for seed in 0..8 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let streams = [0, 1, 2].map(|stream| {
            (0..30).flat_map(|index| packet(100 * stream + index, rng.usize(..8000))).collect()
        });
        let (mut left, mut trace) = (streams.each_ref().map(Vec::as_slice), trace());
        while left.iter().any(|rest| !rest.is_empty()) {
            let (stream, most) = (rng.usize(..3), if rng.bool() { 3 } else { 9000 });
            let len = rng.usize(..most).min(left[stream].len());
            trace.provider_info([1, 1, 2][stream], "provider");
            blob(&mut trace, ["a", "b", "a"][stream], left[stream].split_off(..len).unwrap());
        }
        let found = carried(&convert(trace.as_bytes(), "perfetto").exits(0).says_nothing().stdout);
        let mut sequences = [0, 1, 2].map(|stream| {
            let own = Vec::from_iter(found.iter().filter(|packet| packet.0 / 100 == stream));
            assert_same("packets", own.iter().map(|packet| packet.0 % 100), 0..30);
            assert!(own.iter().all(|packet| packet.1 == own[0].1));
            own[0].1
        });
        sequences.sort_unstable();
        assert_eq!(sequences, [3, 4, 5]);
    }
}

#[test]
fn compressed_packets_get_fresh_sequences_too() {
    let mut deflated = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    deflated.write_all(&[packet(1, 0), packet(2, 0)].concat()).unwrap();
    let zstd = zstd::encode_all(&packet(3, 0)[..], 1).unwrap();
    let mut trace = trace();
    blob(&mut trace, "a", &message(1, [message(50, [deflated.finish().unwrap()])]));
    blob(&mut trace, "a", &message(1, [message(133, [zstd])]));
    let output = convert(trace.as_bytes(), "perfetto").exits(0).says_nothing();
    assert_eq!(carried(&output.stdout), [(1, 3), (2, 3), (3, 3)]);
}

#[test]
fn an_overflow_is_a_buffer_that_lost_packets_beside_those_of_an_embedded_trace() {
    let losses = |trace: &Encoder| {
        let output = convert(trace.as_bytes(), "perfetto").exits(0).stdout;
        let packets = Vec::from_iter(Fields::new(&output).messages(1));
        let stats = packets.iter().flat_map(|packet| packet.messages(35)).last();
        stats.map(|stats| Vec::from_iter(stats.messages(1).map(|buffer| buffer.number(19))))
    };
    let mut trace = trace();
    assert_eq!(losses(&trace), None);
    assert_eq!(losses(trace.provider_event(1, 0)), Some(vec![Some(1)]));
    blob(&mut trace, "a", &message(1, [message(35, [message(1, [number(19, 7)])])]));
    assert_eq!(losses(&trace), Some(vec![Some(7), Some(1)]));
}

#[test]
fn the_bytes_that_tell_the_format_are_synchronisation_markers() {
    let uuid = 0x82477a76_b28d_42ba_81dc_33326d57a079_u128.to_be_bytes();
    let marker = message(36, [uuid]);
    let mut trace = trace();
    trace.instant(0, THREAD, "c", "n").arg("key", "# tracer: nop, which is long");
    let output = convert(trace.as_bytes(), "perfetto").exits(0).stdout;
    let last = output.windows(marker.len()).rposition(|bytes| bytes == marker).unwrap();
    let opening = &output[..last + marker.len()];
    assert!(opening.len() >= 128);
    assert!(Fields::new(opening).messages(1).all(|packet| packet.number(36).is_some()));
}

#[test]
fn a_broken_stream_costs_only_its_broken_packets() {
    let mut trace = trace();
    let at = blob(&mut trace, "a", &packet(1, 0)).len();
    blob(&mut trace, "a", b"not a packet");
    blob(&mut trace, "a", &[message(1, [b"\x42\x7f"]), packet(2, 0)].concat());
    blob(&mut trace, "a", &message(1, [message(50, ["not deflated"])]));
    blob(&mut trace, "a", &[&packet(3, 0), &packet(4, 0)[..5]].concat());
    blob(&mut trace, "absurd", b"\x0a\xff\xff\xff\xff\xff\xff\xff\xff\x7f");
    let output = convert(trace.as_bytes(), "perfetto").exits(0);
    let output = output.says(&format!("embedded_trace_broken, 5 times, first at byte {at}"));
    assert_eq!(carried(&output.stdout), [(1, 3), (2, 3), (3, 3)]);
}
