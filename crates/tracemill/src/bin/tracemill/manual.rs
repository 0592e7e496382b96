//! Shell completions and manual pages, from the definitions of the flags.

#[path = "../trace2json/flags.rs"]
mod trace2json;

use std::path::Path;
use std::{fs, io};

use clap::{Command, CommandFactory};
use clap_complete::Shell;
use clap_mangen::Man;
use tracemill::{Error, Result};

use crate::flags::Flags;

pub fn print_completions(shell: Shell) -> Result<()> {
    // The generator panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Flags::command(), "tracemill", &mut script);
    crate::print(|out| out.write_all(&script))
}

pub fn write_pages(folder: &Path) -> Result<()> {
    let mut main = Flags::command().disable_help_subcommand(true);
    main.build();
    let mut commands =
        main.get_subcommands().cloned().chain([main.clone(), trace2json::Flags::command()]);
    let written = fs::create_dir_all(folder)
        .and_then(|()| commands.try_for_each(|command| write_page(command, folder)));
    written.map_err(|cause| Error::Write { name: folder.display().to_string(), cause })
}

fn write_page(mut command: Command, folder: &Path) -> io::Result<()> {
    let usage = command.render_usage().to_string();
    let (man, mut page) =
        (Man::new(command).source(concat!("tracemill ", env!("CARGO_PKG_VERSION"))), Vec::new());
    man.render(&mut page)?;
    let page = String::from_utf8_lossy(&page);
    // The generator's own synopsis lists every option, and none of their values.
    let (head, rest) = page.split_once(".SH SYNOPSIS").expect("each page has one");
    let rest = &rest[rest.find("\n.SH").expect("options follow it")..];
    let rest = rest
        .replace(".SH EXTRA\nExamples:", ".SH EXAMPLES\n.nf")
        .replace("\nExit status:", "\n.SH \"EXIT STATUS\"");
    let usage = usage.trim_start_matches("Usage: ").replace('-', r"\-");
    fs::write(folder.join(man.get_filename()), format!("{head}.SH SYNOPSIS\n{usage}{rest}"))
}
