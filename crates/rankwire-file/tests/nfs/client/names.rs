//! The cache of names.
//!
//! A host keeps what a name resolved to, "no such file" included, until it opens the folder or
//! changes it. A name whose file has been deleted is looked up again. One whose file has been
//! renamed goes on leading to that file.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

const MOST_LINKS: usize = 40;

/// A path that leads to what `descriptor` is open on, whatever its name is by now.
pub fn path_of(descriptor: i32) -> PathBuf {
    format!("/proc/self/fd/{descriptor}").into()
}

/// A file, folder or link on the server.
pub struct Node {
    handle: File,
    children: Mutex<HashMap<OsString, Option<Arc<Node>>>>,
}

impl Node {
    pub fn look_up(path: &Path) -> io::Result<Option<Arc<Self>>> {
        match File::options().read(true).custom_flags(libc::O_PATH | libc::O_NOFOLLOW).open(path) {
            Ok(handle) => Ok(Some(Arc::new(Self { handle, children: Mutex::default() }))),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(cause) => Err(cause),
        }
    }

    pub fn path(&self) -> PathBuf {
        path_of(self.handle.as_raw_fd())
    }

    pub fn metadata(&self) -> fs::Metadata {
        self.handle.metadata().unwrap()
    }

    /// Forgets the names in this folder that no longer hold.
    pub fn revalidate(&self) {
        self.children.lock().unwrap().retain(|name, cached| {
            let found = self.path().join(name).symlink_metadata().ok();
            found.map(|found| found.ino()) == cached.as_ref().map(|node| node.metadata().ino())
        });
    }

    pub fn child(&self, name: &OsStr) -> io::Result<Option<Arc<Self>>> {
        let mut children = self.children.lock().unwrap();
        match children.get(name) {
            Some(Some(node)) if node.metadata().nlink() == 0 => {}
            Some(cached) => return Ok(cached.clone()),
            None => {}
        }
        let found = Self::look_up(&self.path().join(name))?;
        children.insert(name.into(), found.clone());
        Ok(found)
    }

    pub fn link_target(&self) -> Option<PathBuf> {
        let target = || rustix::fs::readlinkat(&self.handle, "", Vec::new()).unwrap();
        self.metadata().is_symlink().then(|| target().into_string().unwrap().into())
    }
}

/// Where a path has led this host.
pub struct Place {
    pub folder: Arc<Node>,
    pub name: OsString,
    pub node: Option<Arc<Node>>,
}

impl Place {
    /// The path by which the server looks the name up afresh.
    pub fn on_server(&self) -> PathBuf {
        self.folder.path().join(&self.name)
    }

    pub fn found(&self) -> io::Result<&Node> {
        self.node.as_deref().ok_or_else(|| io::Error::from_raw_os_error(libc::ENOENT))
    }
}

/// Follows `path` from `root`, which is mounted at `mount_point`. Gives nothing if it leads out.
pub fn resolve(
    root: &Arc<Node>,
    mount_point: &Path,
    path: &Path,
    follows_last_link: bool,
) -> io::Result<Option<Place>> {
    let reversed = |path: &Path| path.iter().rev().map(OsString::from).collect::<Vec<_>>();
    let (mut folders, mut rest, mut links) = (vec![root.clone()], reversed(path), 0);
    while let Some(folder) = folders.last().cloned() {
        let Some(name) = rest.pop() else {
            return Ok(Some(Place { node: Some(folder.clone()), folder, name: ".".into() }));
        };
        if name == "." || name == ".." {
            folders.truncate(folders.len() - usize::from(name == ".."));
            continue;
        }
        let place = Place { node: folder.child(&name)?, folder, name };
        let target = place.node.as_ref().and_then(|node| node.link_target());
        match target.filter(|_| follows_last_link || !rest.is_empty()) {
            Some(_) if links == MOST_LINKS => {
                return Err(io::Error::from_raw_os_error(libc::ELOOP));
            }
            Some(target) => {
                links += 1;
                if target.is_absolute() {
                    folders.truncate(usize::from(target.starts_with(mount_point)));
                }
                rest.extend(reversed(target.strip_prefix(mount_point).unwrap_or(&target)));
            }
            None if rest.is_empty() => return Ok(Some(place)),
            None => {
                place.found()?;
                folders.extend(place.node);
            }
        }
    }
    Ok(None)
}
