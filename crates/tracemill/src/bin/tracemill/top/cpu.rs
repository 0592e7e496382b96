//! `top --cpu` for a terminal.

use std::io::{self, Write};

use tracemill::CpuUse;
use tracemill::text::{self, count, counted, duration};

use super::owner;
use crate::table::print_titled;

pub fn print(out: &mut dyn Write, cpu: &CpuUse) -> io::Result<()> {
    let share = |time| text::share(time, cpu.total);
    writeln!(
        out,
        "{} on {}: {} running, {} idle, {} unattributed",
        duration(cpu.total),
        counted(cpu.cores.len() as u64, "core"),
        share(cpu.running),
        share(cpu.idle),
        share(cpu.unattributed)
    )?;

    let cores = cpu.cores.iter().map(|core| {
        let (running, share) = (duration(core.running), text::share(core.running, core.total));
        [
            running,
            share,
            duration(core.idle),
            duration(core.unattributed),
            count(core.switches),
            core.cpu.to_string(),
        ]
    });
    print_titled(
        out,
        "Cores",
        ["running", "%", "idle", "unattributed", "switches", "core"],
        cores,
        cpu.cores.len(),
    )?;

    let processes = cpu.processes.iter().map(|process| {
        let (running, name) = (process.running, owner(process.name.as_deref(), process.pid));
        [
            duration(running),
            share(running),
            duration(process.runnable),
            count(process.switches),
            count(process.threads as u64),
            name,
        ]
    });
    print_titled(
        out,
        "Processes",
        ["running", "%", "runnable", "switches", "threads", "process"],
        processes,
        cpu.process_count,
    )?;

    let threads = cpu.threads.iter().map(|thread| {
        let name = format!(
            "{} in {}",
            owner(thread.name.as_deref(), Some(thread.tid)),
            owner(thread.process.as_deref(), thread.pid)
        );
        let [running, runnable, longest] =
            [thread.running, thread.runnable, thread.longest_wait].map(duration);
        [running, share(thread.running), runnable, longest, count(thread.switches), name]
    });
    print_titled(
        out,
        "Threads",
        ["running", "%", "runnable", "longest wait", "switches", "thread"],
        threads,
        cpu.thread_count,
    )
}
