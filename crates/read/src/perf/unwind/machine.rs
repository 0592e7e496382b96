//! What unwinding must know of each architecture. Registers have their DWARF numbers.

use gimli::{AArch64, Register, Vendor, X86_64};

pub(super) struct Machine {
    pub(super) vendor: Vendor,
    pub(super) instruction_pointer: Register,
    pub(super) stack_pointer: Register,
    /// The registers that are restored for each caller, the frame pointer first. Tables hardly ever
    /// refer to others, except in a prologue, where the sample has them all.
    pub(super) followed: [Register; 3],
    /// Whether a call leaves its return address in the last of `followed`, and not on the stack.
    pub(super) has_link_register: bool,
    /// The bits of a return address that are no signature.
    pub(super) address_mask: u64,
    /// The number that perf has for a register.
    pub(super) perf_number: fn(Register) -> Option<u64>,
}

static X86: Machine = Machine {
    vendor: Vendor::Default,
    instruction_pointer: X86_64::RA,
    stack_pointer: X86_64::RSP,
    // The dynamic linker keeps its frame in rbx, and GCC's stack probes keep theirs in r11.
    followed: [X86_64::RBP, X86_64::RBX, X86_64::R11],
    has_link_register: false,
    address_mask: u64::MAX,
    perf_number: |register| {
        [0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8]
            .get(usize::from(register.0))
            .copied()
    },
};

static ARM: Machine = Machine {
    vendor: Vendor::AArch64,
    instruction_pointer: AArch64::PC,
    stack_pointer: AArch64::SP,
    followed: [AArch64::X29, AArch64::X19, AArch64::X30],
    has_link_register: true,
    address_mask: (1 << 48) - 1,
    perf_number: |register| (register.0 <= AArch64::PC.0).then_some(register.0.into()),
};

impl Machine {
    pub(super) fn named(architecture: &str) -> Option<&'static Self> {
        match architecture {
            "x86_64" => Some(&X86),
            "aarch64" | "arm64" => Some(&ARM),
            _ => None,
        }
    }
}
