//! The machine's processes and threads, and their names.

use super::scheduler::{IDLE_WEIGHT, Schedule};
use super::service::Service;
use super::user::{AsyncSpan, UserSlice};
use super::{CPUS, Machine};
use crate::encoder::{ObjectType, Value};
use crate::workload::names::Vocabulary;
use crate::workload::random::{Draw, for_program};
use crate::workload::tally::SliceStack;

const SERVICES: [&str; 11] = [
    "scenic.cm",
    "netstack.cm",
    "audio_core.cm",
    "web engine",
    "fxfs.cm",
    "driver host 2",
    "input_pipeline.cm",
    "archivist.cm",
    "wlan_policy.cm",
    "media player",
    "starnix_kernel.cm",
];
const THREADS_PER_SERVICE: usize = 8;
const THREADS_PER_OTHER_PROCESS: usize = 6;
const THREAD_ROLES: [&str; 5] = ["async-loop-", "worker ", "dispatcher:", "io pool ", "timer_"];
const WEIGHTS: [i32; 5] = [1024, 2560, 2560, 8192, 65_536];

const KERNEL_PID: u64 = 0;
const FIRST_IDLE_TID: u64 = 6_444_000_001;
/// Added to a few threads' koids, for readers that keep only 32 bits.
const WIDE_KOID_BASE: u64 = 1 << 32;

/// One name in this many arrives only at the end of the file.
const LATE_NAME_PERIOD: usize = 13;

pub struct Thread {
    pub pid: u64,
    pub tid: u64,
    pub schedule: Schedule,
    /// The service that traces it, and its slot in that provider's thread table.
    pub traced_by: Option<(usize, u8)>,
    /// Open slices from both providers.
    pub slices: SliceStack,
    pub user_slices: Vec<UserSlice>,
    /// The call in progress, which is always the innermost slice.
    pub syscall: Option<usize>,
    pub async_span: Option<AsyncSpan>,
    /// Whether the innermost slice is a user slice with no child or instant in it yet. Perfetto
    /// attaches a flow to the last complete or instant that started, even one that is over, so only
    /// here do all readers agree on a flow's slice.
    pub can_hold_flow: bool,
}

impl Thread {
    pub fn in_traced_code(&self) -> bool {
        self.traced_by.is_some() && self.syscall.is_none()
    }
}

pub struct Name {
    pid: u64,
    /// Absent in a process's name.
    tid: Option<u64>,
    text: String,
}

impl Machine {
    /// Creates the idle threads and `count` others.
    pub(super) fn populate(&mut self, count: usize) {
        // Names are the same in each run, and ids are not.
        let (words, mut program) = (Vocabulary::new(), for_program());
        let mut names = vec![Name { pid: KERNEL_PID, tid: None, text: "kernel".to_owned() }];
        for cpu in 0..CPUS {
            let tid = FIRST_IDLE_TID + cpu as u64;
            names.push(Name { pid: KERNEL_PID, tid: Some(tid), text: format!("idle {cpu}") });
            self.add_thread(KERNEL_PID, tid, IDLE_WEIGHT, None);
        }

        self.service_threads = (count - count / 4).min(SERVICES.len() * THREADS_PER_SERVICE);
        let service_count = self.service_threads.min(SERVICES.len());
        let mut koid = 1024;
        for (index, name) in SERVICES.into_iter().enumerate().take(service_count) {
            koid += self.rng.u64(1..60);
            names.push(Name { pid: koid, tid: None, text: name.to_owned() });
            let service = Service::new(index, koid, name, &words, &mut program, &mut self.tally);
            self.services.push(service);
        }

        let mut other_pid = 0;
        for index in 0..count {
            let other = index.checked_sub(self.service_threads);
            if other.is_some_and(|other| other.is_multiple_of(THREADS_PER_OTHER_PROCESS)) {
                koid += self.rng.u64(1..60);
                other_pid = koid;
                let text = format!("{}_{index}.cm", words.module(&mut program));
                names.push(Name { pid: other_pid, tid: None, text });
            }
            koid += self.rng.u64(1..60);
            let tid = if index < 100 && index % 31 == 2 { WIDE_KOID_BASE + koid } else { koid };
            let (pid, traced_by) = if other.is_some() {
                (other_pid, None)
            } else {
                let (service, slot) = (index % service_count, (index / service_count + 1) as u8);
                let Service { pid, provider, .. } = &mut self.services[service];
                provider.encoder.thread(slot, *pid, tid);
                (*pid, Some((service, slot)))
            };
            let text = format!("{}{index}", program.pick(&THREAD_ROLES));
            names.push(Name { pid, tid: Some(tid), text });
            let weight = *self.rng.pick(&WEIGHTS);
            self.add_thread(pid, tid, weight, traced_by);
        }

        for (index, name) in names.into_iter().enumerate() {
            if (index + 1).is_multiple_of(LATE_NAME_PERIOD) {
                self.late_names.push(name);
            } else {
                self.write_name(&name);
            }
        }
    }

    pub(super) fn write_late_names(&mut self) {
        for name in std::mem::take(&mut self.late_names) {
            self.write_name(&name);
        }
    }

    fn add_thread(&mut self, pid: u64, tid: u64, weight: i32, traced_by: Option<(usize, u8)>) {
        self.threads.push(Thread {
            pid,
            tid,
            schedule: Schedule::new(weight),
            traced_by,
            slices: SliceStack::default(),
            user_slices: Vec::new(),
            syscall: None,
            async_span: None,
            can_hold_flow: false,
        });
    }

    fn write_name(&mut self, &Name { pid, tid, ref text }: &Name) {
        let provider = &mut self.kernel.provider;
        if let Some(tid) = tid {
            let process = provider.slot(self.kernel.texts.process);
            provider
                .encoder
                .kernel_object(ObjectType::THREAD, tid, text)
                .arg(process, Value::Koid(pid));
            self.tally.name_thread(pid, tid, text);
        } else {
            provider.encoder.process_name(pid, text);
            self.tally.name_process(pid, text);
        }
    }
}
