//! The state of this host: its mount, its open descriptors and its caches.

use std::cell::Cell;
use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::{self, Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use super::names::{self, Node, Place, path_of};
use super::pages::CachedFile;

/// Whom a lock excludes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Locks {
    /// Every host.
    Server,
    /// This host only, as with the mount option `nolock`.
    Host,
    /// Every request fails with `ENOLCK`, as without a lock daemon.
    Missing,
}

#[derive(Clone, Copy, Debug)]
pub struct Mount {
    /// What `statfs` gives as the kind of file system. The caches are those of NFS in any case.
    pub magic: u32,
    pub locks: Locks,
    /// The server stores no byte of a file from this offset on.
    pub quota: u64,
    /// What `stat` gives as the best size of a transfer.
    pub block_size: u32,
    /// If set, `stat` gives this as the number of every file, as two servers might by chance.
    pub inode: Option<u64>,
    /// How long a sync takes to begin, which decides whose pages reach the server last.
    pub latency: Duration,
    /// Whether a sync reports a refused write, or leaves that to the close.
    pub sync_reports: bool,
}

impl Default for Mount {
    /// The blocks are small, so that every host has a part even of a small file.
    fn default() -> Self {
        Self {
            magic: 0x6969,
            locks: Locks::Server,
            quota: u64::MAX,
            block_size: 8 << 10,
            inode: None,
            latency: Duration::ZERO,
            sync_reports: true,
        }
    }
}

pub struct Descriptor {
    pub inode: u64,
    pub flags: i32,
    /// Takes the locks that are to stay on this host.
    stand_in: Option<File>,
}

pub struct Host {
    pub options: Mount,
    root: Arc<Node>,
    pub descriptors: HashMap<i32, Descriptor>,
    pub files: HashMap<u64, CachedFile>,
    /// By inode, the files of this host alone that stand in for those of the server.
    stand_ins: HashMap<u64, File>,
    /// The inode of every sync.
    pub synced: Vec<u64>,
    /// The inode and the flags of every open.
    pub opened: Vec<(u64, i32)>,
}

static HOST: OnceLock<Mutex<Host>> = OnceLock::new();
static MOUNT_POINT: OnceLock<PathBuf> = OnceLock::new();
/// By descriptor. MPI's own calls come here too, from any thread, and must wait for no mutex.
static IS_MOUNTED: [AtomicBool; 4096] = [const { AtomicBool::new(false) }; 4096];

thread_local!(static BYPASSES: Cell<bool> = const { Cell::new(false) });

pub fn start(mount_point: &Path, options: Mount) {
    HOST.get_or_init(|| {
        let root = Node::look_up(mount_point).unwrap().unwrap();
        let (descriptors, files, stand_ins, synced, opened) = Default::default();
        Mutex::new(Host { options, root, descriptors, files, stand_ins, synced, opened })
    });
    MOUNT_POINT.get_or_init(|| mount_point.into());
}

/// Runs `work`, whose file calls go straight to the system.
pub fn bypassing<T>(work: impl FnOnce() -> T) -> T {
    let before = BYPASSES.replace(true);
    let outcome = work();
    BYPASSES.set(before);
    outcome
}

pub fn with<T>(work: impl FnOnce(&mut Host) -> T) -> T {
    bypassing(|| work(&mut HOST.get().unwrap().lock().unwrap()))
}

/// Whether a call on `descriptor` is the model's to answer.
pub fn owns(descriptor: i32) -> bool {
    let flag = IS_MOUNTED.get(descriptor as usize);
    flag.is_some_and(|flag| flag.load(Ordering::SeqCst)) && !BYPASSES.get()
}

/// Where `path` leads, unless that is not on the mount.
pub fn resolve(path: &Path, follows_last_link: bool) -> Option<io::Result<Place>> {
    let mount_point = MOUNT_POINT.get().filter(|_| !BYPASSES.get())?;
    let path = path::absolute(path).ok()?;
    let below = path.strip_prefix(mount_point).ok()?;
    with(|host| names::resolve(&host.root, mount_point, below, follows_last_link)).transpose()
}

impl Host {
    /// Takes note of a descriptor that the server has just opened.
    pub fn adopt(&mut self, descriptor: i32, flags: i32) -> io::Result<()> {
        let (path, quota) = (path_of(descriptor), self.options.quota);
        let metadata = path.metadata()?;
        let inode = metadata.ino();
        self.opened.push((inode, flags));
        if metadata.is_file() {
            let server = File::options().read(true).write(true).open(&path);
            let server = server.or_else(|_| File::open(&path))?;
            self.files.entry(inode).or_insert_with(|| CachedFile::new(server)).revalidate(quota);
        }
        self.descriptors.insert(descriptor, Descriptor { inode, flags, stand_in: None });
        IS_MOUNTED[descriptor as usize].store(true, Ordering::SeqCst);
        Ok(())
    }

    /// Forgets a descriptor that is about to be closed.
    pub fn release(&mut self, descriptor: i32) -> io::Result<()> {
        let (quota, flags) = (self.options.quota, self.descriptors[&descriptor].flags);
        let outcome = self.file(descriptor).map_or(Ok(()), |file| {
            file.lockers.remove(&descriptor);
            if flags & libc::O_ACCMODE == libc::O_RDONLY { Ok(()) } else { file.flush(quota) }
        });
        IS_MOUNTED[descriptor as usize].store(false, Ordering::SeqCst);
        let Descriptor { inode, .. } = self.descriptors.remove(&descriptor).unwrap();
        if self.descriptors.values().all(|other| other.inode != inode) {
            self.files.remove(&inode);
            self.stand_ins.remove(&inode);
        }
        outcome
    }

    /// Notes that `copy` is another descriptor of the same open file.
    pub fn duplicated(&mut self, descriptor: i32, copy: i32) {
        let Descriptor { inode, flags, .. } = self.descriptors[&descriptor];
        self.descriptors.insert(copy, Descriptor { inode, flags, stand_in: None });
        IS_MOUNTED[copy as usize].store(true, Ordering::SeqCst);
    }

    /// The cache behind a descriptor, which a folder lacks.
    pub fn file(&mut self, descriptor: i32) -> io::Result<&mut CachedFile> {
        let file = self.files.get_mut(&self.descriptors[&descriptor].inode);
        file.ok_or_else(|| io::Error::from_raw_os_error(libc::EISDIR))
    }

    /// The descriptor on which the system takes the locks that `descriptor` asks for.
    pub fn lock_target(&mut self, descriptor: i32) -> io::Result<i32> {
        match self.options.locks {
            Locks::Server => Ok(descriptor),
            Locks::Missing => Err(io::Error::from_raw_os_error(libc::ENOLCK)),
            Locks::Host => {
                let Descriptor { inode, stand_in, .. } =
                    self.descriptors.get_mut(&descriptor).unwrap();
                let shared = self.stand_ins.entry(*inode);
                let path =
                    path_of(shared.or_insert_with(|| tempfile::tempfile().unwrap()).as_raw_fd());
                let open = || File::options().read(true).write(true).open(path).unwrap();
                Ok(stand_in.get_or_insert_with(open).as_raw_fd())
            }
        }
    }
}
