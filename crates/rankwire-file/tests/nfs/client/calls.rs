//! The functions that take the place of the C library's, and of MPI's name for the host.
//!
//! Whatever is not on the mount goes on to the system. The tests build `rustix` to call the C
//! library, or its calls would pass these by.

#![allow(
    unsafe_op_in_unsafe_fn,
    reason = "each function has the contract of the one that it replaces, and passes it on"
)]

use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_long, c_uint, c_void};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::{io, slice, thread};

use libc::{AT_FDCWD, syscall};

use super::host::{self, Host};
use super::names::Place;

fn checked(status: c_long) -> io::Result<c_long> {
    if status < 0 { Err(io::Error::last_os_error()) } else { Ok(status) }
}

/// An outcome as C has it.
fn status(outcome: io::Result<c_long>) -> c_long {
    outcome.unwrap_or_else(|cause| {
        // SAFETY: this thread's `errno` is writable.
        unsafe { *libc::__errno_location() = cause.raw_os_error().unwrap() };
        -1
    })
}

fn c_path(path: &Path) -> CString {
    CString::new(path.as_os_str().as_bytes()).unwrap()
}

unsafe fn rust_path<'a>(path: *const c_char) -> &'a Path {
    let bytes = if path.is_null() { &[] } else { CStr::from_ptr(path).to_bytes() };
    OsStr::from_bytes(bytes).as_ref()
}

/// Answers with `model` if `path` is on the mount, and else with `system`.
unsafe fn by_path(
    (path, follows_last_link): (*const c_char, bool),
    system: impl FnOnce() -> c_long,
    model: impl FnOnce(&mut Host, Place) -> io::Result<c_long>,
) -> c_long {
    match host::resolve(rust_path(path), follows_last_link) {
        Some(place) => status(host::with(|host| model(host, place?))),
        None => system(),
    }
}

