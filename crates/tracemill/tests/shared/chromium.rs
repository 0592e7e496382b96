//! Headless Chromium, and the viewers that the oracles install.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use crate::support::{INPUT, Sandbox};

const FLAGS: &str = "--headless --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --no-proxy-server --user-data-dir=profile --dump-dom";

/// It prints the page that it is given, and can reach no host but this one.
pub fn command(sandbox: &Sandbox) -> Command {
    let mut chromium = sandbox.command("timeout");
    chromium.args(["180", "chromium"]).args(FLAGS.split_whitespace());
    chromium.arg("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1");
    // Chromium refuses to run as root with its own sandbox on.
    if sandbox.path(INPUT).metadata().unwrap().uid() == 0 {
        chromium.arg("--no-sandbox");
    }
    chromium
}

/// The folder of a viewer whose oracle has been used. Its name is `prefix` and a version.
pub fn installed(prefix: &str, is_wanted: impl Fn(&str) -> bool) -> PathBuf {
    let cache = env::var_os("XDG_CACHE_HOME").filter(|path| !path.is_empty()).map(PathBuf::from);
    let cache = cache.unwrap_or_else(|| env::home_dir().unwrap().join(".cache"));
    let mut folders = fs::read_dir(cache.join("trace-oracles")).unwrap().map(Result::unwrap);
    let found = folders.find(|folder| {
        folder.file_name().to_str().unwrap().strip_prefix(prefix).is_some_and(&is_wanted)
    });
    found.expect("the viewer is installed").path()
}
