//! The document, as a series of tasks for workers.

use std::borrow::Cow;

use serde_json::json;
use tracemill_engine::output::Output;
use tracemill_engine::stacks::{Gathered, StackSource};
use tracemill_engine::{Buffer, Context, Result, Stage, pipeline};
use tracemill_model::{Loss, Offset, Thread, Unit};

use super::render::{Array, Renderer, Task};
use super::stash::{Profile, Stash};
use crate::json::JS_EXACT;

const SCHEMA: &str = "https://www.speedscope.app/file-format-schema.json";
/// The viewer fails on a file with no profile.
const NO_PROFILE: &str = r#"{"type":"sampled","name":"No stacks","unit":"none","startValue":0,"endValue":0,"samples":[],"weights":[]}"#;
/// A job has about this many bytes of rows or text.
const JOB_BYTES: usize = 32 << 10;
const FRAMES_A_TASK: usize = 1024;

/// A task, or the next block of an array, and whether that is its first.
enum Step {
    Ready(Task<'static>),
    Block(Array, bool),
}

fn text(text: impl Into<Cow<'static, str>>) -> Step {
    Step::Ready(Task::Text(text.into()))
}

pub(super) fn write(
    context: &Context,
    gathered: &Gathered<'_>,
    stash: &Stash<'_>,
    output: &mut Output,
) -> Result<()> {
    report(context, gathered, stash);
    let mut steps = steps(gathered, stash);
    let mut events = stash.slices.blocks.frames();
    let [mut stacks, mut weights] = [(); 2].map(|()| stash.samples.blocks.frames());
    let total = events.left() + stacks.left();
    let next_job = || {
        context.progress(Stage::Finishing, total - events.left() - stacks.left(), Some(total));
        let (mut tasks, mut size) = (Vec::new(), 0);
        while size < JOB_BYTES
            && let Some(step) = steps.next()
        {
            let task = match step {
                Step::Ready(task) => task,
                Step::Block(array, is_first) => {
                    let tape = match array {
                        Array::Events(_) => &mut events,
                        Array::Stacks => &mut stacks,
                        Array::Weights => &mut weights,
                    };
                    Task::Block { array, rows: tape.read()?.unwrap_or_default(), is_first }
                }
            };
            size += match &task {
                Task::Text(text) => text.len(),
                Task::Frames(_) => JOB_BYTES,
                Task::Block { rows, .. } => rows.len(),
            };
            tasks.push(task);
        }
        Ok((!tasks.is_empty()).then_some(tasks))
    };
    let emit = |text: &mut Buffer| output.write(&**text);
    pipeline::run(context, next_job, || Renderer::new(gathered), emit)
}

fn report(context: &Context, gathered: &Gathered<'_>, stash: &Stash<'_>) {
    let (slices, samples) = (&stash.slices.profiles, &stash.samples.profiles);
    if !samples.is_empty() {
        gathered.sampling.advise_if_untimed(context);
    } else if slices.is_empty() {
        StackSource::advise_of_none(context);
    }
    for _ in slices.iter().filter(|profile| length(profile) > JS_EXACT) {
        context.count(Loss::TimeImprecise, Offset(0));
    }
}

fn length(profile: &Profile) -> u64 {
    match profile.source {
        StackSource::Slices => profile.span.end.since(profile.span.start).0 as u64,
        StackSource::Samples => profile.weight,
    }
}

fn steps<'a>(gathered: &'a Gathered<'_>, stash: &'a Stash<'_>) -> impl Iterator<Item = Step> + 'a {
    let (slices, samples) = (&stash.slices.profiles, &stash.samples.profiles);
    // The viewer opens on the busiest thread, of the source that `top` would choose.
    let preferred = if samples.is_empty() { slices } else { samples };
    let active = (0..preferred.len()).rev().max_by_key(|&index| preferred[index].weight);
    let head = format!(
        r#"{{"$schema":"{SCHEMA}","exporter":"tracemill","activeProfileIndex":{},"shared":{{"frames":["#,
        active.unwrap_or(0)
    );
    let functions = gathered.symbols.functions.len();
    let frames = (0..functions)
        .step_by(FRAMES_A_TASK)
        .map(move |first| Step::Ready(Task::Frames(first..functions.min(first + FRAMES_A_TASK))));
    let has_both = !slices.is_empty() && !samples.is_empty();
    let profiles = samples.iter().chain(slices).enumerate();
    let profiles = profiles.flat_map(move |(index, profile)| {
        let comma = text(if index == 0 { "\n" } else { ",\n" });
        [comma].into_iter().chain(profile_steps(gathered, profile, has_both))
    });
    (std::iter::once(text(head)).chain(frames))
        .chain([text("\n]},\"profiles\":[")])
        .chain(profiles)
        .chain(active.is_none().then(|| text(NO_PROFILE)))
        .chain([text("\n]}\n")])
}

fn profile_steps(gathered: &Gathered<'_>, profile: &Profile, has_both: bool) -> Vec<Step> {
    let (kind, unit, arrays): (_, _, &[_]) = match profile.source {
        StackSource::Slices => {
            ("evented", Unit::Nanos, &[("events", Array::Events(profile.span.start))])
        }
        StackSource::Samples => (
            "sampled",
            gathered.sampling.unit,
            &[("samples", Array::Stacks), ("weights", Array::Weights)],
        ),
    };
    let unit = match unit {
        Unit::Nanos => "nanoseconds",
        Unit::Bytes => "bytes",
        _ => "none",
    };
    let mut name = thread_title(gathered, profile.thread);
    if has_both {
        name += &format!(", {}", profile.source.name());
    }
    let mut steps = vec![text(format!(
        r#"{{"type":"{kind}","name":{},"unit":"{unit}","startValue":0,"endValue":{}"#,
        json!(name),
        length(profile)
    ))];
    for &(key, array) in arrays {
        steps.push(text(format!(r#","{key}":["#)));
        steps.extend((0..profile.blocks).map(|block| Step::Block(array, block == 0)));
        steps.push(text("]"));
    }
    steps.push(text("}"));
    steps
}

/// Such as `server (10) / worker (11)`.
fn thread_title(gathered: &Gathered<'_>, Thread { pid, tid }: Thread) -> String {
    let process = gathered.names.process(pid).unwrap_or("Process");
    let thread = gathered.names.thread(Some(pid), tid).unwrap_or("Thread");
    format!("{process} ({pid}) / {thread} ({tid})")
}
