//! The vDSO, which has no file. The kernel maps the same one into this process.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;

use memmap2::MmapMut;

use super::binary::Binary;
use super::mapped::Mapped;
use super::search::Binaries;

pub(super) const NAME: &str = "[vdso]";

pub(super) fn own(binaries: &Binaries) -> Option<Binary> {
    let [maps, memory] = ["maps", "mem"].map(|name| binaries.system.join("proc/self").join(name));
    let maps = binaries.opener().attempt(&maps, fs::read_to_string(&maps))?;
    let line = maps.lines().find(|line| line.ends_with(NAME))?;
    let mut bounds = line.split(['-', ' ']).map(|hex| u64::from_str_radix(hex, 16).ok());
    let (start, end) = (bounds.next()??, bounds.next()??);
    let mut copy = MmapMut::map_anon(end.checked_sub(start)?.try_into().ok()?).ok()?;
    binaries
        .opener()
        .attempt(&memory, File::open(&memory))?
        .read_exact_at(&mut copy, start)
        .ok()?;
    Binary::of(Mapped::private(copy.make_read_only().ok()?))
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use tracemill_model::{CodeAddress, Library};

    use super::*;

    #[test]
    fn the_running_vdso_names_only_its_own_build() {
        let binaries = Binaries::new(&[]).unwrap();
        let own = own(&binaries).unwrap();
        let address = |value| CodeAddress { value, is_file_offset: true, is_return: false };
        let addresses = (0..own.len() as u64).map(address).collect();
        for (build_id, is_own) in [(own.build_id, true), ([1, 2].into(), false)] {
            let named =
                binaries.look_up(&Library { name: NAME.into(), build_id }, &addresses).named;
            assert_eq!(named.iter().any(|it| it.frames[0].name.ends_with("clock_gettime")), is_own);
        }
    }
}
