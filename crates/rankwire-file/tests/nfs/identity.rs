//! Writers have one file, or none.

use std::{env, fs};

use anyhow::Result;
use rankwire_file::SharedFile;
use rankwire_file::group::Group;
use rankwire_test::mpi_test;

use crate::client::{self, Locks, Mount, on_server};
use crate::{refused, scratch};

#[mpi_test(ranks = [2, 3])]
fn writers_with_a_file_each_are_refused_whatever_locks_and_inodes_say(world: &Group) -> Result<()> {
    let last = world.size() - 1;
    let folder = scratch(if world.rank()? == last { "apart" } else { "together" });
    fs::create_dir_all(&folder)?;
    env::set_current_dir(&folder)?;
    fs::write("file", "the same")?;
    world.barrier()?;
    for locks in [Locks::Server, Locks::Host, Locks::Missing] {
        for inode in [None, Some(12)] {
            client::mount(Mount { locks, inode, ..Mount::default() });
            for open in [SharedFile::create, SharedFile::update] {
                let phrases = [&format!("on rank {last}"), "file is not the file that rank 0"];
                refused(world, open(world, "file"), &phrases);
                assert_eq!(on_server(|| fs::read("file"))?, b"the same");
                assert_eq!(fs::read_dir(".")?.count(), 1);
                world.barrier()?;
            }
        }
    }
    Ok(())
}
