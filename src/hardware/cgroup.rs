//! The memory limit of this process's control group, version 1 or 2.

use std::fs;
use std::path::Path;

/// Version 1 writes "no limit" as a number just under 2^63.
const UNLIMITED: u64 = 1 << 62;

/// The tightest limit on the groups in `membership` (the text of `/proc/self/cgroup`) or their ancestors.
pub(super) fn memory_limit(mount: &Path, membership: &str) -> Option<u64> {
    let groups = membership.lines().filter_map(|line| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let group = Path::new(group.trim_start_matches('/'));
        if controllers.is_empty() {
            Some((mount.to_owned(), group, "memory.max"))
        } else {
            let ours = controllers.split(',').any(|name| name == "memory");
            ours.then(|| (mount.join("memory"), group, "memory.limit_in_bytes"))
        }
    });
    // A container may see only its own group, mounted at the root. The last ancestor is that root.
    groups
        .flat_map(|(root, group, file)| group.ancestors().map(move |group| root.join(group).join(file)))
        .filter_map(|file| fs::read_to_string(file).ok()?.trim().parse().ok())
        .filter(|&limit| limit < UNLIMITED)
        .min()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limit(files: &[(&str, &str)], membership: &str) -> Option<u64> {
        let mount = tempfile::tempdir().unwrap();
        for (name, value) in files {
            let file = mount.path().join(name);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, value).unwrap();
        }
        memory_limit(mount.path(), membership)
    }

    #[test]
    fn version_2_takes_the_tightest_ancestor() {
        let files = [("a/memory.max", "1000\n"), ("a/b/memory.max", "max\n"), ("a/b/c/memory.max", "2000\n")];
        assert_eq!(limit(&files, "0::/a/b/c\n"), Some(1000));
    }

    #[test]
    fn version_1_in_a_container_reads_the_root() {
        let files = [("memory/memory.limit_in_bytes", "4096\n")];
        assert_eq!(limit(&files, "5:cpu:/x\n4:memory:/docker/1f\n0::/\n"), Some(4096));
    }

    #[test]
    fn unlimited_is_none() {
        assert_eq!(limit(&[("memory/memory.limit_in_bytes", "9223372036854771712\n")], "4:memory:/\n"), None);
        assert_eq!(limit(&[("memory.max", "max\n")], "0::/\n"), None);
    }
}
