//! Jitdumps: binary records that say when each piece of code was made or moved.

use std::collections::HashMap;
use std::io::{self, BufRead, ErrorKind, Read};
use std::sync::Arc;

use linux_perf_data::Endianness::LittleEndian;
use linux_perf_data::jitdump::{JitCodeMoveRecord, JitDumpRecordHeader, JitDumpRecordType};

use super::{Entries, LONGEST_NAME};
use crate::Moment;

const MAGIC: u32 = u32::from_be_bytes(*b"JiTD");
/// The fields that every header has. It may state a greater size.
const HEADER: usize = 40;
/// The header's flag for times that are the processor's ticks.
const ARCH_TIMESTAMP: u32 = 1;

pub(super) fn read(mut file: impl BufRead, entries: &mut Entries) -> io::Result<()> {
    // linux-perf-data's parser would need all of a header before it tells how long that is.
    let header = array::<HEADER>(&mut file)?;
    let [magic, size, flags] = [0, 2, 8].map(|at| u32::from_le_bytes(header.as_chunks().0[at]));
    let rest = u64::from(size).checked_sub(HEADER as u64).filter(|_| magic == MAGIC);
    skip(&mut file, rest.ok_or(ErrorKind::InvalidData)?)?;
    entries.is_timed &= flags & ARCH_TIMESTAMP == 0;

    let (mut names, mut body) = (HashMap::<u64, Arc<str>>::new(), Vec::new());
    while !file.fill_buf()?.is_empty() {
        let head = array::<{ JitDumpRecordHeader::SIZE }>(&mut file)?;
        let record = JitDumpRecordHeader::parse(LittleEndian, head[..].into())?;
        let size = u64::from(record.total_size).checked_sub(head.len() as u64);
        let size = size.ok_or(ErrorKind::InvalidData)?;
        // The name comes before the code, which may be of any size and is not needed.
        body.clear();
        let kept = (&mut file).take(size.min(LONGEST_NAME)).read_to_end(&mut body)?;
        let since = Moment(if entries.is_timed { record.timestamp } else { 0 });
        if record.record_type == JitDumpRecordType::JIT_CODE_LOAD {
            let ([start, size, index], name) = load(&body).ok_or(ErrorKind::InvalidData)?;
            names.insert(index, name.clone());
            entries.add(start, size, since, name);
        } else if record.record_type == JitDumpRecordType::JIT_CODE_MOVE {
            let moved = JitCodeMoveRecord::parse(LittleEndian, body[..].into())?;
            match names.get(&moved.code_index) {
                Some(name) => {
                    entries.add(moved.new_code_addr, moved.code_size, since, name.clone())
                }
                None => entries.faults += 1,
            }
        }
        skip(&mut file, size - kept as u64)?;
    }
    Ok(())
}

/// The code's address, size and index, and its name.
fn load(body: &[u8]) -> Option<([u64; 3], Arc<str>)> {
    let (words, name) = body.split_at_checked(40)?;
    let (&[_ids, _vma, start, size, index], _) = words.as_chunks() else { return None };
    let name = name.split(|&byte| byte == 0).next()?;
    Some(([start, size, index].map(u64::from_le_bytes), String::from_utf8_lossy(name).into()))
}

fn array<const N: usize>(file: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    file.read_exact(&mut bytes).map(|()| bytes)
}

fn skip(file: &mut impl Read, len: u64) -> io::Result<()> {
    let skipped = io::copy(&mut file.take(len), &mut io::sink())?;
    if skipped == len { Ok(()) } else { Err(ErrorKind::UnexpectedEof.into()) }
}
