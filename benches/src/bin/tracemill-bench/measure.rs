//! Runs one command and measures its wall time and peak memory.

use std::io::{self, Seek};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

/// The unit of `ru_maxrss`.
const RSS_UNIT_BYTES: u64 = if cfg!(target_os = "macos") { 1 } else { 1024 };

pub struct Measurement {
    pub wall: Duration,
    pub peak_resident_bytes: u64,
}

/// Runs `command` with its standard output discarded. Any exit status but 0 is an error, which has
/// what the command said.
pub fn run(mut command: Command) -> Result<Measurement> {
    let program = command.get_program().display().to_string();
    let mut said = tempfile::tempfile()?;
    command.stdout(Stdio::null()).stderr(said.try_clone()?);
    let start = Instant::now();
    let child = command.spawn().with_context(|| format!("cannot run {program}"))?;
    let (status, usage) = wait_with_usage(child)?;
    let wall = start.elapsed();
    said.rewind()?;
    let said = io::read_to_string(said)?;
    ensure!(status.success(), "{program} failed with {status}: {}", said.trim_end());
    Ok(Measurement { wall, peak_resident_bytes: usage.ru_maxrss as u64 * RSS_UNIT_BYTES })
}

/// The yardstick's time on `file`.
pub fn md5sum(file: &Path) -> Result<Duration> {
    let mut command = Command::new("md5sum");
    command.arg(file);
    Ok(run(command)?.wall)
}

/// Like [`run`], with `input` arriving through a pipe.
pub fn run_piped(mut command: Command, input: &Path) -> Result<Measurement> {
    let mut feeder =
        Command::new("cat").arg(input).stdout(Stdio::piped()).spawn().context("cannot run cat")?;
    command.stdin(feeder.stdout.take().expect("its output is piped"));
    // This drops our end of the pipe, so the feeder ends even if the command read nothing.
    let measurement = run(command);
    let fed = feeder.wait()?;
    let measurement = measurement?;
    ensure!(fed.success(), "the command did not read all of its input");
    Ok(measurement)
}

#[allow(unsafe_code, reason = "only wait4 gives one child's peak memory")]
fn wait_with_usage(child: Child) -> io::Result<(ExitStatus, libc::rusage)> {
    let mut status = 0;
    let mut usage = std::mem::MaybeUninit::uninit();
    loop {
        // SAFETY: both pointers are valid for writes, and wait4 fills `usage` when it succeeds.
        unsafe {
            if libc::wait4(child.id() as libc::pid_t, &mut status, 0, usage.as_mut_ptr()) > 0 {
                return Ok((ExitStatus::from_raw(status), usage.assume_init()));
            }
        }
        let error = io::Error::last_os_error();
        if error.kind() != io::ErrorKind::Interrupted {
            return Err(error);
        }
    }
}
