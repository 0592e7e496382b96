//! The memory that a container or a job's control group allows.

use std::fs;
use std::path::Path;

/// The lowest limit of this process's control groups and those above them, in bytes.
pub(crate) fn memory_limit() -> Option<usize> {
    lowest_limit(&fs::read_to_string("/proc/self/cgroup").ok()?, Path::new("/sys/fs/cgroup"))
}

fn lowest_limit(groups: &str, mounts: &Path) -> Option<usize> {
    let files = groups.lines().filter_map(|line| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let (mount, name) = match controllers {
            "" => (mounts.to_owned(), "memory.max"),
            "memory" => (mounts.join("memory"), "memory.limit_in_bytes"),
            _ => return None,
        };
        // A container may see its own group at the mount, under none of its path.
        let above = Path::new(group.trim_start_matches('/')).ancestors();
        Some(above.map(move |group| mount.join(group).join(name)))
    });
    files.flatten().filter_map(|file| fs::read_to_string(file).ok()?.trim().parse().ok()).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lowest_limit_on_the_way_up_holds_in_either_version() {
        let mounts = tempfile::tempdir().unwrap();
        for (file, limit) in [
            ("job/memory.max", "300\n"),
            ("job/step/memory.max", "max\n"),
            ("other/memory.max", "1\n"),
            ("memory/memory.limit_in_bytes", "200\n"),
        ] {
            let file = mounts.path().join(file);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, limit).unwrap();
        }
        assert_eq!(lowest_limit("0::/job/step\n", mounts.path()), Some(300));
        assert_eq!(lowest_limit("5:cpu:/other\n4:memory:/docker/1f\n", mounts.path()), Some(200));
        assert_eq!(lowest_limit("0::/\n", mounts.path()), None);
    }
}
