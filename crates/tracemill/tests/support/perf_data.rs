//! Builds recordings of Linux perf, by `perf_event_open(2)` and perf's description of its file.

/// Above the largest pid of Linux, so that no real process has left a map for it.
pub const PERF_PID: u32 = 5_000_000;
/// The mark in a call chain before the kernel's addresses, and before the user's.
pub const IN_KERNEL: u64 = -128i64 as u64;
pub const IN_USER: u64 = -512i64 as u64;

/// IDENTIFIER, IP, TID, TIME, CPU, PERIOD and CALLCHAIN.
const SAMPLE_TYPE: u64 = 1 << 16 | 1 | 2 | 4 | 1 << 7 | 1 << 8 | 1 << 5;
const ATTR_SIZE: u64 = 128;
const USER: u16 = 2;

pub fn words(values: &[u64]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

pub fn pair(low: u32, high: u32) -> u64 {
    u64::from(low) | u64::from(high) << 32
}

fn padded(text: &str) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize(text.len() / 8 * 8 + 8, 0);
    bytes
}

fn framed(kind: u32, misc: u16, body: &[u8]) -> Vec<u8> {
    let size = u16::try_from(8 + body.len()).unwrap();
    [&kind.to_le_bytes()[..], &misc.to_le_bytes(), &size.to_le_bytes(), body].concat()
}

#[derive(Clone)]
pub struct PerfData {
    /// The name and software counter of each event. Its id is its index plus one.
    pub events: Vec<(&'static str, u64)>,
    /// Whether it was recorded with `-k mono`. Its clock's zero is then this many seconds after 1970.
    pub monotonic: Option<u64>,
    /// Fields that samples have beside the usual ones, and the form of their counter values.
    pub more_fields: u64,
    pub read_format: u64,
    pub records: Vec<Vec<u8>>,
    pub build_ids: Vec<u8>,
    /// Whom the next records are about.
    pub pid: u32,
    pub tid: u32,
    pub event: u64,
}

impl PerfData {
    /// A recording of `cpu-clock` in which `app` starts at time 1.
    pub fn new() -> Self {
        let mut data = Self {
            events: vec![("cpu-clock", 0)],
            monotonic: None,
            more_fields: 0,
            read_format: 0,
            records: Vec::new(),
            build_ids: Vec::new(),
            pid: PERF_PID,
            tid: PERF_PID,
            event: 0,
        };
        data.exec(1, "app");
        data
    }

    pub fn on(&mut self, pid: u32, tid: u32) -> &mut Self {
        (self.pid, self.tid) = (pid, tid);
        self
    }

    pub fn ids(&self) -> u64 {
        pair(self.pid, self.tid)
    }

    pub fn raw(&mut self, kind: u32, misc: u16, body: &[u8]) -> &mut Self {
        self.records.push(framed(kind, misc, body));
        self
    }

    /// A record other than a sample, on processor 1.
    pub fn side(&mut self, kind: u32, misc: u16, time: u64, body: &[u8]) -> &mut Self {
        self.raw(kind, misc, &[body, &words(&[self.ids(), time, 1, self.event + 1])].concat())
    }

    pub fn exec(&mut self, time: u64, name: &str) -> &mut Self {
        self.side(3, 1 << 13, time, &[words(&[self.ids()]), padded(name)].concat())
    }

    pub fn rename(&mut self, time: u64, name: &str) -> &mut Self {
        self.side(3, 0, time, &[words(&[self.ids()]), padded(name)].concat())
    }

    /// Starts a thread or a process, and turns to it.
    pub fn fork(&mut self, time: u64, pid: u32, tid: u32) -> &mut Self {
        self.side(7, 0, time, &words(&[pair(pid, self.pid), pair(tid, self.tid), time]))
            .on(pid, tid)
    }

    /// Maps 64 KiB of code.
    pub fn map(&mut self, time: u64, start: u64, offset: u64, path: &str) -> &mut Self {
        self.map_file(time, start, offset, path, [0; 3])
    }

    /// The same, of the file with a device, an inode and a generation.
    pub fn map_file(
        &mut self,
        time: u64,
        start: u64,
        offset: u64,
        path: &str,
        file: [u64; 3],
    ) -> &mut Self {
        let fields =
            words(&[&[self.ids(), start, 0x10000, offset][..], &file, &[pair(5, 2)]].concat());
        self.side(10, USER, time, &[fields, padded(path)].concat())
    }

    pub fn map_kernel(&mut self, start: u64, offset: u64, path: &str) -> &mut Self {
        let fields = words(&[pair(u32::MAX, 0), start, 0x10000, offset]);
        self.side(1, 1, 0, &[fields, padded(path)].concat())
    }

