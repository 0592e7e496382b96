//! A dump's frame table, with the counters that stackprof keeps beside the stacks.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::container::Container;
use crate::truth::FunctionTotals;
use crate::workload::names::{Method, Vocabulary};
use crate::workload::program::{FUNCTIONS, MAX_CALL_SITES};
use crate::workload::random::{Draw, for_program};
use crate::workload::sample_tally::SampleTally;

// The collector's frames follow the program's.
pub const GC: usize = FUNCTIONS;
pub const MARKING: usize = FUNCTIONS + 1;
pub const SWEEPING: usize = FUNCTIONS + 2;
const GC_FRAMES: [(u64, &str); 3] =
    [(1, "(garbage collection)"), (3, "(marking)"), (5, "(sweeping)")];

/// Ids are addresses of slots in Ruby's heap.
const HEAP_START: u64 = 0x7f3a_c410_0000;
const SLOT_BYTES: u64 = 40;
const C_METHOD_PERCENT: u32 = 15;

#[derive(Clone, Copy)]
pub struct Location {
    pub frame: usize,
    /// The call in progress, or one past the last site in a leaf.
    pub site: usize,
}

#[derive(Clone, Copy, Default)]
enum Source {
    Ruby {
        first_line: u64,
    },
    C,
    #[default]
    Collector,
}

#[derive(Default)]
struct Frame {
    id: u64,
    name: String,
    file: String,
    source: Source,
    /// Samples by site. Like stackprof's, these count a recursive frame each time that it occurs.
    sites: [u64; MAX_CALL_SITES + 1],
    /// Samples by callee's id.
    edges: Vec<(u64, u64)>,
}

pub struct Frames {
    frames: Vec<Frame>,
    /// In order of first appearance.
    sampled: Vec<usize>,
    tally: SampleTally,
}

impl Frames {
    pub fn new(rng: &mut Rng) -> Self {
        let mut frames = Vec::new();
        let mut id = HEAP_START;
        for Method { module, class, verb, object } in
            Vocabulary::new().methods(&mut for_program(), FUNCTIONS)
        {
            id += SLOT_BYTES * rng.u64(1..500);
            let name = format!("{class}#{}", format!("{verb}_{object}").to_lowercase());
            let (file, source) = if rng.percent(C_METHOD_PERCENT) {
                ("<cfunc>".to_owned(), Source::C)
            } else {
                let file = format!("/srv/app/lib/{module}/{}.rb", class.to_lowercase());
                (file, Source::Ruby { first_line: rng.u64(1..600) })
            };
            frames.push(Frame { id, name, file, source, ..Frame::default() });
        }
        frames.extend(GC_FRAMES.map(|(id, name)| Frame {
            id,
            name: name.into(),
            ..Frame::default()
        }));
        Self { tally: SampleTally::new(frames.len()), frames, sampled: Vec::new() }
    }

    pub fn id(&self, location: Location) -> u64 {
        self.frames[location.frame].id
    }

    /// The executing line, or 0 if there is none.
    pub fn line(&self, location: Location) -> u64 {
        match self.frames[location.frame].source {
            Source::Ruby { first_line } => first_line + 1 + 2 * location.site as u64,
            Source::C | Source::Collector => 0,
        }
    }

    pub fn sampled(&self) -> usize {
        self.sampled.len()
    }

    pub fn count(&mut self, stack: &[Location], samples: u64, weight_ns: u64) {
        self.tally.add(stack.iter().rev().map(|location| location.frame), samples, weight_ns);
        let mut callee = None;
        for location in stack.iter().rev() {
            let frame = &mut self.frames[location.frame];
            if frame.sites.iter().all(|&samples| samples == 0) {
                self.sampled.push(location.frame);
            }
            frame.sites[location.site] += samples;
            if let Some(callee) = callee.replace(frame.id) {
                match frame.edges.iter_mut().find(|(id, _)| *id == callee) {
                    Some((_, count)) => *count += samples,
                    None => frame.edges.push((callee, samples)),
                }
            }
        }
    }

    pub fn write(&self, out: &mut impl Container) {
        out.begin_hash(self.sampled.len());
        for &index in &self.sampled {
            out.integer_key(self.frames[index].id);
            self.write_frame(index, out);
        }
        out.end_hash();
    }

    fn write_frame(&self, index: usize, out: &mut impl Container) {
        let Frame { name, file, source, edges, .. } = &self.frames[index];
        let line_keys = match source {
            Source::Ruby { .. } => 2,
            Source::C => 1,
            Source::Collector => 0,
        };
        out.begin_hash(4 + line_keys + usize::from(!edges.is_empty()));
        out.symbol_key("name");
        out.binary(name);
        out.symbol_key("file");
        match *source {
            Source::Ruby { first_line } => {
                out.shared(file);
                out.symbol_key("line");
                out.integer(first_line);
            }
            Source::C => {
                out.binary(file);
                out.symbol_key("line");
                out.nil();
            }
            Source::Collector => out.binary(file),
        }
        out.symbol_key("total_samples");
        out.integer(self.tally.of(index).total_samples);
        out.symbol_key("samples");
        out.integer(self.tally.of(index).self_samples);
        if !edges.is_empty() {
            out.symbol_key("edges");
            out.begin_hash(edges.len());
            for &(callee, samples) in edges {
                out.integer_key(callee);
                out.integer(samples);
            }
            out.end_hash();
        }
        if let Source::Ruby { .. } = source {
            out.symbol_key("lines");
            self.write_lines(index, out);
        }
        out.end_hash();
    }

    fn write_lines(&self, frame: usize, out: &mut impl Container) {
        let sites = self.frames[frame].sites.into_iter().enumerate();
        let sites = sites.filter(|&(_, samples)| samples > 0);
        out.begin_hash(sites.clone().count());
        for (site, samples) in sites {
            out.integer_key(self.line(Location { frame, site }));
            out.begin_array(2);
            out.integer(samples);
            out.integer(if site == MAX_CALL_SITES { samples } else { 0 });
            out.end_array();
        }
        out.end_hash();
    }

    pub fn finish(self) -> BTreeMap<String, FunctionTotals> {
        self.tally.finish(self.frames.into_iter().map(|frame| frame.name))
    }
}
