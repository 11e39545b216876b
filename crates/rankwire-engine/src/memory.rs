//! How much memory a host can still give. Linux grants more than it has, and kills the process that
//! touches it.

use std::fs::read_to_string;
use std::path::Path;

/// Refuses `copies` of `size` bytes if they cannot fit.
pub(crate) fn check(size: usize, copies: usize) -> Result<(), String> {
    match available(Path::new("/")) {
        Some(available) if size.saturating_mul(copies) > available => {
            Err(format!("the host needs {copies} x {size} bytes of memory, and has {available}"))
        }
        _ => Ok(()),
    }
}

/// The least of what the kernel has, and what each control group of this process, such as a batch
/// job's, has left. `root` is that of the file system.
fn available(root: &Path) -> Option<usize> {
    let field = |file: &Path, name: &str| -> Option<usize> {
        let text = read_to_string(file).ok()?;
        text.lines()
            .find_map(|line| line.strip_prefix(name))?
            .split_whitespace()
            .next()?
            .parse()
            .ok()
    };
    let host = field(&root.join("proc/meminfo"), "MemAvailable:").map(|kibibytes| kibibytes << 10);
    let own = read_to_string(root.join("proc/self/cgroup")).unwrap_or_default();
    let own = own.lines().filter_map(|line| line.strip_prefix("0::/"));
    let groups = own.flat_map(|own| Path::new(own).ancestors()).filter_map(|group| {
        let group = root.join("sys/fs/cgroup").join(group);
        // The rest of its use is the page cache, which gives way.
        let used = ["anon ", "shmem "].map(|name| field(&group.join("memory.stat"), name));
        Some(field(&group.join("memory.max"), "")?.saturating_sub(used.into_iter().flatten().sum()))
    });
    groups.chain(host).min()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_limit_of_a_job_counts_for_its_tasks() -> std::io::Result<()> {
        let root = tempfile::tempdir()?;
        let write = |path: &str, text: &str| {
            let path = root.path().join(path);
            std::fs::create_dir_all(path.parent().unwrap())?;
            std::fs::write(path, text)
        };
        write("proc/meminfo", "MemTotal:  900 kB\nMemAvailable:  800 kB\n")?;
        write("proc/self/cgroup", "0::/job/task\n")?;
        write("sys/fs/cgroup/job/task/memory.max", "max\n")?;
        assert_eq!(super::available(root.path()), Some(800 << 10));
        write("sys/fs/cgroup/job/memory.max", "5000\n")?;
        write("sys/fs/cgroup/job/memory.stat", "anon 1000\nfile 3000\nshmem 500\nanon_thp 9\n")?;
        assert_eq!(super::available(root.path()), Some(3500));
        Ok(())
    }
}
