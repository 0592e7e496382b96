//! Conversions between ticks and nanoseconds.

pub const NS_PER_SECOND: u64 = 1_000_000_000;
pub const NS_PER_US: u64 = 1000;

/// Traces start minutes after boot, so that their times print with as many digits as real ones.
pub const UPTIME_NS: u64 = 431_207_654_321;
pub const UPTIME_US: u64 = UPTIME_NS / NS_PER_US;

/// Ticks per second.
#[derive(Clone, Copy)]
pub struct TickRate(pub u64);

/// A time as it is written, and as it will be read.
#[derive(Clone, Copy)]
pub struct Timestamp {
    pub ticks: u64,
    pub ns: u64,
}

impl TickRate {
    pub const ARM_TIMER: Self = Self(24_000_000);
    pub const X86_TSC: Self = Self(2_992_902_000);

    /// The last tick at or before `true_ns`.
    pub fn timestamp(self, true_ns: u64) -> Timestamp {
        // Whole seconds are set aside so that the products fit in 64 bits.
        let (seconds, fraction_ns) = (true_ns / NS_PER_SECOND, true_ns % NS_PER_SECOND);
        let fraction_ticks = fraction_ns * self.0 / NS_PER_SECOND;
        Timestamp {
            ticks: seconds * self.0 + fraction_ticks,
            ns: seconds * NS_PER_SECOND + fraction_ticks * NS_PER_SECOND / self.0,
        }
    }
}
