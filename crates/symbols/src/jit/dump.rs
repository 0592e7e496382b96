//! Jitdumps: binary records that say when each piece of code was made or moved.

use std::collections::HashMap;
use std::io::{self, BufRead, ErrorKind, Read};
use std::sync::Arc;

use linux_perf_data::Endianness::LittleEndian;
use linux_perf_data::jitdump::{
    JitCodeMoveRecord, JitDumpHeader, JitDumpRecordHeader, JitDumpRecordType,
};

use super::{Entries, LONGEST_NAME};
use crate::Moment;

const MAGIC: [u8; 4] = *b"DTiJ";
/// The header's flag for times that are the processor's ticks.
const ARCH_TIMESTAMP: u64 = 1;

pub(super) fn read(mut file: impl BufRead, entries: &mut Entries) -> io::Result<()> {
    let header = JitDumpHeader::parse(array::<{ JitDumpHeader::SIZE }>(&mut file)?[..].into());
    let header = header.ok().filter(|it| it.magic == MAGIC).ok_or(ErrorKind::InvalidData)?;
    skip(&mut file, u64::from(header.total_size) - JitDumpHeader::SIZE as u64)?;
    entries.is_timed &= header.flags & ARCH_TIMESTAMP == 0;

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
