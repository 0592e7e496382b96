//! The catalogue of losses and repairs.

use serde::Serialize;

/// How much a [`Loss`] matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// The file is cut off, or part of it cannot be decoded.
    Damage,
    /// The file is sound, but the recording missed something or holds something unknown.
    Warning,
    /// A repair, or something that the output format cannot hold.
    Note,
}

macro_rules! catalogue {
    ($($variant:ident, $name:literal, $severity:ident, $what:literal, $remedy:expr;)*) => {
        /// A kind of loss or repair.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Loss {
            $(#[doc = $what] $variant,)*
        }

        impl Loss {
            /// Every kind.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The counter's name, which scripts may rely on.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// How much it matters.
            pub fn severity(self) -> Severity {
                match self { $(Self::$variant => Severity::$severity,)* }
            }

            /// What happened.
            pub fn description(self) -> &'static str {
                match self { $(Self::$variant => $what,)* }
            }

            /// What the user can do about it.
            pub fn remedy(self) -> Option<&'static str> {
                match self { $(Self::$variant => $remedy,)* }
            }
        }
    };
}

const COPY_AGAIN: Option<&str> = Some("copy or record the trace again");
const FAULTY_PRODUCER: Option<&str> = Some("if a fresh copy has it too, the producer is at fault");
const NEWER: Option<&str> = Some("a newer tracemill may read it");
const USE_CHROME: Option<&str> = Some("--to chrome keeps it");

