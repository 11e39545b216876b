//! A group at work.

use std::path::Path;

use anyhow::Result;
use rankwire_dispatch::Dispatcher;
use rankwire_group::Group;

pub struct Stage<'a> {
    pub group: &'a Group,
    pub post: Dispatcher,
    pub rank: usize,
    pub size: usize,
    pub folder: &'a Path,
}

impl<'a> Stage<'a> {
    pub fn new(group: &'a Group, post: Dispatcher, folder: &'a Path) -> Result<Self> {
        Ok(Self { group, post, rank: group.rank()?, size: group.size(), folder })
    }
}
