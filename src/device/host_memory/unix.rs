//! Memory on Unix. Only Linux has the files that tell of its use and of further limits, so on macOS
//! the one limit is the machine's memory, and all of it counts as free.

use std::fs;
use std::path::Path;

use super::allowance::Allowance;

/// The machine's memory in bytes, or 0 where it is not known.
pub(crate) fn physical_memory() -> u64 {
    // SAFETY: `sysconf` takes any key and touches no memory of the caller's.
    let read = |key| u64::try_from(unsafe { libc::sysconf(key) }).unwrap_or(0);
    read(libc::_SC_PHYS_PAGES) * read(libc::_SC_PAGESIZE)
}

pub(super) fn allowances() -> Vec<Allowance> {
    let physical = Some(physical_memory()).filter(|&known| known > 0);
    let available = number_after(&text_of("/proc/meminfo"), "MemAvailable:").map(|kib| kib << 10);
    let machine = physical
        .map(|limit| Allowance { limit, used: limit.saturating_sub(available.unwrap_or(limit)) });

    let (limits, status) = (text_of("/proc/self/limits"), text_of("/proc/self/status"));
    let of_process = |(limit, used): (&str, &str)| {
        Some(Allowance {
            limit: number_after(&limits, limit)?,
            used: number_after(&status, used)? << 10,
        })
    };
    let process = [("Max address space", "VmSize:"), ("Max data size", "VmData:")].map(of_process);
    let groups = of_control_groups(Path::new("/sys/fs/cgroup"), &text_of("/proc/self/cgroup"));
    machine.into_iter().chain(process.into_iter().flatten()).chain(groups).collect()
}

/// The limits of the process's control groups and of those above them, in either version. Cached
/// files count as free, since the system drops them when it must.
fn of_control_groups(root: &Path, memberships: &str) -> Vec<Allowance> {
    let of_line = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let (root, limit_file, used_key) = match controllers {
            "" => (root.to_owned(), "memory.max", "anon "),
            "memory" => (root.join("memory"), "memory.limit_in_bytes", "total_rss "),
            _ => return None,
        };
        let of_group = |group: &Path| {
            let read = |file| text_of(root.join(group).join(file));
            let used = number_after(&read("memory.stat"), used_key).unwrap_or(0);
            Some(Allowance { limit: number_after(&read(limit_file), "")?, used })
        };
        Some(Vec::from_iter(
            Path::new(group.trim_start_matches('/')).ancestors().filter_map(of_group),
        ))
    };
    memberships.lines().filter_map(of_line).flatten().collect()
}

fn text_of(path: impl AsRef<Path>) -> String {
    fs::read_to_string(path).unwrap_or_default()
}

/// The number that follows `key` at the start of a line. A word such as "unlimited" is none.
fn number_after(text: &str, key: &str) -> Option<u64> {
    text.lines().find_map(|line| line.strip_prefix(key))?.split_whitespace().next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_containers_limit_is_found_in_either_version() {
        let root = std::env::temp_dir().join(format!("clknn-groups-{}", std::process::id()));
        for (file, text) in [
            ("pod/memory.max", "1000\n"),
            ("pod/memory.stat", "anon 300\nanon_thp 7\nfile 600\n"),
            ("pod/job/memory.max", "max\n"),
            ("memory/memory.limit_in_bytes", "2000\n"),
            ("memory/memory.stat", "rss 1\ntotal_rss 50\n"),
        ] {
            fs::create_dir_all(root.join(file).parent().unwrap()).unwrap();
            fs::write(root.join(file), text).unwrap();
        }
        let found = of_control_groups(&root, "0::/pod/job\n4:memory:/not/mounted\n3:cpu:/pod\n");
        fs::remove_dir_all(root).unwrap();
        let found: Vec<_> = found.iter().map(|each| (each.limit, each.used)).collect();
        assert_eq!(found, [(1000, 300), (2000, 50)]);
    }
}
