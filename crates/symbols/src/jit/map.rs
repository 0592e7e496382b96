//! Perf maps: lines of a start, a size and a name, with no times.

use std::io::{self, BufRead};

use super::{Entries, LONGEST_NAME};
use crate::Moment;

pub(super) fn read(mut file: impl BufRead, entries: &mut Entries) -> io::Result<()> {
    let mut line = Vec::new();
    while read_line(&mut file, &mut line)? {
        let text = String::from_utf8_lossy(&line);
        let text = text.trim_start_matches('\u{feff}');
        match parse(text) {
            Some((start, size, name)) => entries.add(start, size, Moment(0), name.into()),
            None => entries.faults += u64::from(!text.trim().is_empty()),
        }
        line.clear();
    }
    Ok(())
}

/// Returns whether there was a line. CR ends one too, so CRLF leaves a blank line.
fn read_line(file: &mut impl BufRead, line: &mut Vec<u8>) -> io::Result<bool> {
    while let ahead @ [_, ..] = file.fill_buf()? {
        let end = memchr::memchr2(b'\n', b'\r', ahead);
        let len = end.unwrap_or(ahead.len());
        line.extend_from_slice(&ahead[..len.min(LONGEST_NAME as usize - line.len())]);
        file.consume(len + usize::from(end.is_some()));
        if end.is_some() {
            return Ok(true);
        }
    }
    Ok(!line.is_empty())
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
