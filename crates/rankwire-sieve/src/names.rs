//! The names of files: stale ones, links that lead nowhere, and making new ones durable.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Component, Path, PathBuf};

use crate::file_system::FileSystem;

/// The most links that Linux follows in one path.
const MOST_LINKS: usize = 40;

/// Makes this host look up every name on the way to `path` again.
///
/// An NFS client keeps what a name resolved to, be it "no such file" or a file that has another
/// name by now, until it opens the name's folder. What fails here is left to the call that follows.
pub fn refresh_names(path: &Path) {
    let of_folder = || {
        let folder = path.parent().filter(|_| fs::read_link(path).is_err())?;
        FileSystem::at(&Path::new(".").join(folder))
    };
    if FileSystem::at(path).or_else(of_folder).is_none_or(FileSystem::may_be_stale) {
        open_folders(".".into(), path, &mut { MOST_LINKS });
    }
}

/// Opens each folder in which a name of `path` is looked up, starting from `reached`.
fn open_folders(mut reached: PathBuf, path: &Path, links_left: &mut usize) {
    for component in path.components() {
        if let Component::Normal(name) = component {
            let _ = open_folder(&reached);
            match fs::read_link(reached.join(name)) {
                Ok(target) if *links_left > 0 => {
                    *links_left -= 1;
                    open_folders(reached.clone(), &target, links_left);
                }
                // This is the error for a name that is there and is no link.
                Err(cause) if cause.kind() == ErrorKind::InvalidInput => {}
                _ => return,
            }
        }
        reached.push(component);
    }
}

/// Unlike a plain open, this cannot block on a pipe.
fn open_folder(path: &Path) -> io::Result<File> {
    File::options().read(true).custom_flags(libc::O_DIRECTORY).open(path)
}

/// Fails if `path` is missing because a link on the way to it leads nowhere.
pub fn check_links(path: &Path) -> io::Result<()> {
    // With a slash at its end, the name of a link would stand for its target.
    let path: PathBuf = path.components().collect();
    for link in path.ancestors().take_while(|path| matches!(fs::exists(path), Ok(false))) {
        if let Ok(target) = fs::read_link(link) {
            let (link, target) = (link.display(), target.display());
            let cause = format!("{link} is a link to {target}, which is missing or not mounted");
            return Err(io::Error::new(ErrorKind::NotFound, cause));
        }
    }
    Ok(())
}

/// Waits until the name of `file`, which is at `path` without any link, is durable.
#[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
pub(crate) fn sync_name(file: &File, path: &Path) -> io::Result<()> {
    match open_folder(path.parent().unwrap_or(path)) {
        Ok(folder) => sync_if_possible(&folder),
        // A folder that may be written but not read can only be synced with all the rest.
        #[cfg(target_os = "linux")]
        Err(cause) if cause.kind() == ErrorKind::PermissionDenied => Ok(rustix::fs::syncfs(file)?),
        // The file has been deleted, and has no name to keep.
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(()),
        Err(cause) => Err(cause),
    }
}

/// Syncs, unless the file system says that it has nothing to sync.
pub(crate) fn sync_if_possible(file: &File) -> io::Result<()> {
    match file.sync_all() {
        Err(cause) if matches!(cause.kind(), ErrorKind::InvalidInput | ErrorKind::Unsupported) => {
            Ok(())
        }
        outcome => outcome,
    }
}