/// Answers with `model` if `descriptor` is on the mount, and else with `system`.
fn by_descriptor(
    descriptor: c_int,
    system: impl FnOnce() -> c_long,
    model: impl FnOnce(&mut Host) -> io::Result<c_long>,
) -> c_long {
    if host::owns(descriptor) { status(host::with(model)) } else { system() }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn MPI_Get_processor_name(name: *mut c_char, len: *mut c_int) -> c_int {
    let own = CString::new(format!("host-{}", std::process::id())).unwrap();
    name.copy_from(own.as_ptr(), own.count_bytes() + 1);
    *len = own.count_bytes() as c_int;
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn open64(path: *const c_char, flags: c_int, mode: c_uint) -> c_int {
    let open = |path: *const c_char| syscall(libc::SYS_openat, AT_FDCWD, path, flags, mode);
    let adopt = |host: &mut Host, path: &Path| {
        let descriptor = checked(open(c_path(path).as_ptr()))?;
        host.adopt(descriptor as c_int, flags).map(|()| descriptor)
    };
    let reopened = rust_path(path).strip_prefix("/proc/self/fd").ok();
    if let Some(descriptor) = reopened.and_then(|number| number.to_str()?.parse().ok()) {
        let model = |host: &mut Host| {
            host.file(descriptor)?.check_handle()?;
            adopt(host, rust_path(path))
        };
        return by_descriptor(descriptor, || open(path), model) as c_int;
    }
    let is_exclusive = flags & libc::O_EXCL != 0;
    let model = |host: &mut Host, place: Place| {
        if flags & libc::O_CREAT != 0 && (is_exclusive || place.node.is_none()) {
            let created = adopt(host, &place.on_server());
            place.folder.revalidate();
            return place.folder.child(&place.name).and(created);
        }
        place.found()?.revalidate();
        adopt(host, &place.found()?.path())
    };
    by_path((path, !is_exclusive), || open(path), model) as c_int
}

#[unsafe(no_mangle)]
unsafe extern "C" fn opendir(path: *const c_char) -> *mut libc::DIR {
    let flags = libc::O_RDONLY | libc::O_DIRECTORY | libc::O_CLOEXEC;
    let descriptor = open64(path, flags, 0);
    if descriptor < 0 {
        return std::ptr::null_mut();
    }
    // The C library closes it without a call to `close`.
    by_descriptor(descriptor, || 0, |host| host.release(descriptor).map(|()| 0));
    libc::fdopendir(descriptor)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn close(descriptor: c_int) -> c_int {
    let close = || syscall(libc::SYS_close, descriptor);
    let model = |host: &mut Host| host.release(descriptor).and(checked(close()));
    by_descriptor(descriptor, close, model) as c_int
}

/// Changes the name at `path` on the server, which tells this host what the folder holds.
unsafe fn change(path: *const c_char, call: impl Fn(*const c_char) -> c_long) -> c_long {
    let model = |host: &mut Host, place: Place| {
        let inode = place.node.as_ref().map(|node| node.metadata().ino());
        if let Some(file) = inode.and_then(|inode| host.files.get_mut(&inode)) {
            file.deleted_here = true;
        }
        let outcome = checked(call(c_path(&place.on_server()).as_ptr()));
        place.folder.revalidate();
        outcome
    };
    by_path((path, false), || call(path), model)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn mkdir(path: *const c_char, mode: c_uint) -> c_int {
    change(path, |path| syscall(libc::SYS_mkdirat, AT_FDCWD, path, mode)) as c_int
}

#[unsafe(no_mangle)]
unsafe extern "C" fn rmdir(path: *const c_char) -> c_int {
    change(path, |path| syscall(libc::SYS_unlinkat, AT_FDCWD, path, libc::AT_REMOVEDIR)) as c_int
}

#[unsafe(no_mangle)]
unsafe extern "C" fn unlink(path: *const c_char) -> c_int {
    change(path, |path| syscall(libc::SYS_unlinkat, AT_FDCWD, path, 0)) as c_int
}

#[unsafe(no_mangle)]
unsafe extern "C" fn symlink(target: *const c_char, path: *const c_char) -> c_int {
    change(path, |path| syscall(libc::SYS_symlinkat, target, AT_FDCWD, path)) as c_int
}

#[unsafe(no_mangle)]
unsafe extern "C" fn rename(from: *const c_char, to: *const c_char) -> c_int {
    let source = host::resolve(rust_path(from), false).and_then(Result::ok);
    change(to, |to| {
        let outcome = checked(syscall(libc::SYS_renameat2, AT_FDCWD, from, AT_FDCWD, to, 0));
        host::bypassing(|| source.iter().for_each(|source| source.folder.revalidate()));
        status(outcome)
    }) as c_int
}

#[unsafe(no_mangle)]
unsafe extern "C" fn readlink(path: *const c_char, buffer: *mut c_char, len: usize) -> isize {
    let system = || syscall(libc::SYS_readlinkat, AT_FDCWD, path, buffer, len);
    let model = |_: &mut Host, place: Place| {
        let target = place.found()?.link_target();
        let target = c_path(&target.ok_or(io::Error::from_raw_os_error(libc::EINVAL))?);
        let len = len.min(target.count_bytes());
        buffer.copy_from(target.as_ptr(), len);
        Ok(len as c_long)
    };
    by_path((path, false), system, model) as isize
}

#[unsafe(no_mangle)]
unsafe extern "C" fn statx(
    folder: c_int,
    path: *const c_char,
    flags: c_int,
    mask: c_uint,
    found: *mut libc::statx,
) -> c_int {
    let system = || syscall(libc::SYS_statx, folder, path, flags, mask, found);
    let as_cached = |host: &mut Host, status: c_long| {
        checked(status)?;
        let found = &mut *found;
        found.stx_size = host.files.get(&found.stx_ino).map_or(found.stx_size, |file| file.size);
        found.stx_blksize = host.options.block_size;
        found.stx_ino = host.options.inode.unwrap_or(found.stx_ino);
        Ok(0)
    };
    let model = |host: &mut Host, place: Place| {
        let path = c_path(&place.found()?.path());
        as_cached(host, syscall(libc::SYS_statx, AT_FDCWD, path.as_ptr(), 0, mask, found))
    };
    (match folder {
        AT_FDCWD => by_path((path, flags & libc::AT_SYMLINK_NOFOLLOW == 0), system, model),
        _ => by_descriptor(folder, system, |host| as_cached(host, system())),
    }) as c_int
}

unsafe fn as_mounted(host: &Host, found: *mut libc::statfs64) -> c_long {
    found.write_bytes(0, 1);
    (*found).f_type = host.options.magic as _;
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn statfs64(path: *const c_char, found: *mut libc::statfs64) -> c_int {
    let system = || syscall(libc::SYS_statfs, path, found);
    by_path((path, true), system, |host, place| place.found().map(|_| as_mounted(host, found)))
        as c_int
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fstatfs64(descriptor: c_int, found: *mut libc::statfs64) -> c_int {
    let system = || syscall(libc::SYS_fstatfs, descriptor, found);
    by_descriptor(descriptor, system, |host| Ok(as_mounted(host, found))) as c_int
}

fn read_cached(host: &mut Host, descriptor: c_int, to: &mut [u8], at: i64) -> io::Result<c_long> {
    host.file(descriptor)?.read(at as u64, to).map(|len| len as c_long)
}

fn write_cached(host: &mut Host, descriptor: c_int, bytes: &[u8], at: i64) -> io::Result<c_long> {
    let is_synchronous = host.descriptors[&descriptor].flags & libc::O_DSYNC != 0;
    let (quota, file) = (host.options.quota, host.file(descriptor)?);
    file.write(at as u64, bytes, is_synchronous)?;
    if is_synchronous {
        file.flush(quota)?;
    }
    Ok(bytes.len() as c_long)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn pread64(descriptor: c_int, to: *mut c_void, len: usize, at: i64) -> isize {
    let system = || syscall(libc::SYS_pread64, descriptor, to, len, at);
    by_descriptor(descriptor, system, |host| {
        read_cached(host, descriptor, slice::from_raw_parts_mut(to.cast(), len), at)
    }) as isize
}

#[unsafe(no_mangle)]
unsafe extern "C" fn pwrite64(
    descriptor: c_int,
    from: *const c_void,
    len: usize,
    at: i64,
) -> isize {
    let system = || syscall(libc::SYS_pwrite64, descriptor, from, len, at);
    by_descriptor(descriptor, system, |host| {
        write_cached(host, descriptor, slice::from_raw_parts(from.cast(), len), at)
    }) as isize
}

#[unsafe(no_mangle)]
unsafe extern "C" fn read(descriptor: c_int, to: *mut c_void, len: usize) -> isize {
    let system = || syscall(libc::SYS_read, descriptor, to, len);
    by_descriptor(descriptor, system, |host| {
        let at = libc::lseek(descriptor, 0, libc::SEEK_CUR);
        let len = read_cached(host, descriptor, slice::from_raw_parts_mut(to.cast(), len), at)?;
        libc::lseek(descriptor, at + len, libc::SEEK_SET);
        Ok(len)
    }) as isize
}

#[unsafe(no_mangle)]
unsafe extern "C" fn write(descriptor: c_int, from: *const c_void, len: usize) -> isize {
    let system = || syscall(libc::SYS_write, descriptor, from, len);
    by_descriptor(descriptor, system, |host| {
        let at = match host.descriptors[&descriptor].flags & libc::O_APPEND {
            0 => libc::lseek(descriptor, 0, libc::SEEK_CUR),
            _ => host.file(descriptor)?.size as i64,
        };
        let len = write_cached(host, descriptor, slice::from_raw_parts(from.cast(), len), at)?;
        libc::lseek(descriptor, at + len, libc::SEEK_SET);
        Ok(len)
    }) as isize
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ftruncate64(descriptor: c_int, size: i64) -> c_int {
    let system = || syscall(libc::SYS_ftruncate, descriptor, size);
    by_descriptor(descriptor, system, |host| {
        let (quota, file) = (host.options.quota, host.file(descriptor)?);
        file.write_back(quota);
        checked(system()).inspect(|_| file.revalidate(quota))
    }) as c_int
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fsync(descriptor: c_int) -> c_int {
    let system = || syscall(libc::SYS_fsync, descriptor);
    by_descriptor(descriptor, system, |host| {
        thread::sleep(host.options.latency);
        host.synced.push(host.descriptors[&descriptor].inode);
        let host::Mount { quota, sync_reports, .. } = host.options;
        let Ok(file) = host.file(descriptor) else { return Ok(0) };
        file.write_back(quota);
        if sync_reports { file.flush(quota).map(|()| 0) } else { Ok(0) }
    }) as c_int
}

/// Has `call` lock or unlock. It may wait, so it runs while other threads can use the model.
fn lock(descriptor: c_int, takes: bool, call: impl FnOnce(c_int) -> c_long) -> io::Result<c_long> {
    let target = host::with(|host| {
        let (quota, file) = (host.options.quota, host.file(descriptor)?);
        file.write_back(quota);
        file.lockers.remove(&descriptor);
        host.lock_target(descriptor)
    })?;
    checked(call(target))?;
    host::with(|host| {
        let (quota, file) = (host.options.quota, host.file(descriptor)?);
        if takes {
            file.lockers.insert(descriptor);
            file.revalidate(quota);
        }
        Ok(0)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fcntl(descriptor: c_int, command: c_int, argument: *mut libc::flock) -> c_int {
    let call = |descriptor: c_int| syscall(libc::SYS_fcntl, descriptor, command, argument);
    (match command {
        libc::F_OFD_SETLK | libc::F_OFD_SETLKW if host::owns(descriptor) => {
            status(lock(descriptor, c_int::from((*argument).l_type) != libc::F_UNLCK, call))
        }
        libc::F_OFD_GETLK if host::owns(descriptor) => {
            status(host::with(|host| checked(call(host.lock_target(descriptor)?))))
        }
        libc::F_DUPFD_CLOEXEC if host::owns(descriptor) => status(host::with(|host| {
            checked(call(descriptor)).inspect(|&copy| host.duplicated(descriptor, copy as c_int))
        })),
        _ => call(descriptor),
    }) as c_int
}

#[unsafe(no_mangle)]
unsafe extern "C" fn flock(descriptor: c_int, operation: c_int) -> c_int {
    let call = |descriptor: c_int| syscall(libc::SYS_flock, descriptor, operation);
    (match host::owns(descriptor) {
        true => status(lock(descriptor, operation & libc::LOCK_UN == 0, call)),
        false => call(descriptor),
    }) as c_int
}
