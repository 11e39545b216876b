//! What a host has cached never shows, whatever its locks are worth.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::symlink;
use std::path::Path;

use anyhow::Result;
use rankwire_file::group::Group;
use rankwire_file::layout::{Layout, Selection};
use rankwire_file::sieve::SievedFile;
use rankwire_file::{Options, SharedFile, View};
use rankwire_test::mpi_test;

use crate::client::{self, Locks, Mount, on_server};
use crate::{on_root, refused, scratch};

/// Runs `test` in a folder of its own for each kind of locks.
fn with_any_locks(world: &Group, test: impl Fn(&Path) -> Result<()>) -> Result<()> {
    for locks in [Locks::Server, Locks::Host, Locks::Missing] {
        client::mount(Mount { locks, ..Mount::default() });
        let folder = scratch(&format!("{locks:?}"));
        on_root(world, || Ok(fs::create_dir(&folder)?))?;
        println!("with the locks of {locks:?}");
        test(&folder)?;
    }
    Ok(())
}

fn stored(path: &Path) -> Result<Vec<u8>> {
    Ok(on_server(|| fs::read(path))?)
}

/// Makes a file in which each rank has written one byte, `step`.
fn write_step(world: &Group, path: &Path, step: u8) -> Result<()> {
    let mut file = SharedFile::create(world, path)?;
    file.write_all(&Selection::indexed::<u8>(world.size(), [world.rank()?])?, &[step])?;
    Ok(file.close()?)
}

#[mpi_test(ranks = [2, 3])]
fn a_name_that_is_used_again_after_a_rename_leads_to_the_new_file(world: &Group) -> Result<()> {
    with_any_locks(world, |folder| {
        let name = |step: u8| folder.join(format!("out.{step}"));
        for step in 1..=2 {
            write_step(world, &folder.join("out.tmp"), step)?;
            on_root(world, || Ok(fs::rename(folder.join("out.tmp"), name(step))?))?;
        }
        assert_eq!([stored(&name(1))?, stored(&name(2))?], [1, 2].map(|s| vec![s; world.size()]));
        Ok(())
    })
}

#[mpi_test(ranks = 2)]
fn so_does_the_name_of_a_folder_and_that_behind_a_link(world: &Group) -> Result<()> {
    with_any_locks(world, |folder| {
        let name = |step: u8| folder.join(format!("kept/{step}"));
        on_root(world, || {
            fs::create_dir(folder.join("kept"))?;
            Ok(symlink("kept/tmp/out", folder.join("link"))?)
        })?;
        for step in 1..=3 {
            on_root(world, || Ok(fs::create_dir(folder.join("kept/tmp"))?))?;
            write_step(world, &folder.join(if step == 2 { "link" } else { "kept/tmp/out" }), step)?;
            on_root(world, || Ok(fs::rename(folder.join("kept/tmp"), name(step))?))?;
        }
        for step in 1..=3 {
            assert_eq!(stored(&name(step).join("out"))?, [step; 2]);
        }
        Ok(())
    })
}

#[mpi_test(ranks = 2)]
fn readers_and_lone_writers_get_the_file_that_has_the_name_now(world: &Group) -> Result<()> {
    let (path, all, mut read) = (scratch("latest"), View::contiguous(0), [0_u8]);
    let rotate = |step: u8| {
        on_root(world, || {
            let _ = fs::rename(&path, scratch(&format!("before {step}")));
            Ok(fs::write(&path, [step])?)
        })
    };
    for step in 1..=2 {
        rotate(step)?;
        SharedFile::open(world, &path)?.read_view(&all, 0, &mut read)?;
        assert_eq!(read, [step]);
    }
    rotate(3)?;
    if world.rank()? == 1 {
        SievedFile::create(&path)?.write_view(&all, 0, &[9_u8])?;
        assert_eq!([stored(&scratch("before 3"))?, stored(&path)?], [[2], [9]]);
    }
    Ok(())
}

