//! A C program that says where its own code lies, and profiles of it.

use std::collections::BTreeMap;

use super::{INPUT, Outcome, Run, Sandbox, THREAD, trace};

pub const BUILD_ID: [u8; 8] = [0xab, 0xcd, 1, 2, 3, 4, 5, 6];
pub const BUILD_ID_TEXT: &str = "abcd010203040506";
/// Where profiles map the program.
const BASE: u64 = 0x7000_0000;

const SOURCES: [(&str, &str); 3] = [
    (
        "step.h",
        "static inline __attribute__((always_inline)) void step(const char *label) {
            sink++;
            mark(label);
            sink++;
        }\n",
    ),
    ("body.inc", "\n\nmark(\"included\");\n"),
    (
        "app.c",
        r#"#include <stdio.h>
        #include <stdlib.h>
        #define APART __attribute__((noinline))
        extern char __ehdr_start[], tiny[];
        volatile int sink;
        APART void say(const char *label, void *code) { printf("%s %td\n", label, (char *)code - __ehdr_start); }
        APART void mark(const char *label) { say(label, __builtin_return_address(0)); sink++; }
        APART __attribute__((noreturn)) void leave(void) { say("last", __builtin_return_address(0)); exit(0); }
        #include "step.h"
        void (*volatile outlined)(const char *) = step;
        APART void work(void) {
            step("inlined");
            mark("direct");
        #include "body.inc"
            sink++;
        }
        APART void finish(void) { sink++; leave(); }
        __asm__(".pushsection .text\n.globl tiny\ntiny: .fill 32\n.size tiny, 4\n.popsection");
        int main(void) {
            say("mark", mark);
            say("tiny", tiny);
            work();
            outlined("outlined");
            finish();
        }
        "#,
    ),
];

/// A sandbox with the sources and the binary `app`.
pub struct Program {
    pub sandbox: Sandbox,
    /// From the start of the binary's first segment.
    pub places: BTreeMap<String, u64>,
}

impl Program {
    pub fn new() -> Self {
        Self::built_with("-g -fPIE -pie")
    }

    pub fn built_with(flags: &str) -> Self {
        Self::from_sources(&SOURCES, &format!("cc -O2 app.c {flags}"))
    }

    /// The program must print a label and an address on each line.
    pub fn from_sources(sources: &[(&str, &str)], compile: &str) -> Self {
        let mut program = Self { sandbox: Sandbox::new(b""), places: BTreeMap::new() };
        sources.iter().for_each(|(name, text)| program.sandbox.write(name, text));
        let output =
            program.sh(&format!("{compile} -o app -Wl,--build-id=0x{BUILD_ID_TEXT}; ./app"));
        let places = output.text().lines().map(|line| line.split_once(' ').unwrap());
        program.places = places.map(|(label, at)| (label.into(), at.parse().unwrap())).collect();
        program
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> Outcome {
        self.sandbox.command("sh").args(["-ec", script]).run().exits(0)
    }

    /// The line, from 1, of a source file that has `text`.
    pub fn line(&self, file: &str, text: &str) -> usize {
        1 + self.sandbox.text(file).lines().position(|line| line.contains(text)).unwrap()
    }

    /// Writes the input: one sample for each stack, whose innermost address comes first.
    pub fn record(&self, module: &str, build_id: &[u8], stacks: &[&[u64]]) {
        let mut trace = trace();
        trace.module(0, THREAD, 1, module, build_id).mapping(0, THREAD, 1, 5, BASE..2 * BASE, 0);
        for (time, stack) in (1..).zip(stacks) {
            trace.backtrace(time, THREAD, &Vec::from_iter(stack.iter().map(|at| BASE + at)));
        }
        self.sandbox.write(INPUT, trace.as_bytes());
    }

    #[track_caller]
    pub fn folded(&self, flags: &str) -> Outcome {
        self.sandbox.tracemill(&format!("convert {INPUT} -o - --to folded {flags}")).run().exits(0)
    }

    #[track_caller]
    pub fn top(&self, flags: &str) -> serde_json::Value {
        let arguments = format!("top {INPUT} --json --limit 0 {flags}");
        self.sandbox.tracemill(&arguments).run().exits(0).json()
    }
}
