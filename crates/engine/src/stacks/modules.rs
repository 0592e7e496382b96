//! Which binary lies at which address.

use std::collections::BTreeMap;
use std::sync::Arc;

use hashbrown::HashMap;
use tracemill_model::{Mapping, Pid};

use super::Library;

/// A module or mapping record.
pub enum MemoryFact {
    /// A binary, with its process and its id there.
    Module(Pid, u64, Library),
    /// Where part of one lies.
    Mapping(Mapping),
}

/// The mappings of all processes. Where two overlap, the later holds.
#[derive(Default)]
pub struct Memory {
    modules: HashMap<(Pid, u64), Arc<Library>>,
    /// By process and start. None overlap.
    mappings: BTreeMap<(Pid, u64), Mapping>,
}

fn end(mapping: &Mapping) -> u64 {
    mapping.start.saturating_add(mapping.len)
}

impl Memory {
    /// Takes the next fact.
    pub fn learn(&mut self, fact: MemoryFact) {
        match fact {
            MemoryFact::Module(pid, id, library) => {
                drop(self.modules.insert((pid, id), library.into()))
            }
            MemoryFact::Mapping(mapping) => self.map(mapping),
        }
    }

    fn map(&mut self, new: Mapping) {
        let pid = new.pid;
        while new.len > 0
            && let Some((&key, &old)) = self.mappings.range((pid, 0)..(pid, end(&new))).next_back()
            && end(&old) > new.start
        {
            self.mappings.remove(&key);
            if old.start < new.start {
                self.mappings.insert(key, Mapping { len: new.start - old.start, ..old });
            }
            if end(&old) > end(&new) {
                let (start, cut) = (end(&new), end(&new) - old.start);
                let rest = Mapping {
                    start,
                    len: old.len - cut,
                    module_address: old.module_address.wrapping_add(cut),
                    ..old
                };
                self.mappings.insert((pid, start), rest);
            }
        }
        if new.len > 0 {
            self.mappings.insert((pid, new.start), new);
        }
    }

    /// The binary at `address`, and its own address for that place.
    pub fn locate(&self, pid: Pid, address: u64) -> Option<(&Arc<Library>, u64)> {
        let (_, mapping) = self.mappings.range((pid, 0)..=(pid, address)).next_back()?;
        let library =
            self.modules.get(&(pid, mapping.module)).filter(|_| address < end(mapping))?;
        Some((library, mapping.module_address.wrapping_add(address - mapping.start)))
    }
}
