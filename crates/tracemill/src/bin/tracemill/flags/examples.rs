//! What `--help` and the manual pages end with.

pub const MAIN: &str = "\
Examples:
  tracemill open trace.fxt
  tracemill top trace.fxt --cpu
  tracemill convert trace.fxt -o trace.pftrace

Exit status:
  0  done
  1  failed, and no output was left
  2  wrong usage
  3  the input was damaged; all that could be recovered was written
  4  diff found a regression";

pub const CONVERT: &str = "\
Examples:
  tracemill convert trace.fxt -o trace.pftrace
  tracemill convert trace.fxt --start 1ms --end 2ms -o window.json.gz
  tracemill convert trace.fxt -o overview.pftrace --max-size 200M
  tracemill convert trace.fxt -o cpu.fuchsiaperf.json --test-suite fuchsia.demo --metric Machine/CpuPercent";

pub const SPLIT: &str = "\
Examples:
  tracemill split trace.fxt -o parts --max-size 200M
  tracemill split trace.fxt -o parts --every 10s --to perfetto";

pub const INFO: &str = "\
Examples:
  tracemill info trace.fxt
  tracemill info trace.fxt --json";

pub const OPEN: &str = "\
Examples:
  tracemill open trace.fxt
  tracemill open trace.fxt --viewer firefox --no-browser";

pub const TOP: &str = "\
Examples:
  tracemill top trace.fxt --callers
  tracemill top trace.fxt --cpu --process 'scenic.*'
  tracemill top trace.fxt --slowest --limit 5
  tracemill top trace.fxt --counters --json";

pub const DIFF: &str = "\
Examples:
  tracemill diff base.fxt trace.fxt
  tracemill diff base.fxt trace.fxt --fail-above 5 -o diff.md -o diff.svg
  tracemill diff runs/base runs/new --fail-above 2";

pub const BATCH: &str = "\
Examples:
  tracemill batch runs -o out --to perfetto,html --report report.jsonl
  tracemill batch runs -o out --to chrome --compress zstd --shard 3/8
  find runs -name '*.fxt' | tracemill batch - -o out --to firefox

Exit status:
  1  an input failed; all others were done
  3  none failed, and one was damaged";

pub const REPORT: &str = "\
Examples:
  tracemill report trace.fxt -o report.html
  tracemill report trace.fxt --base base.fxt -o report.html";

pub const COMPLETIONS: &str = "\
Examples:
  tracemill completions bash > tracemill.bash
  tracemill completions zsh > _tracemill";

pub const MANUAL: &str = "\
Examples:
  tracemill manual -o share/man/man1";