#[mpi_test(ranks = [2, 3])]
fn a_file_that_was_not_found_can_be_created(world: &Group) -> Result<()> {
    with_any_locks(world, |folder| {
        for path in [folder.join("out"), folder.join("new/out")] {
            let error = refused(world, SharedFile::open(world, &path), &["out"]);
            assert_eq!(error.io_kind(), Some(ErrorKind::NotFound));
            on_root(world, || Ok(fs::create_dir_all(path.parent().unwrap())?))?;
            write_step(world, &path, 7)?;
            assert_eq!(stored(&path)?, vec![7; world.size()]);
        }
        Ok(())
    })
}

#[mpi_test(ranks = [2, 3])]
fn writes_that_meet_inside_a_page_keep_each_other(world: &Group) -> Result<()> {
    let (rank, size) = (world.rank()?, world.size());
    let (own, data) = (View::contiguous(1000 * rank as u64), [rank as u8 + 1; 1000]);
    let due: Vec<u8> = (1..=size as u8).flat_map(|byte| [byte; 1000]).collect();
    with_any_locks(world, |folder| {
        let mut file = SharedFile::create(world, folder.join("shared"))?;
        file.write_view_all(&own, 0, &data)?;
        file.close()?;
        assert!(stored(&folder.join("shared"))? == due);

        let mut file = SievedFile::update(folder.join("sieved"))?;
        file.write_view(&own, 0, &data)?;
        // The highest rank, whose page has zeros for all others, writes back last.
        for turn in 0..=size {
            world.barrier()?;
            if turn == rank {
                file.sync()?;
            }
        }
        assert!(stored(&folder.join("sieved"))? == due);
        Ok(())
    })
}

#[mpi_test(ranks = 2)]
fn what_one_host_has_synced_every_open_file_of_another_reads(world: &Group) -> Result<()> {
    let (rank, all) = (world.rank()?, View::contiguous(0));
    with_any_locks(world, |folder| {
        let path = folder.join("file");
        let mut writer = SharedFile::create(world, &path)?;
        let (mut reader, mut sieved) = (SharedFile::open(world, &path)?, SievedFile::open(&path)?);
        reader.set_options(Options::new().with_always_exchange(true).with_stripe(1))?;
        // Each way to read has a step of its own, as one would refresh the cache for all.
        for step in 1..=10_u8 {
            let (data, mut read) = (vec![step; 10 * step as usize], vec![0_u8; 10 * step as usize]);
            writer.write_view(&all, 0, if rank == 0 { &data } else { &[] })?;
            writer.sync()?;
            world.barrier()?;
            match step % 5 {
                0 => writer.read_view(&all, 0, &mut read)?,
                1 => reader.read_view(&all, 0, &mut read)?,
                2 => reader.read_view_all(&all, 0, &mut read)?,
                3 => sieved.read_view(&all, 0, &mut read)?,
                _ => {
                    assert_eq!(reader.size()?, data.len() as u64);
                    writer.read_view_all(&all, 0, &mut read)?
                }
            };
            assert_eq!(read, data);
            world.barrier()?;
        }
        Ok(())
    })
}

#[mpi_test(ranks = 2)]
fn domains_end_at_the_largest_block_size_that_a_host_reports(world: &Group) -> Result<()> {
    const KIB: usize = 1 << 10;
    let rank = world.rank()?;
    let view =
        View::new(KIB as u64 * rank as u64, &Layout::bytes(KIB).resized(0, 2 * KIB as i64)?)?;
    // 4 KiB is what a file system says that has nothing to say.
    for (blocks, options, first) in [
        ([64, 128], Options::new(), 256),
        ([64, 64], Options::new(), 192),
        ([4, 4], Options::new(), 384),
        ([128, 128], Options::new().with_stripe(1), 192),
    ] {
        client::mount(Mount { block_size: blocks[rank] << 10, ..Mount::default() });
        let mut file = SharedFile::create(world, scratch("file"))?;
        file.set_options(options)?;
        let stats = file.write_view_all(&view, 0, &vec![1_u8; 192 * KIB])?;
        assert_eq!(stats.moved_bytes(), [first, 384 - first][rank] << 10, "{blocks:?}");
    }
    Ok(())
}
