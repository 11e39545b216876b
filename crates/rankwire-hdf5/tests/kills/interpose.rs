//! A hook before each call with which this thread changes a file, a count of its reads, and a
//! record of its syncs.

use std::cell::{Cell, RefCell};
use std::ffi::{c_char, c_int, c_void};
use std::fs;
use std::path::PathBuf;

/// What a hook makes of the call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Proceed,
    /// A write moves only half of its bytes, so that the hook sees the file in between.
    Halve,
    DiskFull,
}

type Hook = Box<dyn FnMut() -> Verdict>;

thread_local! {
    static HOOK: Cell<Option<Hook>> = const { Cell::new(None) };
    static WAS_HALVED: Cell<bool> = const { Cell::new(false) };
    /// A folder that gets a copy of each file that is synced.
    pub static SYNCED: RefCell<Option<PathBuf>> = const { RefCell::new(None) };
    /// The calls that have read or written, and their bytes.
    pub static TRAFFIC: Cell<[usize; 2]> = const { Cell::new([0; 2]) };
}

/// Runs `work` with a hook. The hook's own calls do not come back to it.
pub fn with_hook<T>(hook: impl FnMut() -> Verdict + 'static, work: impl FnOnce() -> T) -> T {
    HOOK.set(Some(Box::new(hook)));
    let outcome = work();
    HOOK.set(None);
    outcome
}

fn intercept(call: impl FnOnce(Verdict) -> i64) -> i64 {
    let mut hook = HOOK.try_with(Cell::take).ok().flatten();
    let verdict = hook.as_mut().map_or(Verdict::Proceed, |hook| hook());
    if hook.is_some() {
        HOOK.set(hook);
    }
    if verdict != Verdict::DiskFull {
        return call(verdict);
    }
    // SAFETY: the pointer is to this thread's `errno`.
    unsafe { *libc::__errno_location() = libc::ENOSPC };
    -1
}

fn count(bytes: usize) {
    let [calls, total] = TRAFFIC.get();
    TRAFFIC.set([calls + 1, total + bytes]);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn pwrite64(file: c_int, bytes: *const c_void, len: usize, offset: i64) -> i64 {
    count(len);
    intercept(|verdict| {
        let halves = verdict == Verdict::Halve && len > 1 && !WAS_HALVED.get();
        WAS_HALVED.set(halves);
        // SAFETY: the caller's arguments, with no more than its length.
        unsafe { libc::syscall(libc::SYS_pwrite64, file, bytes, len >> u8::from(halves), offset) }
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn pread64(file: c_int, bytes: *mut c_void, len: usize, offset: i64) -> i64 {
    count(len);
    // SAFETY: the caller's arguments.
    unsafe { libc::syscall(libc::SYS_pread64, file, bytes, len, offset) }
}

#[unsafe(no_mangle)]
extern "C" fn ftruncate64(file: c_int, len: i64) -> c_int {
    // SAFETY: it takes no pointer.
    intercept(|_| unsafe { libc::syscall(libc::SYS_ftruncate, file, len) }) as c_int
}

/// Nothing in these tests needs the real disk to be written.
#[unsafe(no_mangle)]
extern "C" fn fsync(file: c_int) -> c_int {
    let path = fs::read_link(format!("/proc/self/fd/{file}")).ok().filter(|path| path.is_file());
    if let Some((path, folder)) = path.zip(SYNCED.with_borrow(Clone::clone)) {
        fs::copy(&path, folder.join(path.file_name().unwrap())).unwrap();
    }
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn rename(from: *const c_char, to: *const c_char) -> c_int {
    // SAFETY: the caller's arguments.
    intercept(|_| unsafe { libc::renameat(libc::AT_FDCWD, from, libc::AT_FDCWD, to) }.into())
        as c_int
}

#[unsafe(no_mangle)]
unsafe extern "C" fn unlink(path: *const c_char) -> c_int {
    // SAFETY: the caller's argument.
    intercept(|_| unsafe { libc::unlinkat(libc::AT_FDCWD, path, 0) }.into()) as c_int
}
