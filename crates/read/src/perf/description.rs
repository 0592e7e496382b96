//! What a recording says about itself: in sections at its end, or in pipe mode in records.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use hashbrown::HashMap;
use linux_perf_data::linux_perf_event_reader::CpuMode;
use linux_perf_data::linux_perf_event_reader::constants::PERF_RECORD_MISC_BUILD_ID_SIZE;
use linux_perf_data::{Feature, UserRecordType};
use tracemill_symbols::Moment;

use super::cursor::{Cursor, text};
use super::events::Events;
use super::mappings::KERNEL;
use super::records::Raw;

pub(super) const ARCHITECTURE: &str = "architecture";
/// The kind of event update that gives a name.
const UPDATE_NAME: u64 = 2;

#[derive(Default)]
pub(super) struct Description {
    pub(super) events: Events,
    /// By path.
    pub(super) build_ids: HashMap<String, Box<[u8]>>,
    pub(super) metadata: BTreeMap<String, String>,
    /// One instant, in nanoseconds since 1970 and on the recording's clock. Only `-k` records it.
    reference_time: Option<(u64, Moment)>,
}

impl Description {
    /// Takes a section. Like the other parsers, it gives nothing if the content is malformed.
    pub(super) fn feature(&mut self, feature: Feature, bytes: &[u8]) -> Option<()> {
        let mut cursor = Cursor(bytes);
        let key = match feature {
            Feature::HOSTNAME => "host",
            Feature::OSRELEASE => "kernel",
            Feature::VERSION => "perf version",
            Feature::ARCH => ARCHITECTURE,
            Feature::CPUDESC => "processor",
            Feature::EVENT_DESC => return self.event_names(cursor),
            Feature::BUILD_ID => {
                while !cursor.0.is_empty() {
                    let record = Raw::first_of(cursor.0).ok()?;
                    cursor.bytes(record.size() as u64)?;
                    self.build_id(record)?;
                }
                return Some(());
            }
            Feature::CLOCK_DATA => {
                let _version_and_clock = cursor.u64()?;
                self.reference_time = Some((cursor.u64()?, Moment(cursor.u64()?)));
                return Some(());
            }
            _ => return Some(()),
        };
        // In pipe mode, perf sends an empty section for what it could not find out.
        if !bytes.is_empty() {
            self.metadata.insert(key.into(), cursor.string()?);
        }
        Some(())
    }

    /// Takes a record that perf wrote itself. Most are of no use here.
    pub(super) fn record(&mut self, kind: UserRecordType, record: Raw<'_>) -> Option<()> {
        let mut body = Cursor(record.body);
        match kind {
            UserRecordType::PERF_HEADER_ATTR => {
                let size = Cursor(record.body.get(4..)?).u32()?;
                self.events.add(body.bytes(size.into())?, body.0)
            }
            UserRecordType::PERF_HEADER_FEATURE => {
                self.feature(Feature(body.u64()? as u32), body.0)
            }
            UserRecordType::PERF_HEADER_BUILD_ID => self.build_id(record),
            UserRecordType::PERF_EVENT_UPDATE if body.u64()? == UPDATE_NAME => {
                let event = self.events.with_id(body.u64()?)?;
                self.events.rename(event, text(body.0))
            }
            _ => Some(()),
        }
    }

    fn event_names(&mut self, mut cursor: Cursor<'_>) -> Option<()> {
        let (count, attr_size) = (cursor.u32()?, cursor.u32()?);
        for event in 0..count as usize {
            cursor.bytes(attr_size.into())?;
            let ids = cursor.u32()?;
            self.events.rename(event, cursor.string()?)?;
            cursor.words(ids.into())?;
        }
        Some(())
    }

    fn build_id(&mut self, Raw { misc, body, .. }: Raw<'_>) -> Option<()> {
        let mut body = Cursor(body);
        let (_pid, field, mut path) = (body.u32()?, body.bytes(24)?, text(body.0));
        let len = match misc & PERF_RECORD_MISC_BUILD_ID_SIZE {
            // Before it gave the length, perf padded a short id with zeros.
            0 => 20 - 4 * field[..20].rchunks(4).take_while(|word| word == &[0; 4]).count(),
            _ => field[20].min(20).into(),
        };
        match CpuMode::from_misc(misc) {
            CpuMode::GuestKernel | CpuMode::GuestUser => return Some(()),
            // perf gives the path of a vmlinux if it found one.
            CpuMode::Kernel if !path.starts_with('[') && !path.contains(".ko") => {
                path = KERNEL.into()
            }
            _ => {}
        }
        self.build_ids.insert(path, field[..len].into());
        Some(())
    }

    pub(super) fn date(&self, moment: Moment) -> Option<SystemTime> {
        let (date, reference) = self.reference_time?;
        let nanos = date.checked_add(moment.0)?.checked_sub(reference.0)?;
        SystemTime::UNIX_EPOCH.checked_add(Duration::from_nanos(nanos))
    }
}
