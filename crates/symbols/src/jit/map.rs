//! Perf maps: lines of a start, a size and a name, with no times.

use std::io::{self, BufRead, Read};

use super::{Entries, LONGEST_NAME};
use crate::Moment;

pub(super) fn read(mut file: impl BufRead, entries: &mut Entries) -> io::Result<()> {
    let mut line = Vec::new();
    while (&mut file).take(LONGEST_NAME).read_until(b'\n', &mut line)? > 0 {
        if !line.ends_with(b"\n") {
            file.skip_until(b'\n')?;
        }
        let text = String::from_utf8_lossy(&line);
        let text = text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']);
        match parse(text) {
            Some((start, size, name)) => entries.add(start, size, Moment(0), name.into()),
            None => entries.faults += u64::from(!text.trim().is_empty()),
        }
        line.clear();
    }
    Ok(())
}

fn parse(line: &str) -> Option<(u64, u64, &str)> {
    let (start, rest) = hexadecimal(line)?;
    let (size, name) = hexadecimal(rest)?;
    (!name.is_empty()).then_some((start, size, name))
}

fn hexadecimal(text: &str) -> Option<(u64, &str)> {
    let (word, rest) = text.trim_start().split_once([' ', '\t'])?;
    Some((u64::from_str_radix(word.trim_start_matches("0x"), 16).ok()?, rest))
}
