//! An open checkpoint.

use std::cell::RefCell;
use std::collections::HashSet;
use std::ops::Range;
use std::path::Path;

use rankwire_codec::Decode;
use rankwire_codec::hooks::{Conversion, read_record};
use rankwire_file::group::Group;
use rankwire_file::layout::{Element, Selection};
use rankwire_store::checksum::blocks;
use rankwire_store::folder::Folder;
use rankwire_store::manifest::{Entry, Manifest, Stored};
use rankwire_store::names::MANIFEST;
use rankwire_store::snapshot::Snapshot;
use rankwire_store::{Error, ErrorKind};

use crate::collective::{Collective, checked};
use crate::{array, records, value};

/// The last checkpoint that was committed in a folder, open on a group of any size.
///
/// Opening checks the manifest. A read checks each block of a file before it hands out any of it,
/// so what is whole can still be read when another entry is damaged. No error spoils later calls.
///
/// It takes no lock and writes nothing. Once a later save is committed, its reads fail with
/// [`ErrorKind::Replaced`].
///
/// It stays on the thread that started MPI, [as a group does](Group#threads).
#[derive(Debug)]
pub struct Checkpoint {
    group: Group,
    pub(crate) saved: Snapshot,
    /// On the root, the files whose checksums have been checked against the manifest.
    checked_files: RefCell<HashSet<String>>,
}

impl Checkpoint {
    /// Opens the checkpoint in the folder at `path`. Collective.
    ///
    /// # Errors
    ///
    /// If there is none, and as for [`open_if_exists`](Self::open_if_exists).
    pub fn open(group: &Group, path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        Self::open_if_exists(group, path)?.ok_or_else(|| {
            let message = format!("there is no checkpoint in {}", path.display());
            Error::new(ErrorKind::NoCheckpoint, message)
        })
    }

    /// Opens the checkpoint in the folder at `path`, unless no save has ever been committed there.
    /// Collective.
    ///
    /// If this process has a background save into the folder under way, this waits for it.
    ///
    /// # Errors
    ///
    /// If the manifest cannot be read, is damaged or is of a later version. A manifest that has
    /// gone missing is an error too, so that a run does not start again over its own results.
    /// So is a link on the way that leads nowhere, as to a file system that is not mounted.
    pub fn open_if_exists(group: &Group, path: impl AsRef<Path>) -> Result<Option<Self>, Error> {
        let path = path.as_ref();
        let group = &checked(group);
        let call = Collective::begin(group, "open checkpoint", &format!("{path:?}"))?;
        Self::in_folder(&call, call.folder(path)?)
    }

    pub(crate) fn in_folder(call: &Collective<'_>, folder: Folder) -> Result<Option<Self>, Error> {
        let found = call.on_root(|| folder.find().and_then(|()| folder.manifest()))?;
        let bytes =
            call.broadcast(found.map(|found| found.unwrap_or(Manifest::new(None)).to_bytes()))?;
        let manifest = Manifest::parse(&bytes)
            .map_err(|refusal| Error::damaged(&folder.path().join(MANIFEST), refusal))?;
        let open = |saved| Self { group: call.group.clone(), saved, checked_files: <_>::default() };
        Ok(Snapshot::new(folder, manifest).map(open))
    }