    pub fn build_id(&mut self, path: &str, id: [u8; 20]) -> &mut Self {
        let body = [&[0xff; 4][..], &id, &[20, 0, 0, 0], &padded(path)].concat();
        self.build_ids.extend(framed(0, USER | 1 << 15, &body));
        self
    }

    /// A sample of the user's code, the innermost address first.
    pub fn sample(&mut self, time: u64, period: u64, chain: &[u64]) -> &mut Self {
        self.sample_with(time, period, chain[0], &[&[chain.len() as u64], chain].concat())
    }

    /// A sample with any words after its period.
    pub fn sample_with(&mut self, time: u64, period: u64, ip: u64, rest: &[u64]) -> &mut Self {
        let fields = [self.event + 1, ip, self.ids(), time, 1, period];
        self.raw(9, USER, &words(&[&fields, rest].concat()))
    }

    fn attr(&self, counter: u64) -> Vec<u8> {
        let flags = 1 << 10 | 1 << 18 | u64::from(self.monotonic.is_some()) << 25;
        let (kind, fields) = (pair(1, ATTR_SIZE as u32), SAMPLE_TYPE | self.more_fields);
        // The registers are the frame, stack and instruction pointers of x86-64.
        let (registers, clock) = (0b111 << 6, pair(0, 1));
        // Of a group that is read whole, only the leader has a period.
        let mut attr = words(&[
            kind,
            counter,
            if self.read_format & 8 != 0 && counter != self.events[0].1 { 0 } else { 1000 },
            fields,
            self.read_format,
            flags,
            0,
            0,
            0,
            0,
            registers,
            clock,
        ]);
        attr.resize(ATTR_SIZE as usize, 0);
        attr
    }

    /// Each feature's number and section.
    fn features(&self) -> Vec<(u64, Vec<u8>)> {
        let mut names = words(&[pair(self.events.len() as u32, ATTR_SIZE as u32)]);
        for (id, &(name, counter)) in (1..).zip(&self.events) {
            let counts = words(&[pair(1, padded(name).len() as u32)]);
            names.extend([self.attr(counter), counts, padded(name), words(&[id])].concat());
        }
        let architecture = [&8u32.to_le_bytes()[..], &padded("x86_64")].concat();
        let clock = self.monotonic.map(|zero| (29, words(&[pair(1, 1), zero * 1_000_000_000, 0])));
        [(2, self.build_ids.clone()), (6, architecture), (12, names)]
            .into_iter()
            .chain(clock)
            .collect()
    }

    /// Where the records start in [`Self::file`].
    pub fn data_offset(&self) -> usize {
        104 + self.events.len() * (8 + ATTR_SIZE as usize + 16)
    }

    pub fn file(&self) -> Vec<u8> {
        let (data, features, count) =
            (self.records.concat(), self.features(), self.events.len() as u64);
        let (entry, start) = (ATTR_SIZE + 16, self.data_offset() as u64);
        let bits = features.iter().map(|(feature, _)| 1 << feature).sum();
        let header = [
            104,
            entry,
            104 + 8 * count,
            entry * count,
            start,
            data.len() as u64,
            0,
            0,
            bits,
            0,
            0,
            0,
        ];
        let mut file =
            [&b"PERFILE2"[..], &words(&header), &words(&Vec::from_iter(1..=count))].concat();
        for (index, &(_, counter)) in (0..).zip(&self.events) {
            file.extend([self.attr(counter), words(&[104 + 8 * index, 8])].concat());
        }
        file.extend(data);
        let mut offset = (file.len() + 16 * features.len()) as u64;
        for (_, section) in &features {
            file.extend(words(&[offset, section.len() as u64]));
            offset += section.len() as u64;
        }
        file.extend(features.into_iter().flat_map(|(_, section)| section));
        file
    }

    /// As `perf record -o -` writes it.
    pub fn pipe(&self) -> Vec<u8> {
        let mut stream = [&b"PERFILE2"[..], &words(&[16])].concat();
        for (id, &(_, counter)) in (1..).zip(&self.events) {
            stream.extend(framed(64, 0, &[self.attr(counter), words(&[id])].concat()));
        }
        for (feature, section) in self.features() {
            stream.extend(framed(80, 0, &[words(&[feature]), section].concat()));
        }
        [stream, self.records.concat()].concat()
    }

    /// As `perf record -z` writes it, with `piece` compressed bytes in each record.
    pub fn packed(&self, piece: usize, is_newer_form: bool) -> Self {
        let packed = zstd::encode_all(&self.records.concat()[..], 1).unwrap();
        let record = |piece: &[u8]| match is_newer_form {
            true => framed(83, 0, &[&words(&[piece.len() as u64]), piece, &[0; 3]].concat()),
            false => framed(81, 0, piece),
        };
        Self { records: packed.chunks(piece).map(record).collect(), ..self.clone() }
    }
}
