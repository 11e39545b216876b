//! The model does to a naive program all that a client may. Else no other test here could fail.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::unix::fs::FileExt;

use anyhow::Result;
use rankwire_file::group::Group;
use rankwire_file::sieve::SievedFile;
use rankwire_file::{SharedFile, View};
use rankwire_test::mpi_test;

use crate::client::{self, Locks, Mount, on_server};
use crate::{on_root, scratch};

#[mpi_test(ranks = 1)]
fn names_are_stale_until_their_folder_is_opened(_: &Group) -> Result<()> {
    let (old, new) = (scratch("old"), scratch("new"));
    fs::write(&old, "first")?;
    assert!(!new.exists());
    on_server(|| fs::rename(&old, &new).and_then(|()| fs::write(&old, "second")))?;
    assert_eq!((new.exists(), fs::read_to_string(&old)?), (false, "first".into()));
    File::open(scratch("."))?;
    assert_eq!((new.exists(), fs::read_to_string(&old)?), (true, "second".into()));
    Ok(())
}

#[mpi_test(ranks = 1)]
fn data_is_stale_and_a_write_takes_its_whole_page_along(_: &Group) -> Result<()> {
    let (path, mut read) = (scratch("file"), [0; 9]);
    fs::write(&path, "abcd")?;
    let file = File::options().read(true).write(true).open(&path)?;
    assert_eq!(file.read_at(&mut read, 0)?, 4);
    on_server(|| fs::write(&path, "ABCDEF"))?;
    assert_eq!((file.read_at(&mut read, 0)?, &read[..4]), (4, &b"abcd"[..]));
    file.write_all_at(b"!", 1)?;
    assert_eq!(on_server(|| fs::read(&path))?, b"ABCDEF");
    file.sync_all()?;
    assert_eq!(on_server(|| fs::read(&path))?, b"a!cdEF");

    on_server(|| fs::remove_file(&path))?;
    file.write_all_at(b"?", 1)?;
    assert_eq!(file.sync_all().unwrap_err().kind(), ErrorKind::StaleNetworkFileHandle);
    Ok(())
}

#[mpi_test(ranks = 1)]
fn the_writes_of_the_sieve_go_through_the_model(_: &Group) -> Result<()> {
    client::mount(Mount { quota: 2, ..Mount::default() });
    let mut file = SievedFile::create(scratch("file"))?;
    file.write_view(&View::contiguous(0), 0, b"too long")?;
    assert_eq!(file.sync().unwrap_err().io_kind(), Some(ErrorKind::QuotaExceeded));
    assert!(!file.sieves_writes(), "the mount passes for a local one");
    Ok(())
}

#[mpi_test(ranks = 2)]
fn each_rank_is_a_host_that_only_the_locks_of_the_server_reach(world: &Group) -> Result<()> {
    on_root(world, || Ok(fs::write(scratch("file"), "")?))?;
    for locks in [Locks::Server, Locks::Host, Locks::Missing] {
        client::mount(Mount { locks, ..Mount::default() });
        let file = SharedFile::update(world, scratch("file"))?;
        assert_eq!(file.sieves_writes(), locks == Locks::Server, "{locks:?}");
    }
    Ok(())
}
