//! The `chrome-json` format: a browser's tasks, with the threads merged by time.

mod event;
mod tasks;

use crate::workload::random::for_program;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io;

use fastrand::Rng;

use super::clock::UPTIME_US;
use super::names::Vocabulary;
use super::output::Output;
use super::program::FUNCTIONS;
use crate::Truth;
use event::{EVENT_BYTES, Renderer};
use tasks::Planner;

const DEFAULT_THREADS: usize = 12;
const FIRST_PID: u64 = 7000;
const PROCESSES: [&str; 3] = ["Renderer", "Browser", "GPU Process"];

pub fn generate(threads: Option<usize>, mut rng: Rng, output: &mut Output) -> io::Result<Truth> {
    let count = threads.unwrap_or(DEFAULT_THREADS);
    let names = Vocabulary::new().functions(&mut for_program(), FUNCTIONS);
    let mut renderer = Renderer::new(rng.fork());
    let mut planner = Planner::new(&names, count, rng);
    for thread in 0..count {
        let (pid, tid) = ids(thread);
        if let Some(process) = PROCESSES.get(thread) {
            renderer.name("process_name", pid, 0, process)?;
            planner.tally.name_process(pid, process);
        }
        let name = if pid == tid { "Main".to_owned() } else { format!("Worker{thread}") };
        renderer.name("thread_name", pid, tid, &name)?;
        planner.tally.name_thread(pid, tid, &name);
    }

    let mut heads = vec![None; count];
    let mut earliest = BinaryHeap::new();
    // The threads that have no event in `heads`.
    let mut empty: Vec<_> = (0..count).collect();
    loop {
        empty.retain(|&thread| {
            let owed_bytes = renderer.text.len() + planner.owed_events() * EVENT_BYTES;
            // A slice brings about one other event with it.
            let room = output.room(owed_bytes + earliest.len() * EVENT_BYTES) / EVENT_BYTES / 2;
            heads[thread] = planner.next_event(thread, room);
            earliest.extend(heads[thread].map(|event| Reverse((event.time_us, thread))));
            heads[thread].is_none()
        });
        let Some(Reverse((time_us, thread))) = earliest.pop() else {
            // A thread may have been sent a message after its last turn.
            if planner.owed_events() > 0 {
                continue;
            }
            break;
        };
        let (pid, tid) = ids(thread);
        let event = heads[thread].take().expect("a queued thread has an event");
        renderer.event(&event, pid, tid, (time_us - UPTIME_US) / 2)?;
        output.drain_bytes_if_large(&mut renderer.text)?;
        empty.push(thread);
    }
    renderer.close();
    output.drain_bytes(&mut renderer.text)?;
    Ok(planner.tally.finish())
}

/// A thread's pid and tid. The first threads are the main ones, whose two ids are equal.
fn ids(thread: usize) -> (u64, u64) {
    (FIRST_PID + (thread % PROCESSES.len()) as u64, FIRST_PID + thread as u64)
}