catalogue! {
    CutOff, "cut_off", Damage,
        "the file ends early; all that is whole before the cut was kept", COPY_AGAIN;
    BrokenCompression, "broken_compression", Damage,
        "the compressed stream is cut off or corrupt; what came out before that was kept", COPY_AGAIN;
    InputChanged, "input_changed", Damage,
        "the file was written to during the run; it was read as far as it went at the start",
        Some("run again when its producer has finished");
    LostFraming, "lost_framing", Damage,
        "a record has no usable length; reading went on at the next sound record", COPY_AGAIN;
    BrokenDocument, "broken_document", Damage,
        "the document's structure is broken; all that is whole before that place was kept", FAULTY_PRODUCER;
    MalformedRecord, "malformed_record", Damage,
        "a record whose content does not fit its form was skipped", FAULTY_PRODUCER;
    UndefinedString, "undefined_string", Damage,
        "a record that refers to an undefined string was skipped", FAULTY_PRODUCER;
    UndefinedThread, "undefined_thread", Damage,
        "a record that refers to an undefined thread was skipped", FAULTY_PRODUCER;
    TimeOutOfRange, "time_out_of_range", Damage,
        "a record more than 292 years from the clock's zero was skipped", FAULTY_PRODUCER;
    StackCycle, "stack_cycle", Damage,
        "a node of a profile is its own ancestor; it was made a root", FAULTY_PRODUCER;
    MemberUnreadable, "member_unreadable", Damage,
        "a member of the archive is corrupt, encrypted, oddly packed or hidden by a namesake", COPY_AGAIN;
    BufferOverflow, "buffer_overflow", Warning,
        "a buffer filled up while recording, so events are missing",
        Some("record with a larger buffer, fewer categories or in streaming mode");
    RecordsLost, "records_lost", Warning,
        "perf fell behind and the kernel dropped records, so samples are missing",
        Some("record with a lower -F, or with larger buffers by -m");
    SamplingThrottled, "sampling_throttled", Warning,
        "the kernel paused sampling because it took too much time", Some("record with a lower -F");
    HardwareTraceSkipped, "hardware_trace_skipped", Warning,
        "a block of a hardware trace, such as Intel PT, was skipped", Some("turn it into samples with `perf inject --itrace`");
    JitInDoubt, "jit_in_doubt", Warning,
        "a sample has a frame where the runtime put several functions in turn, so that frame's name may be wrong",
        Some("have the runtime write a jitdump, as `node --perf-prof` does, and record with `perf record -k mono`");
    JitEntrySkipped, "jit_entry_skipped", Warning,
        "a line of a perf map, or the rest of a jitdump, is cut off or malformed", None;
    UnwindingGuessed, "unwinding_guessed", Warning,
        "a binary was not found, so stacks were followed through it by frame pointers and may lack frames",
        Some("give the recorded build with --symbols");
    UnknownStack, "unknown_stack", Warning,
        "a profile refers to a node or frame that it lacks; such a sample counts toward no function, and such a node is a root", FAULTY_PRODUCER;
    SampleTimes, "sample_times", Warning,
        "a profile's samples and times differ in number; samples without one were spread evenly after the others", FAULTY_PRODUCER;
    StacksNotRecorded, "stacks_not_recorded", Warning,
        "stacks were not recorded, so each function stands alone, with its self weight",
        Some("record with stackprof's `raw: true`, or `stackprof run --raw`");
    TrailingData, "trailing_data", Warning,
        "what follows the end of the document was ignored", Some("if it is another trace, save that in a file of its own");
    LateKey, "late_key", Warning,
        "`otherData` or `standIns` follows the rows that it applies to, so they keep their shifted times or stand-in ids",
        Some("keep the keys in the order in which they were written");
    Unfinished, "unfinished", Warning,
        "the trace has no closing entry, so its recording broke off or the file is cut short", COPY_AGAIN;
    UnknownRecord, "unknown_record", Warning, "a record of an unknown type was skipped", NEWER;
    LineSkipped, "line_skipped", Warning, "a line that is no part of a sample was skipped",
        Some("keep messages out of the file, and give `perf script` its default fields");
    NegativeWeight, "negative_weight", Warning,
        "a sample with a negative weight, as in the difference of two profiles, was skipped",
        Some("convert each of the two profiles");
    UnknownArgument, "unknown_argument", Warning,
        "an argument of an unknown kind was skipped; its record was kept", NEWER;
    ZeroTickRate, "zero_tick_rate", Warning,
        "a tick rate of zero was ignored, so times may be off by a factor", FAULTY_PRODUCER;
    WrongBinary, "wrong_binary", Warning,
        "a file of a module's name has another build id than was recorded, and was not used",
        Some("give the build that was recorded with --symbols");
    ReplacedBinary, "replaced_binary", Warning,
        "several files were mapped from one path, and the recording does not give the earlier ones' builds, so their frames are offsets",
        Some("record with `perf record --buildid-mmap`");
    BrokenDebugInfo, "broken_debug_info", Warning,
        "a module's debug information is damaged or incomplete, so lines and inlined calls are missing",
        Some("give a whole copy with --symbols");
    MissingFidl, "missing_fidl", Warning,
        "a listed FIDL IR file is missing, so its methods have no names", Some("finish the build that the list is from");
    UnknownOrdinal, "unknown_ordinal", Note,
        "no given FIDL IR file has a message's ordinal, so its event keeps its name", Some("give the recorded build's all_fidl_json.txt with --symbols");
    PreambleSkipped, "preamble_skipped", Note, "lines of text before the trace were skipped", None;
    JsonRepaired, "json_repaired", Note,
        "an unknown escape, a raw control character or a bare word such as `inf` is not JSON, and was kept as text", None;
    UnnamedFrame, "unnamed_frame", Note,
        "the trace does not name a sampled method, so its frame is its id", Some("give the app's APK with --symbols");
    JitUnnamed, "jit_unnamed", Note,
        "a sample is in code that was made at run time, and there is no perf map or jitdump to name it",
        Some("put perf-PID.map or jit-PID.dump beside the recording; `node --perf-basic-prof` and `python -X perf` write one");
    UnwindingStopped, "unwinding_stopped", Note,
        "a sample's copy of the stack could not be followed to its root",
        Some("if the stacks are deep, record a larger copy, as with `--call-graph dwarf,32768`; otherwise build the outermost function shown with unwinding tables");
    SwitchUnplaced, "switch_unplaced", Note,
        "a context switch does not say when or on which processor it happened, and was left out",
        Some("record with `--sample-cpu`");
    MissingBinary, "missing_binary", Note,
        "a module's binary was not found, so its frames are offsets",
        Some("give it, or a folder that has it, with --symbols");
    MissingSymbol, "missing_symbol", Note,
        "a module has no symbol for some addresses, so their frames are offsets",
        Some("install its debug package, or give an unstripped copy with --symbols");
    MissingKernelSymbols, "missing_kernel_symbols", Note,
        "the recorded kernel code is not running here, or its addresses are hidden, so its frames are offsets",
        Some("give its vmlinux or .ko with --symbols, or convert on that machine as root");
    UnidentifiedKernel, "unidentified_kernel", Note,
        "the recording has no build id for kernel code, as after `perf record -z` or `-o -`, so its frames are offsets",
        Some("record with `perf record --buildid-mmap`, or give its vmlinux or .ko with --symbols");
    UnverifiedBinary, "unverified_binary", Note,
        "the trace has no build id for a module, so the file that named its frames could not be verified", None;
    MemberSkipped, "member_skipped", Note, "a member of the archive is no trace, and was skipped", None;
    LineJoined, "line_joined", Note,
        "a line of free text was taken for the rest of the string before it", None;
    UnlinkedEntry, "unlinked_entry", Note,
        "a string whose entry is missing, or a naming entry whose string is, was ignored", None;
    FieldDropped, "field_dropped", Note,
        "an event's thread clock, colour or attached stack, or a viewer's setting, is not carried over", None;
    SectionDropped, "section_dropped", Note, "a part of the document that holds no events is not carried over", None;
    MetadataDropped, "metadata_dropped", Note,
        "an entry of metadata is not a plain value, or is past the limits, and was left out", None;
    NegativeDelta, "negative_delta", Note, "a sample whose measured time is negative was given no weight", None;
    WeightRounded, "weight_rounded", Note, "a weight has more decimals than can be kept, and was rounded", None;
    LabelDropped, "label_dropped", Note, "a sample's label names no thread or process, and is not carried over",
        Some("select by it first, with `pprof -tagfocus -proto`");
    TicksDropped, "ticks_dropped", Note,
        "the output format has no place for counts of samples by source line", Some("`tracemill top --lines` shows them");
    ReservedSlot, "reserved_slot", Note, "a definition of table slot 0 was ignored", None;
    InvalidUtf8, "invalid_utf8", Note, "bytes that are not UTF-8 became U+FFFD", None;
    NegativeDuration, "negative_duration", Note,
        "a slice that ends before it starts was given no length", None;
    TimeBeforeOrigin, "time_before_origin", Warning,
        "an event before the output's time origin was moved to that origin",
        Some("--to fuchsia-json keeps every time as it is");
    TimeImprecise, "time_imprecise", Note,
        "an event is over 100 days after the output's time origin, where viewers round its time", None;
    TimeRounded, "time_rounded", Note,
        "a sample's time was rounded down to a microsecond, as Perfetto needs; its weight is exact",
        Some("--to firefox keeps every nanosecond");
    CounterNotNumeric, "counter_not_numeric", Note,
        "a counter value is not a number, so viewers do not show it", None;
    MissingBegin, "missing_begin", Note,
        "a slice has no begin; it was marked incomplete and starts where its thread's recording does", None;
    MissingEnd, "missing_end", Note,
        "a slice has no end; it was marked incomplete and ends where its thread's recording does", None;
    UnpairedSpan, "unpaired_span", Note,
        "an async span lacks a begin or an end; it was marked incomplete and reaches the trace's edge", None;
    UnpairedSwitch, "unpaired_switch", Note,
        "a thread leaves a processor that it was not seen to enter, so that run has no marker", None;
    ArgumentsDetached, "arguments_detached", Note,
        "open slices hold over 4 MiB of arguments, so a begin's got a marker of their own", None;
    PartialOverlap, "partial_overlap", Note,
        "a slice partly overlaps another of its thread; both keep their length", None;
    OverlapClipped, "overlap_clipped", Warning,
        "over 64 slices outlasted one beneath them, so the call tree has only their time until then",
        Some("record work that overlaps freely as async spans");
    SliceOrder, "slice_order", Note,
        "a slice's rows could not be put in the order that viewers need, so they may pair or nest it wrongly", None;
    FlowTie, "flow_tie", Note,
        "a flow event shares its time with the edges of several slices, so viewers may bind it to the wrong one", None;
    FlowMoved, "flow_moved", Note,
        "a flow's end that leads to its thread's next slice was moved to the start of that slice", None;
    TextShortened, "text_shortened", Note,
        "a name or value is longer than the output format allows, and was cut", USE_CHROME;
    ArgumentsFolded, "arguments_folded", Note,
        "an event has over 15 arguments, so the later ones became JSON text in `more_args`", USE_CHROME;
    LargeBlob, "large_blob", Note,
        "a blob of over 32 kB was kept, and Perfetto cannot read past such a record", Some("--to perfetto opens there");
    SliceTooDeep, "slice_too_deep", Note,
        "a slice lies deeper than the viewer can nest, and got a track of its own", Some("--to firefox keeps any depth");
    FlowUnbound, "flow_unbound", Note,
        "a flow event has no slice to take its arrow, and became an instant", None;
    FlowLabelDropped, "flow_label_dropped", Note,
        "the output format has a flow's arrows, but no place for its events' own names and arguments", USE_CHROME;
    CpuOutOfRange, "cpu_out_of_range", Warning,
        "the viewer refuses processors numbered from 1,024, so a scheduler record of one was left out",
        Some("--to firefox keeps its switches");
    EmbeddedTraceBroken, "embedded_trace_broken", Warning,
        "a packet of the Perfetto trace inside the blobs is cut off, malformed or too large, and was skipped", FAULTY_PRODUCER;
    FlowCut, "flow_cut", Note,
        "a flow's first or last event is not in what was kept, so its arrow is missing", None;
    UncutData, "uncut_data", Note,
        "a blob with no time, or counts by line or function, cannot be cut or merged and was left out", None;
    MixedUnits, "mixed_units", Warning,
        "the inputs weigh their samples in different units, so each sample counts as one",
        Some("convert them one by one to keep the weights");
    UnmappedAddress, "unmapped_address", Note,
        "a sampled address lies in no module, so its frame is the bare address", None;
    SliceOmitted, "slice_omitted", Note, "the overview has no room for a short slice or async span", None;
    EventOmitted, "event_omitted", Note, "the overview has no room for an instant or a log", None;
    FlowOmitted, "flow_omitted", Note, "the overview has no room for an event's flow, which is left out whole", None;
    CounterThinned, "counter_thinned", Note, "the overview has no room for a counter's value; peaks are the last to go", None;
    SchedulingCoarsened, "scheduling_coarsened", Note,
        "the overview has no room for a switch or wakeup, so a processor shows the thread that ran most", None;
    SamplesMerged, "samples_merged", Note, "the overview adds a sample's weight to another of its stack", None;
    StackFolded, "stack_folded", Note, "the overview has no room for a light stack, so its caller has its weight", None;
    ArgumentsOmitted, "arguments_omitted", Note,
        "an event's arguments would take over an eighth of the overview, and were left out", None;
    DataOmitted, "data_omitted", Note, "an overview has no blobs, last branches or labels of objects", None;
    SampleDropped, "sample_dropped", Note,
        "the output format has no place for a stack sample", Some("--to firefox or --to chrome keeps it");
    EventDropped, "event_dropped", Note,
        "the output format has no place for an event that is neither a slice nor a sample", USE_CHROME;
    WakeupDropped, "wakeup_dropped", Note, "the output format has no place for a wakeup", USE_CHROME;
    ModuleDropped, "module_dropped", Note, "the output format has no place for a module or mapping", None;
    BlobDropped, "blob_dropped", Note, "the output format has no place for a blob's data", None;
    BranchesDropped, "branches_dropped", Note,
        "the output format has no place for a last-branch record", Some("--to fuchsia-json keeps it");
    ObjectDropped, "object_dropped", Note, "the output format has no place for an object's label", None;
    ArgumentDropped, "argument_dropped", Note,
        "the output format has no place for a null argument or a blob's argument", USE_CHROME;
    WakerDropped, "waker_dropped", Note,
        "the output format has no place for the thread behind a wakeup", USE_CHROME;
    ThreadNameDropped, "thread_name_dropped", Note,
        "the output format has no place for the name of a thread whose process is not given", None;
}
