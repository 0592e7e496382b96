//! How much each viewer can open. The sizes are before compression.

const MB: u64 = 1_000_000;

pub(crate) struct Viewer {
    /// Each size at which something stops working, the largest first.
    limits: &'static [(u64, &'static str)],
}

impl Viewer {
    pub(crate) const PERFETTO_JSON: Self = Self {
        limits: &[
            (
                1500 * MB,
                "Perfetto in a browser runs out of memory at about 1,500 MB, and chrome://tracing sooner",
            ),
            (512 * MB, "chrome://tracing stops at about 512 MB, though Perfetto may open it"),
        ],
    };
    pub(crate) const PERFETTO_FXT: Self = Self {
        limits: &[(500 * MB, "Perfetto in a browser may run out of memory beyond 500 MB of FXT")],
    };
    /// A slice takes about 35 bytes in the file, and up to ten times that in the viewer.
    pub(crate) const PERFETTO: Self = Self {
        limits: &[
            (1500 * MB, "Perfetto in a browser runs out of memory at about 1,500 MB"),
            (400 * MB, "beyond about 400 MB Perfetto needs a browser with 64-bit WebAssembly"),
        ],
    };
    pub(crate) const FIREFOX: Self = Self {
        limits: &[
            (2000 * MB, "the Firefox Profiler stops at about 2,000 MB"),
            (
                512 * MB,
                "the Firefox Profiler takes many seconds and gigabytes of memory beyond 512 MB",
            ),
        ],
    };
    pub(crate) const SPEEDSCOPE: Self =
        Self { limits: &[(200 * MB, "speedscope needs gigabytes of memory beyond 200 MB")] };

    /// The size up to which everything works.
    pub(crate) fn easy_size(&self) -> Option<u64> {
        self.limits.last().map(|&(most, _)| most)
    }

    /// What to tell the user about an output of `size` bytes.
    pub(crate) fn advice(&self, size: u64) -> Option<String> {
        let (_, limit) = self.limits.iter().find(|&&(most, _)| size > most)?;
        Some(format!(
            "the output holds {} MB, and {limit}; --max-size makes an overview that opens, and `tracemill top` works at any size",
            size / MB
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn advice_names_the_limit_that_was_passed() {
        assert_eq!(Viewer::FIREFOX.advice(512 * MB), None);
        assert!(
            Viewer::FIREFOX
                .advice(600 * MB)
                .unwrap()
                .contains("600 MB, and the Firefox Profiler takes")
        );
        assert!(Viewer::FIREFOX.advice(2100 * MB).unwrap().contains("stops at about 2,000 MB"));
    }
}
