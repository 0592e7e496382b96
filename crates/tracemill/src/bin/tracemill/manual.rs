//! Shell completions and manual pages, from the definitions of the flags.

#[path = "../trace2json/flags.rs"]
mod trace2json;

use std::path::Path;

use clap::CommandFactory;
use clap_complete::Shell;
use tracemill::{Error, Result};

use crate::flags::Flags;

pub fn print_completions(shell: Shell) -> Result<()> {
    // The generator panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Flags::command(), "tracemill", &mut script);
    crate::print(|out| out.write_all(&script))
}

pub fn write_pages(folder: &Path) -> Result<()> {
    let write = || {
        std::fs::create_dir_all(folder)?;
        clap_mangen::generate_to(Flags::command(), folder)?;
        clap_mangen::generate_to(trace2json::Flags::command(), folder)
    };
    write().map_err(|cause| Error::Write { name: folder.display().to_string(), cause })
}
