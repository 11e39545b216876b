//! A file that a group has open: its data on every rank, and its metadata on the root.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rankwire_codec::{Decode, Encode};
use rankwire_file::SharedFile;
use rankwire_group::Group;

use crate::agreement::{ROOT, agree, on_root};
use crate::error::{Error, Result};
use crate::ffi::File;
use crate::metadata::located::Located;
use crate::store::{Mode, Store};
use crate::survey::Survey;

#[derive(Debug)]
pub(crate) struct Session {
    pub(crate) group: Group,
    pub(crate) data: SharedFile,
    /// Only the root has it.
    pub(crate) store: Option<Store>,
    pub(crate) reading: Reading,
    /// What the path led to when the file was opened.
    pub(crate) inode: Option<u64>,
    /// That of the selections of the last write.
    pub(crate) survey: Option<Survey>,
}

/// What one read keeps for the next. Any change to the file resets it on all members.
#[derive(Debug, Default)]
pub(crate) struct Reading {
    /// This rank's own handle, for data that only HDF5 can read.
    pub(crate) store: Option<Store>,
    pub(crate) located: Option<Located>,
}

/// A collective call on an object of a file.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Request<'a> {
    pub(crate) call: &'static str,
    /// The object's path, which is empty for the file as a whole.
    pub(crate) object: &'a str,
}

impl<'a> Request<'a> {
    pub(crate) fn new(call: &'static str, object: &'a str) -> Self {
        Self { call, object }
    }

    /// Names the file and the object in an error.
    pub(crate) fn blame(self, file: &Path, error: Error) -> Error {
        match self.object {
            "" => error.at(file.display()),
            object => error.at(format_args!("{}: {object:?}", file.display())),
        }
    }
}

pub(crate) fn inode(path: &Path) -> Option<u64> {
    path.metadata().ok().map(|metadata| metadata.ino())
}

impl Session {
    /// Collective.
    pub(crate) fn open(
        parent: &Group,
        call: &'static str,
        path: &Path,
        mode: Mode,
    ) -> Result<Self> {
        agree(parent, call, "", File::check_library())?;
        // Only the holder of the journal's lock may empty the file.
        let data = match mode {
            Mode::Read => SharedFile::open(parent, path)?,
            Mode::Update | Mode::Replace => SharedFile::writable(parent, call, path)?,
        };
        let group = data.group().clone();
        let store = (group.rank()? == ROOT).then(|| Store::open(path, mode)).transpose();
        let store = agree(&group, call, "", store)?;
        Ok(Self {
            group,
            data,
            store,
            reading: Reading::default(),
            inode: inode(path),
            survey: None,
        })
    }

    /// Fails on all members if they differ in the object or in further `arguments`, or if any has
    /// an error. Collective.
    pub(crate) fn agree<T>(
        &self,
        request: Request<'_>,
        arguments: &str,
        outcome: Result<T>,
    ) -> Result<T> {
        let outcome = outcome.map_err(|error| request.blame(self.data.path(), error));
        agree(&self.group, request.call, &format!("{:?} {arguments}", request.object), outcome)
    }

    /// Runs `work` on the root, and returns its outcome on all members. Collective.
    pub(crate) fn on_root<T: Encode + Decode>(
        &mut self,
        request: Request<'_>,
        work: impl FnOnce(&mut Store) -> Result<T>,
    ) -> Result<T> {
        on_root(&self.group, request.call, || {
            let store = self.store.as_mut().expect("the root has the store");
            work(store).map_err(|error| request.blame(self.data.path(), error))
        })
    }

    /// [`on_root`](Self::on_root) for work that may change the file, once the members agree.
    pub(crate) fn change<T: Encode + Decode>(
        &mut self,
        request: Request<'_>,
        arguments: &str,
        work: impl FnOnce(&mut Store) -> Result<T>,
    ) -> Result<T> {
        self.agree(request, arguments, Ok(()))?;
        self.reading = Reading::default();
        self.on_root(request, work)
    }

    /// Commits, after a `last` change. If `durably`, the data is on the disk before the metadata
    /// points to it. Collective.
    pub(crate) fn commit(
        &mut self,
        call: &'static str,
        durably: bool,
        last: impl FnOnce(&mut Store) -> Result<()>,
    ) -> Result<()> {
        agree(&self.group, call, "", Ok(()))?;
        if durably && let Err(error) = self.data.sync() {
            self.store.iter_mut().for_each(Store::mark_incomplete);
            return Err(error.into());
        }
        self.on_root(Request::new(call, ""), |store| {
            last(store).and_then(|()| store.commit(durably))
        })
    }

    /// Commits and closes. Collective.
    pub(crate) fn close(self, call: &'static str) -> Result<()> {
        let Self { group, data, mut store, .. } = self;
        let path = data.path().to_owned();
        // A server may refuse data as late as this, and the metadata must then not point to it.
        let closed = data.close();
        store.iter_mut().for_each(|store| store.commits_on_drop = false);
        closed?;
        let outcome = store.take().map_or(Ok(()), |mut store| store.close(false));
        agree(&group, call, "", outcome.map_err(|error| error.at(path.display())))
    }
}
