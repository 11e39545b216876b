//! A file without a name in `/dev/shm`, mapped into memory.

use std::fs::{self, File, OpenOptions};
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::ptr::{NonNull, null_mut};

const FOLDER: &str = "/dev/shm";

/// How other processes of the host find a [`Mapping`], while its creator has it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Ticket {
    process: u64,
    descriptor: u64,
    device: u64,
    inode: u64,
    /// A random number that ends the file. All else can be equal for two files on two hosts.
    token: u64,
}

impl Ticket {
    /// The length of [`to_words`](Self::to_words).
    pub const WORDS: usize = 5;

    /// The ticket as numbers that can be sent.
    pub fn to_words(self) -> [u64; Self::WORDS] {
        [self.process, self.descriptor, self.device, self.inode, self.token]
    }

    /// The reverse of [`to_words`](Self::to_words).
    pub fn from_words([process, descriptor, device, inode, token]: [u64; Self::WORDS]) -> Self {
        Self { process, descriptor, device, inode, token }
    }
}

/// Shared bytes that begin on a page, and are zero at first. The memory is freed when the last
/// process drops its mapping, or dies.
#[derive(Debug)]
pub struct Mapping {
    start: NonNull<u8>,
    len: usize,
    ticket: Ticket,
    /// Others open the file through this descriptor of its creator.
    file: Option<File>,
}

// SAFETY: it gives out nothing but an address.
unsafe impl Send for Mapping {}
// SAFETY: as above.
unsafe impl Sync for Mapping {}

impl Mapping {
    /// Reserves `len` bytes at once, so that touching them can never be a bus error.
    ///
    /// # Errors
    ///
    /// If `/dev/shm` is missing or has no room.
    pub fn create(len: usize) -> io::Result<Self> {
        let mut options = OpenOptions::new();
        let file = options
            .read(true)
            .write(true)
            .mode(0o600)
            .custom_flags(libc::O_TMPFILE)
            .open(FOLDER)?;
        reserve(&file, len.saturating_add(size_of::<u64>()))?;
        let (metadata, token) = (file.metadata()?, RandomState::new().hash_one(len));
        file.write_all_at(&token.to_le_bytes(), len as u64)?;
        let ticket = Ticket {
            process: std::process::id().into(),
            descriptor: file.as_raw_fd() as u64,
            device: metadata.dev(),
            inode: metadata.ino(),
            token,
        };
        Ok(Self { start: map(&file, len)?, len, ticket, file: Some(file) })
    }

    /// Maps the bytes of another process.
    ///
    /// # Errors
    ///
    /// If that process is on another host, in another container, or has closed the mapping.
    pub fn attach(ticket: Ticket) -> io::Result<Self> {
        let path = format!("/proc/{}/fd/{}", ticket.process, ticket.descriptor);
        let stranger = || io::Error::other(format!("{path} is not the shared memory of a rank"));
        // In another container the path can lead anywhere, even to a device, so look first.
        let metadata = fs::metadata(&path)?;
        if (metadata.dev(), metadata.ino()) != (ticket.device, ticket.inode) || !metadata.is_file()
        {
            return Err(stranger());
        }
        let (file, mut token) = (OpenOptions::new().read(true).write(true).open(&path)?, [0; 8]);
        let len = metadata.len().checked_sub(token.len() as u64).ok_or_else(stranger)?;
        file.read_exact_at(&mut token, len)?;
        if u64::from_le_bytes(token) != ticket.token {
            return Err(stranger());
        }
        Ok(Self { start: map(&file, len as usize)?, len: len as usize, ticket, file: None })
    }

    /// What others [`attach`](Self::attach) by.
    pub fn ticket(&self) -> Ticket {
        self.ticket
    }

    /// Gives back the file descriptor. No more processes can attach.
    pub fn close(&mut self) {
        self.file = None;
    }

    /// The bytes. Whoever uses them must order that with the other processes.
    #[inline]
    pub fn bytes(&self) -> NonNull<[u8]> {
        NonNull::slice_from_raw_parts(self.start, self.len)
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: this is the range that `map` made.
        unsafe { libc::munmap(self.start.as_ptr().cast(), self.len.max(1)) };
    }
}

fn reserve(file: &File, len: usize) -> io::Result<()> {
    let mut status = MaybeUninit::<libc::statvfs>::zeroed();
    // SAFETY: the struct is integers, which stay 0 if the call fails.
    let status = unsafe {
        libc::fstatvfs(file.as_raw_fd(), status.as_mut_ptr());
        status.assume_init()
    };
    // The kernel would first fill all that is free. A file system without a limit has no blocks.
    let free = status.f_bavail.saturating_mul(status.f_frsize);
    if status.f_blocks > 0 && len as u64 > free {
        let text = format!("{FOLDER} has {free} bytes free");
        return Err(io::Error::new(io::ErrorKind::StorageFull, text));
    }
    loop {
        // SAFETY: the descriptor is open.
        match unsafe { libc::posix_fallocate(file.as_raw_fd(), 0, len as libc::off_t) } {
            0 => return Ok(()),
            libc::EINTR => {}
            code => return Err(io::Error::from_raw_os_error(code)),
        }
    }
}

fn map(file: &File, len: usize) -> io::Result<NonNull<u8>> {
    let access = libc::PROT_READ | libc::PROT_WRITE;
    // SAFETY: the kernel chooses a range that is not in use. The file is longer than `len`.
    let start = unsafe {
        libc::mmap(null_mut(), len.max(1), access, libc::MAP_SHARED, file.as_raw_fd(), 0)
    };
    NonNull::new(start.cast())
        .filter(|_| start != libc::MAP_FAILED)
        .ok_or_else(io::Error::last_os_error)
}
