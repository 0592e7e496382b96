use std::fs;

use tempfile::TempDir;
use tracemill_model::{CodeAddress, Library, Loss};

use crate::Binaries;

const KERNEL: &str = "[kernel.kallsyms]";
const KALLSYMS: &str = "\
0000000000000000 A fixed_percpu_data
ffffffff81000000 T _text
ffffffff81000100 T schedule_alias
ffffffff81000100 T schedule
ffffffff81000200 t finish_task_switch.isra.0
ffffffff81000300 T _etext
ffffffff81000400 D jiffies
ffffffff81000500 B _end
ffffffffc0001000 t other_init\t[other]
ffffffffc0002000 t crypt_map\t[dm_crypt]
ffffffffc0002040 t crypt_end\t[dm_crypt]
";

fn notes(id: u8) -> Vec<u8> {
    let header = |words: [u32; 3]| words.map(u32::to_ne_bytes).concat();
    [&header([6, 1, 3]), &b"Linux\0\0\0x\0\0\0"[..], &header([4, 2, 3]), b"GNU\0", &[id, id, 0, 0]]
        .concat()
}

/// A machine whose kernel has the build id 0101, and its module `dm_crypt` 0202.
fn machine(kallsyms: &str) -> TempDir {
    let root = TempDir::new().unwrap();
    for (path, content) in [
        ("proc/kallsyms", kallsyms.as_bytes()),
        ("proc/modules", b"dm_crypt 128 0 - Live 0xffffffffc0002000 (E)\n"),
        ("sys/kernel/notes", &notes(1)),
        ("sys/module/dm_crypt/notes/.note.gnu.build-id", &notes(2)),
        ("cache/.build-id/03/03/kallsyms", KALLSYMS.as_bytes()),
    ] {
        let path = root.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    root
}

fn look_up(root: &TempDir, name: &str, id: &[u8], values: &[u64]) -> (Vec<String>, Vec<Loss>) {
    let mut binaries = Binaries::new(&[root.path().join("cache")]).unwrap();
    binaries.system = root.path().into();
    let address = |&value| CodeAddress { value, is_file_offset: true, is_return: false };
    let library = Library { name: name.into(), build_id: id.into() };
    let lookup = binaries.look_up(&library, &values.iter().map(address).collect());
    (lookup.named.iter().map(|it| it.frames[0].name.to_string()).collect(), lookup.losses)
}

#[test]
fn the_running_kernel_and_perf_s_copy_name_their_own_builds() {
    let root = machine(KALLSYMS);
    for id in [[1, 1], [3, 3]] {
        let (names, losses) =
            look_up(&root, KERNEL, &id, &[0x1ff, 0x200, 0x300, 0x400, 0x3f00_1000]);
        assert_eq!(names, ["schedule", "finish_task_switch"]);
        assert_eq!(losses, [Loss::MissingSymbol]);
    }
}

#[test]
fn a_module_s_own_text_symbol_is_not_the_kernel_s_origin() {
    let root = machine(&format!("ffffffffc0003000 t _text\t[other]\n{KALLSYMS}"));
    assert_eq!(look_up(&root, KERNEL, &[1, 1], &[0x100]).0, ["schedule"]);
}

#[test]
fn a_module_s_addresses_count_from_its_start() {
    let root = machine(KALLSYMS);
    for name in ["[dm_crypt]", "/gone/dm-crypt.ko.xz"] {
        assert_eq!(look_up(&root, name, &[2, 2], &[0, 0x7f, 0x80]).0, ["crypt_map", "crypt_end"]);
    }
}

#[test]
fn another_build_or_hidden_addresses_name_nothing() {
    let hide = |line: &str| format!("{:016}{}\n", 0, &line[16..]);
    let (open, hidden) =
        (machine(KALLSYMS), machine(&String::from_iter(KALLSYMS.lines().map(hide))));
    for (root, name, id) in
        [(&open, KERNEL, &[2, 2][..]), (&open, "[dm_crypt]", &[1, 1]), (&hidden, KERNEL, &[1, 1])]
    {
        assert_eq!(
            look_up(root, name, id, &[0, 0x100]),
            (vec![], vec![Loss::MissingKernelSymbols])
        );
    }
    assert_eq!(look_up(&open, KERNEL, &[], &[0, 0x100]), (vec![], vec![Loss::UnidentifiedKernel]));
}
