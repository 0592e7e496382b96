//! Everything that the product does with a trace.

/// A short name, and the arguments of `tracemill`.
pub const JOBS: [(&str, &str); 22] = [
    ("info", "info IN"),
    ("fuchsia-json", "convert IN -o /dev/null --to fuchsia-json"),
    ("chrome", "convert IN -o /dev/null --to chrome"),
    ("fxt", "convert IN -o /dev/null --to fxt"),
    ("perfetto", "convert IN -o /dev/null --to perfetto"),
    ("firefox", "convert IN -o /dev/null --to firefox"),
    ("jslb", "convert IN -o /dev/null --to firefox-jslb"),
    ("speedscope", "convert IN -o /dev/null --to speedscope"),
    ("pprof", "convert IN -o /dev/null --to pprof"),
    ("folded", "convert IN -o /dev/null --to folded"),
    ("flamegraph", "convert IN -o /dev/null --to flamegraph"),
    ("top", "top IN"),
    ("tree", "top IN --tree"),
    ("slowest", "top IN --slowest"),
    ("cpu", "top IN --cpu"),
    ("window", "convert IN -o /dev/null --to perfetto --start 10ms --end 20ms"),
    ("long", "convert IN -o /dev/null --to perfetto --min-duration 1ms"),
    ("overview", "convert IN -o /dev/null --to perfetto --max-size 10M"),
    ("split", "split IN -o OUT --to perfetto --max-size 100M"),
    ("diff", "diff BASE IN"),
    ("report", "report IN -o /dev/null"),
    ("gzip", "convert IN -o OUT.pftrace.gz"),
];

/// The jobs that are named, or all if none is.
pub fn chosen(names: &[String]) -> Vec<(&'static str, &'static str)> {
    let is_named = |job: &(&str, &str)| names.is_empty() || names.iter().any(|name| name == job.0);
    JOBS.into_iter().filter(is_named).collect()
}
