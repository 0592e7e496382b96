//! The `folded` and `pprof` formats, which sum the samples of each stack and have no times.

use std::collections::HashSet;
use std::io::{self, Write};

use fastrand::Rng;

use super::names::{Method, Vocabulary};
use super::output::Output;
use super::program::{FUNCTIONS, MAX_CALL_SITES, Program};
use super::random::for_program;
use super::sample_tally::SampleTally;
use super::walker::{Call, Walker};
use crate::{Message, Truth};

const STACKS: u64 = 1_000_000;
const MAX_DEPTH: usize = 127;
const PERIOD_NS: u64 = 10_000_000;

pub fn folded(rng: Rng, output: &mut Output) -> io::Result<Truth> {
    generate(rng, output, 1, |stack, samples, names, bytes| {
        let frames = Vec::from_iter(stack.iter().map(|call| &*names[call.frame.function]));
        writeln!(bytes, "{} {samples}", frames.join(";"))
    })
}

/// As Go does, it defines each location just before the first sample that has it.
pub fn pprof(rng: Rng, output: &mut Output) -> io::Result<Truth> {
    let (mut profile, mut locations, mut functions) =
        (Message::default(), HashSet::new(), HashSet::new());
    let texts = ["", "samples", "count", "cpu", "nanoseconds"];
    profile.bytes(1, Message::of(&[(1, 1), (2, 2)])).bytes(1, Message::of(&[(1, 3), (2, 4)]));
    texts.iter().for_each(|text| _ = profile.bytes(6, text));
    generate(rng, output, PERIOD_NS, |stack, samples, names, bytes| {
        // A caller stands at the site of the call that it makes, and the leaf at a line of its own.
        let lines = stack.iter().skip(1).map(|call| call.site + 1).chain([0]);
        let mut ids = Vec::new();
        for (function, line) in stack.iter().map(|call| call.frame.function).zip(lines) {
            let [id, location, line] =
                [function, function * (MAX_CALL_SITES + 1) + line, line].map(|it| it as u64 + 1);
            if functions.insert(id) {
                let name = (texts.len() + functions.len() - 1) as u64;
                profile.bytes(6, &names[function]).bytes(5, Message::of(&[(1, id), (2, name)]));
            }
            if locations.insert(location) {
                let line = Message::of(&[(1, id), (2, line)]);
                profile.bytes(4, Message::of(&[(1, location)]).bytes(4, line));
            }
            ids.push(location);
        }
        let (leaf_first, values) = (ids.into_iter().rev(), [samples, samples * PERIOD_NS]);
        profile.bytes(2, Message::default().packed(1, leaf_first).packed(2, values));
        bytes.append(&mut profile.0);
        Ok(())
    })
}

/// `put` writes a stack, the root first, with its number of samples. Each weighs `weight`.
fn generate(
    mut rng: Rng,
    output: &mut Output,
    weight: u64,
    mut put: impl FnMut(&[Call], u64, &[String], &mut Vec<u8>) -> io::Result<()>,
) -> io::Result<Truth> {
    let name = |Method { module, class, verb, object }| format!("{module}.{class}.{verb}{object}");
    let names = Vec::from_iter(
        Vocabulary::new().methods(&mut for_program(), FUNCTIONS).into_iter().map(name),
    );
    let program = Program::new();
    let mut walker = Walker::new(program.entry(0, 1, STACKS), MAX_DEPTH);
    let (mut bytes, mut tally, mut truth) =
        (Vec::new(), SampleTally::new(FUNCTIONS), Truth::default());
    while truth.counts.samples == 0 || output.has_room(bytes.len()) {
        walker.advance(&program, &mut rng);
        let samples = if rng.u8(..4) == 0 { rng.u64(2..6) } else { 1 };
        put(walker.stack(), samples, &names, &mut bytes)?;
        tally.add(walker.functions().rev(), samples, samples * weight);
        truth.counts.samples += samples;
        output.drain_bytes_if_large(&mut bytes)?;
    }
    output.drain_bytes(&mut bytes)?;
    Ok(Truth { functions: tally.finish(names.into_iter()), ..truth })
}
