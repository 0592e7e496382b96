//! Copied stacks. A program copies its own, as perf would, so the truth is its source.
#![cfg(all(target_os = "linux", target_arch = "x86_64", target_env = "gnu"))]

use crate::support::{INPUT, PerfData, Program, folded_lines};

const SOURCE: &str = r#"#include <signal.h>
    #include <stdio.h>
    #include <stdlib.h>
    #define APART __attribute__((noinline))
    volatile int sink = 20;
    char *top;
    APART void save(char *bp, char *sp, char *ip) {
        FILE *file = fopen("stack", "w");
        fwrite(sp, 1, top - sp, file);
        fclose(file);
        file = fopen("maps", "w");
        FILE *maps = fopen("/proc/self/maps", "r");
        for (int byte; (byte = getc(maps)) != EOF;) putc(byte, file);
        printf("bp %lu\nsp %lu\nip %lu\n", (long)bp, (long)sp, (long)ip);
        if (sink) exit(0);
    }
    APART void leaf(int unused) {
        char *bp, *sp, *ip;
        __asm__ volatile("mov %%rbp, %0; mov %%rsp, %1; lea 0(%%rip), %2" : "=a"(bp), "=c"(sp), "=d"(ip));
        save(bp, sp, ip);
        sink++;
    }
    APART void plain(void) { leaf(0); sink++; }
    APART void realigned(void) {
        volatile char varying[sink];
        _Alignas(64) volatile char aligned[64];
        aligned[0] = varying[0] = 1;
        leaf(0);
        sink += aligned[0] + varying[0];
    }
    /* The byte before the fault is another function's. */
    void faulting(void);
    __asm__(".pushsection .text\nnop\n.type faulting, @function\nfaulting: .cfi_startproc\n"
        "ud2\n.cfi_endproc\n.size faulting, 2\n.popsection");
    APART void outer(void) { INNER(); sink++; }
    int main(int count, char **arguments) {
        top = (char *)arguments;
        signal(SIGILL, leaf);
        outer();
        return sink;
    }
    "#;

/// The program's own functions in its stack, from the root.
fn unwound(flags: &str) -> String {
    let compile = format!("cc -O1 -fomit-frame-pointer app.c {flags}");
    let program = Program::from_sources(&[("app.c", SOURCE)], &compile);
    let mut data = PerfData { more_fields: 1 << 12 | 1 << 13, ..PerfData::new() };
    for line in program.sandbox.text("maps").lines().filter(|line| line.contains(" r-xp ")) {
        let Some(path) = line.find('/').map(|at| &line[at..]) else { continue };
        let fields = Vec::from_iter(line.split([' ', '-']));
        let [start, end, offset] = [0, 1, 4].map(|it| u64::from_str_radix(fields[it], 16).unwrap());
        for at in (start..end).step_by(0x10000) {
            data.map(2, at, offset + at - start, path);
        }
    }
    let stack = program.sandbox.read("stack");
    let [bp, sp, ip] = ["bp", "sp", "ip"].map(|register| program.places[register]);
    let mut state = vec![0, 2, bp, sp, ip, stack.len() as u64];
    state.extend(stack.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)));
    state.push(stack.len() as u64);
    program.sandbox.write(INPUT, data.sample_with(3, 1, ip, &state).file());

    let folded = program.folded("");
    assert!(!folded.stderr.contains("unwinding_"), "{}", folded.stderr);
    let (stack, _) = folded_lines(folded.text()).next().unwrap();
    let own = ["_start", "main", "outer", "plain", "realigned", "faulting", "leaf"];
    Vec::from_iter(stack.split(';').filter(|name| own.contains(name))).join(";")
}

#[test]
fn a_function_that_realigns_its_stack_has_its_callers() {
    assert_eq!(unwound("-DINNER=realigned"), "_start;main;outer;realigned;leaf");
}

#[test]
fn a_signal_handler_is_under_the_instruction_that_it_interrupted() {
    assert_eq!(unwound("-DINNER=faulting"), "_start;main;outer;faulting;leaf");
}

#[test]
fn debug_frame_is_read_for_what_eh_frame_leaves_out() {
    let flags = "-DINNER=plain -g -fno-asynchronous-unwind-tables";
    assert_eq!(unwound(flags), "_start;main;outer;plain;leaf");
}