    /// The names of all entries, sorted. Not collective.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.saved.manifest.entries.keys().map(String::as_str)
    }

    /// Whether there is an entry of this name. Not collective.
    pub fn contains(&self, name: &str) -> bool {
        self.saved.manifest.entries.contains_key(name)
    }

    /// The shape of an array, as the selections that wrote it had it. Not collective.
    ///
    /// # Errors
    ///
    /// If there is no such array.
    pub fn array_shape(&self, name: &str) -> Result<&[usize], Error> {
        match self.saved.entry(name)? {
            Entry::Array { shape, .. } => Ok(shape),
            other => Err(wrong_type(name, other, "an array")),
        }
    }

    /// The number of records in a list. Not collective.
    ///
    /// # Errors
    ///
    /// If there is no such list.
    pub fn record_count(&self, name: &str) -> Result<usize, Error> {
        match self.saved.entry(name)? {
            Entry::Records { count, .. } => Ok(*count),
            other => Err(wrong_type(name, other, "a list of records")),
        }
    }

    /// Reads a selection of an array into `data`. Collective.
    ///
    /// The members' selections may overlap, and need not cover the array.
    ///
    /// # Errors
    ///
    /// If there is no such array, it differs from a selection in element type or shape, `data` does
    /// not fit its selection, or a file is damaged. Each byte of `data` is then either untouched
    /// or right.
    pub fn read_array<T: Element>(
        &self,
        name: &str,
        selection: &Selection,
        data: &mut [T],
    ) -> Result<(), Error> {
        let call = self.begin("read_array", name)?;
        let entry = self.saved.entry(name)?;
        let Entry::Array { data: stored, .. } = entry else {
            return Err(wrong_type(name, entry, "an array"));
        };
        self.reading(&call, || {
            self.check_once(&call, stored)?;
            array::read(&call, name, call.agree(self.saved.source(stored))?, selection, data)
        })
    }

    /// Reads this member's even share of a list. The shares follow each other in the order of the
    /// ranks, and their lengths differ by at most 1. Collective.
    ///
    /// The records may be of an earlier version of `T`, if its
    /// [attributes](rankwire_codec#attributes) say how it has changed.
    ///
    /// # Errors
    ///
    /// If there is no such list, its records are not of type `T`, or a file is damaged.
    pub fn read_records<T: Decode>(&self, name: &str) -> Result<Vec<T>, Error> {
        let call = self.begin("read_records", name)?;
        let share = call.even_share(self.record_count(name)?);
        self.read_list(&call, name, share)
    }

    /// Reads a `range` of a list, counted from its first record. Collective.
    ///
    /// The members' ranges may overlap or be empty, and need not cover the list.
    ///
    /// # Errors
    ///
    /// As for [`read_records`](Self::read_records), and if a range does not lie in the list.
    pub fn read_record_range<T: Decode>(
        &self,
        name: &str,
        range: Range<usize>,
    ) -> Result<Vec<T>, Error> {
        self.read_list(&self.begin("read_record_range", name)?, name, range)
    }

    /// Reads a value on every member. Collective.
    ///
    /// It may be of an earlier version of `T`, as for [`read_records`](Self::read_records).
    ///
    /// # Errors
    ///
    /// If there is no such value, it is not of type `T`, or a file is damaged.
    pub fn read_value<T: Decode>(&self, name: &str) -> Result<T, Error> {
        let call = self.begin("read_value", name)?;
        let wrong = |entry| wrong_type(name, entry, &format!("a value of type {}", T::describe()));
        let (conversion, stored) =
            call.agree(self.saved.entry(name).and_then(|entry| match entry {
                Entry::Value { r#type, data } => Ok((conversion(r#type, || wrong(entry))?, data)),
                _ => Err(wrong(entry)),
            }))?;
        let bytes = self.reading(&call, || {
            self.check_once(&call, stored)?;
            call.on_root(|| Ok(self.saved.source(stored)?.bytes(0..stored.size)?.to_vec()))
        })?;
        let path = self.saved.home().join(&stored.file);
        call.agree(value::decode(&call.broadcast(bytes)?, &path, |input| match conversion {
            None => read_record(input, value::LIMITS),
            Some(conversion) => conversion.read_record(input, value::LIMITS),
        }))
    }

    /// Checks every byte of every entry, each member an even share. Collective.
    ///
    /// # Errors
    ///
    /// For the first file that is damaged.
    pub fn verify(&self) -> Result<(), Error> {
        let call = Collective::begin(&self.group, "verify", &self.saved.generation.to_string())?;
        self.checked_files.borrow_mut().clear();
        let verify = |stored: &Stored| {
            self.check_once(&call, stored)?;
            let share = call.even_share(blocks(stored.size) as usize);
            let share = share.start as u64..share.end as u64;
            call.agree(self.saved.source(stored).and_then(|mut source| source.check(share, drop)))
        };
        self.reading(&call, || self.saved.manifest.files().try_for_each(verify))
    }

    fn read_list<T: Decode>(
        &self,
        call: &Collective<'_>,
        name: &str,
        range: Range<usize>,
    ) -> Result<Vec<T>, Error> {
        let wrong = |entry| wrong_type(name, entry, &format!("a list of {}", T::describe()));
        let found = self.saved.entry(name).and_then(|entry| match entry {
            Entry::Records { count, .. } if range.start > range.end || range.end > *count => {
                Err(Error::invalid(format_args!("{name:?} has {count} records, and no {range:?}")))
            }
            Entry::Records { r#type, data, index, .. } => {
                Ok((conversion(r#type, || wrong(entry))?, data, index))
            }
            _ => Err(wrong(entry)),
        });
        let (conversion, data, index) = call.agree(found)?;
        self.reading(call, || {
            self.check_once(call, data)?;
            self.check_once(call, index)?;
            let open = |stored| self.saved.source(stored);
            let read = || records::read(conversion, open(data)?, open(index)?, range);
            call.agree(read())
        })
    }

    /// Runs `read`, which fails alike on all members, and tells damage from a later save.
    fn reading<T>(
        &self,
        call: &Collective<'_>,
        read: impl FnOnce() -> Result<T, Error>,
    ) -> Result<T, Error> {
        let outcome = read();
        if let Err(ErrorKind::Damaged | ErrorKind::Io) = outcome.as_ref().map_err(Error::kind) {
            call.on_root(|| self.saved.check_current())?;
        }
        outcome
    }

    fn begin(&self, operation: &'static str, name: &str) -> Result<Collective<'_>, Error> {
        Collective::begin(&self.group, operation, &format!("{name:?} of {}", self.saved.generation))
    }

    /// Has the root check a file's size and its checksums, the first time that it is used.
    fn check_once(&self, call: &Collective<'_>, stored: &Stored) -> Result<(), Error> {
        let mut checked_files = self.checked_files.borrow_mut();
        let check = || {
            if !checked_files.contains(&stored.file) {
                self.saved.source(stored)?.check_sums(stored.checksum)?;
                checked_files.insert(stored.file.clone());
            }
            Ok(())
        };
        call.on_root(check).map(drop)
    }
}

/// How to read the type `stored` as a `T`, if the two differ. A failure adds its reason to `refusal`.
fn conversion<T: Decode>(
    stored: &str,
    refusal: impl Fn() -> Error,
) -> Result<Option<Conversion<'_, T>>, Error> {
    let refuse = |reason| Error::new(ErrorKind::WrongType, format_args!("{}: {reason}", refusal()));
    Conversion::unless_same(stored).map_err(refuse)
}

fn wrong_type(name: &str, entry: &Entry, wanted: &str) -> Error {
    Error::new(ErrorKind::WrongType, format_args!("{name:?} is {entry}, and not {wanted}"))
}
