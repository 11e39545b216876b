//! Saving results as they come. xtask does it with this same file.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};

/// Whether more results may follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// The file will be written again.
    Partial,
    /// This is the last time.
    Final,
}

/// Writes a file so that a job that is killed meanwhile leaves the old contents or the new.
pub fn save(path: &Path, contents: &[u8], stage: Stage) -> Result<()> {
    let is_plain = fs::symlink_metadata(path).map_or(true, |found| found.is_file());
    let new = path.with_file_name(format!(".rankwire-{}.new", std::process::id()));
    let written = match is_plain.then(|| File::create_new(&new)) {
        Some(Ok(mut file)) => (file.write_all(contents).and_then(|()| fs::rename(&new, path)))
            .inspect_err(|_| _ = fs::remove_file(&new)),
        // The file may be writable although its folder is not.
        Some(Err(_)) => fs::write(path, contents),
        // A link or a device, such as `/dev/stdout`, cannot be replaced, and so is written once.
        None if stage == Stage::Final => fs::write(path, contents),
        None => Ok(()),
    };
    written.with_context(|| format!("cannot write {}", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_gets_every_stage_and_a_link_only_the_last() -> Result<()> {
        let folder = tempfile::tempdir()?;
        let [file, link] = ["file", "link"].map(|name| folder.path().join(name));
        std::os::unix::fs::symlink(&file, &link)?;
        save(&file, b"1", Stage::Partial)?;
        save(&link, b"2", Stage::Partial)?;
        assert_eq!(fs::read(&file)?, b"1");
        save(&link, b"3", Stage::Final)?;
        assert_eq!(fs::read(&file)?, b"3");
        assert_eq!(fs::read_dir(&folder)?.count(), 2);
        Ok(())
    }
}
