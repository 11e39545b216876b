//! Opening, resizing and closing, and the mistakes that members can make there.

use std::io::ErrorKind;
use std::time::Duration;
use std::{env, fs, thread};

use anyhow::Result;
use rankwire_file::group::Group;
use rankwire_file::layout::Selection;
use rankwire_file::{Options, SharedFile, View};
use rankwire_test::mpi_test;

use crate::{on_root, refused, scratch};

#[mpi_test(ranks = [1, 3])]
fn create_replaces_a_file_and_update_keeps_it(world: &Group) -> Result<()> {
    let (rank, size, path) = (world.rank()?, world.size(), scratch("file"));
    on_root(world, || Ok(fs::write(&path, [9; 100])?))?;
    assert_eq!(SharedFile::update(world, &path)?.size()?, 100);

    let mut file = SharedFile::create(world, &path)?;
    assert_eq!((file.size()?, file.path()), (0, &*path));
    world.barrier()?;
    let own = Selection::indexed::<u8>(size, [rank])?;
    file.write_record(1, &own, &[rank as u8 + 1])?;
    file.resize(2 * size as u64 + 2)?;
    file.sync()?;
    let expected = [vec![0; size], (1..=size as u8).collect(), vec![0; 2]].concat();
    assert_eq!(fs::read(&path)?, expected);
    file.resize(size as u64 + 1)?;
    file.close()?;

    let (mut file, mut read) = (SharedFile::open(world, &path)?, [7_u8; 2]);
    let stats = file.read_view(&View::contiguous(size as u64), 0, &mut read)?;
    assert_eq!((read, stats.missing_bytes()), ([1, 7], 1));
    refused(world, file.write_all(&own, &[0_u8]), &["file", "open for reading only"]);
    refused(world, file.resize(0), &["open for reading only"]);
    file.close()?;

    // Only the members of a group take part, and the others are told that they are none.
    let last = world.subgroup("last", [size - 1])?;
    match SharedFile::create(&last, &path) {
        Ok(file) => assert!(last.is_member() && file.close().is_ok()),
        Err(error) => assert!(!last.is_member() && error.to_string().contains("not a member")),
    }
    Ok(())
}

#[mpi_test(ranks = [1, 3])]
fn a_bad_path_is_the_same_error_everywhere(world: &Group) -> Result<()> {
    on_root(world, || Ok(fs::write(scratch("plain"), "")?))?;
    for (name, kind, cause) in [
        ("no/such folder", ErrorKind::NotFound, "No such file or directory"),
        ("plain/below", ErrorKind::NotADirectory, "Not a directory"),
        (".", ErrorKind::IsADirectory, "s a directory"),
    ] {
        let path = scratch(name);
        for open in [SharedFile::create, SharedFile::update, SharedFile::open] {
            let phrases = ["cannot open", path.to_str().unwrap(), cause];
            assert_eq!(refused(world, open(world, &path), &phrases).io_kind(), Some(kind));
        }
    }
    Ok(())
}

#[mpi_test(ranks = 3)]
fn members_that_differ_are_refused_and_nothing_is_lost(world: &Group) -> Result<()> {
    let (rank, path) = (world.rank()?, scratch("kept"));
    let odd = rank == 1;
    on_root(world, || Ok(fs::write(&path, "older")?))?;
    let other = if odd { scratch("other") } else { path.clone() };
    refused(world, SharedFile::create(world, other), &["kept", "rank 1 calls", "other"]);

    for (value, phrases) in [
        ("lots", ["on rank 1", "RANKWIRE_AGGREGATORS cannot be \"lots\""]),
        ("2", ["default options", "RANKWIRE_AGGREGATORS=2"]),
        ("", [""; 2]),
    ] {
        // SAFETY: MPI has started, and none of its threads reads the environment while it is idle.
        unsafe { env::set_var("RANKWIRE_AGGREGATORS", if odd { value } else { "" }) };
        if !value.is_empty() {
            refused(world, SharedFile::create(world, &path), &phrases);
        }
    }

    // The same relative path, from a working directory of its own on rank 1.
    let folder = scratch(if odd { "elsewhere" } else { "." });
    fs::create_dir_all(&folder)?;
    env::set_current_dir(folder)?;
    refused(world, SharedFile::create(world, "kept"), &["on rank 1", "cannot open kept"]);
    if odd {
        fs::write("kept", "a stranger")?;
    }
    refused(world, SharedFile::create(world, "kept"), &["on rank 1", "not the file that rank 0"]);

    let mut file = SharedFile::update(world, &path)?;
    let options =
        |buffer: usize| Options::new().with_collective_buffer(if odd { buffer } else { 100 });
    refused(world, file.set_options(options(0)), &["on rank 1", "buffer cannot be \"0\""]);
    refused(world, file.set_options(options(200)), &["BUFFER=100", "BUFFER=200"]);
    assert_eq!(file.options(), Options::from_env()?);
    refused(world, file.resize(u64::from(odd)), &["0 bytes", "1 bytes"]);

    let part = Selection::indexed::<u8>(3, [rank])?;
    let longer = Selection::indexed::<u8>(3 + usize::from(odd), [rank])?;
    refused(world, file.write_all(&longer, &[0_u8]), &["3 x u8", "4 x u8"]);
    refused(world, file.write_all(&part, &vec![0_u8; rank + 1]), &["ranks 1", "the data has 2"]);
    refused(world, file.write_all(&part, &[0_i8]), &["of u8", "of i8"]);
    refused(world, file.write_record_all(u64::MAX, &part, &[0_u8]), &["largest file offset"]);
    let mixed =
        if odd { file.read_all(&part, &mut [0_u8]) } else { file.write_all(&part, &[0_u8]) };
    refused(world, mixed, &["read_all", "write_all"]);
    assert_eq!(fs::read(&path)?, b"older");

    file.write_all(&part, &[b"new"[rank]])?;
    assert_eq!(fs::read(&path)?, b"newer");
    Ok(())
}

#[mpi_test(ranks = 1, timeout = 30)]
fn a_rank_that_writes_between_its_polls_is_not_stalled(world: &Group) -> Result<()> {
    let mut file = SharedFile::create(world, scratch("log"))?;
    world.set_stall_abort(Some(Duration::from_secs(1)));
    for line in 0..150 {
        assert_eq!(world.try_probe(0, 0)?, None);
        file.write_view(&View::contiguous(0), line, &[1_u8])?;
        // As if the file were on a server.
        thread::sleep(Duration::from_millis(10));
    }
    Ok(file.close()?)
}
