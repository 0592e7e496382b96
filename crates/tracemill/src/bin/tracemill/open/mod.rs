//! `tracemill open`: converts a trace, and hands it to a viewer in the browser.

mod browser;
mod offer;
mod server;
mod viewers;

use std::fs::File;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::process::ExitCode;

use tracemill::{Error, Report, Result, Source, Target};

use crate::flags::OpenFlags;
use crate::{console, detail};
use offer::Offer;
use server::Listener;
pub use viewers::{Site, Viewer};

/// The most of the input's name that the viewer is told.
const MOST_NAME_CHARS: usize = 80;

/// Returns only if something fails.
pub fn run(flags: &OpenFlags) -> Result<ExitCode> {
    let Converted { viewer, listener, file, mut report } =
        flags.input.read(|source| convert(source, flags))?;
    if let Some(window) = &report.busy_window {
        report.advice.push(format!(
            "the whole trace is too large for {}; for a busy window in full detail, open it with: {}",
            viewer.title(),
            detail::window_options(window)
        ));
    }
    // A damaged trace is shown all the same.
    let _ = flags.input.conclude(&report.losses, &report.advice);

    let site = flags.viewer_url.clone().unwrap_or_else(|| viewer.home());
    let name = served_name(&flags.input.input, viewer);
    let offer = Offer::new(file, report.output_size, &name, site.origin())?;
    let port = listener.port();
    let address = viewer.address(&site, port, offer.path());
    crate::print(|out| writeln!(out, "{address}"))?;
    if !flags.input.options.quiet {
        explain(flags, viewer, port);
    }
    if !flags.no_browser {
        std::thread::spawn(move || {
            if let Err(reason) = browser::open(&address) {
                console::say(format_args!(
                    "no browser started: {reason}; open the address above yourself, or set BROWSER"
                ));
            }
        });
    }
    listener.serve(&offer)
}

struct Converted {
    viewer: Viewer,
    listener: Listener,
    /// It has no name, so no signal can leave it behind.
    file: File,
    report: Report,
}

fn convert(source: &Source, flags: &OpenFlags) -> Result<Converted> {
    let dir = &source.resources.temp_dir;
    let temporary = |cause| Error::Temporary { dir: dir.clone(), cause };
    let (file, mut chosen) = (tempfile::tempfile_in(dir).map_err(temporary)?, None);
    let path = format!("/dev/fd/{}", file.as_raw_fd());
    let converted = source.convert_by_format(|format| {
        let viewer = flags.viewer.unwrap_or_else(|| Viewer::suited_to(format));
        // Now, rather than after a long conversion.
        chosen = Some((viewer, Listener::bind(flags.port.unwrap_or(viewer.port()))?));
        let mut target = Target::new(&path, viewer.format());
        target.max_size = viewer.format().viewer_size();
        Ok(target)
    });
    let report = converted.map_err(|error| match error {
        Error::Write { cause, .. } => temporary(cause),
        Error::TooLarge { reason, .. } => {
            Error::TooLarge { name: "a trace that the viewer can open".into(), reason }
        }
        other => other,
    })?;
    let (viewer, listener) = chosen.expect("there was a target");
    Ok(Converted { viewer, listener, file, report })
}

fn explain(flags: &OpenFlags, viewer: Viewer, port: u16) {
    if viewer == Viewer::Perfetto && port != viewer.port() {
        console::say(format_args!(
            "Perfetto reads from port {port} only once its flag \"Relax Content Security Policy\" is on, and will offer that"
        ));
    }
    if flags.no_browser {
        console::say(format_args!(
            "for a browser on another machine, run there: ssh -L {port}:127.0.0.1:{port} THIS_HOST"
        ));
    }
    console::say(format_args!("serving the trace to {}; press Ctrl-C to stop", viewer.title()));
}

/// The input's name, in characters that need no escaping, with the ending that the viewer goes by.
fn served_name(input: &Path, viewer: Viewer) -> String {
    let name = input.file_name().unwrap_or_default().to_string_lossy();
    let stem = name.split('.').find(|part| !matches!(*part, "" | "-")).unwrap_or("trace");
    let plain = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
    String::from_iter(stem.chars().take(MOST_NAME_CHARS).map(plain)) + viewer.format().suffixes()[0]
}
