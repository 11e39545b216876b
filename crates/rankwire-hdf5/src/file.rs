//! An HDF5 file that a group has open.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::Path;

use rankwire_codec::{Decode, Encode};
use rankwire_group::Group;
use rankwire_layout::{Element, Selection};

use crate::definition::Definition;
use crate::element::{from_image, to_image};
use crate::error::{Result, require};
use crate::ffi::{Object, byte_count};
use crate::metadata::catalog::{self, Entry};
use crate::metadata::path;
use crate::metadata::variable::{self, Growth, Variable};
use crate::session::{Request, Session};
use crate::store::Mode;
use crate::transfer::Place;

/// An HDF5 or NetCDF-4 file that all members of a group have open.
///
/// Every call is collective, with the same arguments on all members but for their selections and
/// data. All get the same error, and after one for a bad argument the file is as it was. Objects are
/// named by their path from the root, such as `fields/rho`. The root itself is `/`.
///
/// It stays on the thread that started MPI, [as a group does](Group#threads).
///
/// ```no_run
/// # use rankwire_hdf5::{Hdf5File, group::Group, layout::Selection};
/// # fn example(world: &Group, part: &Selection, grid: &mut [f64]) -> anyhow::Result<()> {
/// Hdf5File::open(world, "initial.nc")?.read_all("temperature", part, grid)?;
///
/// let mut file = Hdf5File::create(world, "result.h5")?;
/// file.write_all("fields/temperature", part, grid)?;
/// file.set_attribute_text("fields/temperature", "units", "K")?;
/// file.close()?;
/// # Ok(()) }
/// ```
///
/// # Elements
///
/// An element such as `[f64; 3]` adds a last dimension to its dataset. A struct is a compound type
/// with the names of its fields, and a complex number one with `r` and `i`, as in h5py. An element
/// has the same indices in a selection of either [order](rankwire_layout::Order) as in h5py.
///
/// # Commits
///
/// Other programs see new objects once they are *committed*, which [`close`](Self::close) and
/// [`sync`](Self::sync) do, and some other calls. A kill leaves the file as of its last commit,
/// except for data that was being overwritten. So does a failure of the file system in a write,
/// after which every call fails.
///
/// Dropping the file commits too, and waits for no other rank. If that fails, it ends the job.
#[derive(Debug)]
pub struct Hdf5File {
    session: Session,
}

impl Hdf5File {
    /// Opens a file for reading. One whose writer was killed reads as it would after a
    /// [`repair`](crate::repair).
    ///
    /// # Errors
    ///
    /// If it is missing, damaged or no HDF5 file, as a classic NetCDF file is not.
    pub fn open(group: &Group, path: impl AsRef<Path>) -> Result<Self> {
        Self::new(group, "open", path.as_ref(), Mode::Read)
    }

    /// Opens a file for reading and writing, and empties it or creates it.
    ///
    /// # Errors
    ///
    /// If it or its journal cannot be written, or it has another writer.
    pub fn create(group: &Group, path: impl AsRef<Path>) -> Result<Self> {
        Self::new(group, "create", path.as_ref(), Mode::Replace)
    }

    /// Opens a file for reading and writing, and keeps its contents. It is created if it is
    /// missing, and repaired if its writer was killed.
    ///
    /// # Errors
    ///
    /// As for [`open`](Self::open) and [`create`](Self::create).
    pub fn update(group: &Group, path: impl AsRef<Path>) -> Result<Self> {
        Self::new(group, "update", path.as_ref(), Mode::Update)
    }

    fn new(group: &Group, call: &'static str, path: &Path, mode: Mode) -> Result<Self> {
        let mut session = Session::open(group, call, path, mode)?;
        if mode != Mode::Read {
            // Data in a new file that a kill leaves without a commit would not open again.
            session.on_root(Request::new(call, ""), |store| {
                store.commits_on_drop = true;
                store.publish()
            })?;
        }
        Ok(Self { session })
    }

    /// Reads a selection of a dataset. An index list selects from the flattened dataset.
    ///
    /// The dataset may be chunked, compressed or in either byte order. Its numbers may be of any
    /// type whose values all fit into those of `T`, and the fields of a struct are matched by name.
    /// NetCDF's `scale_factor` and `add_offset` are not applied.
    ///
    /// # Errors
    ///
    /// If a value could be lost, either side lacks a field of the other, the shapes differ, a filter
    /// is missing, or the data is damaged.
    pub fn read_all<T: Element>(
        &mut self,
        path: &str,
        selection: &Selection,
        data: &mut [T],
    ) -> Result<()> {
        self.session.read(Request::new("read_all", path), None, selection, data)
    }

    /// Like [`read_all`](Self::read_all), from one index along the dataset's first dimension.
    pub fn read_record_all<T: Element>(
        &mut self,
        path: &str,
        record: u64,
        selection: &Selection,
        data: &mut [T],
    ) -> Result<()> {
        self.session.read(
            Request::new("read_record_all", path),
            Some(record as usize),
            selection,
            data,
        )
    }

    /// Writes a selection of a dataset. If there is none, it is created, with the groups above it.
    ///
    /// In a dataset that exists, elements that nobody selects keep their value, which at first is
    /// the fill value. Where members overlap, the highest wins.
    ///
    /// # Errors
    ///
    /// If the dataset is new and the selections do not hold each of its elements exactly once:
    /// [`define`](Self::define) it first. If it exists with another type or shape, or is compressed
    /// or in another byte order.
    pub fn write_all<T: Element>(
        &mut self,
        path: &str,
        selection: &Selection,
        data: &[T],
    ) -> Result<()> {
        self.write("write_all", path, Place::Whole, selection, data)
    }

    /// Like [`write_all`](Self::write_all), to one index along the dataset's first dimension.
    ///
    /// A dataset that this creates, or that was defined with [`records`](Definition::records),
    /// grows as needed. Records that are skipped have the fill value.
    pub fn write_record_all<T: Element>(
        &mut self,
        path: &str,
        record: u64,
        selection: &Selection,
        data: &[T],
    ) -> Result<()> {
        self.write("write_record_all", path, Place::Record(record as usize), selection, data)
    }

    fn write<T: Element>(
        &mut self,
        call: &'static str,
        path: &str,
        place: Place,
        selection: &Selection,
        data: &[T],
    ) -> Result<()> {
        self.session.write(
            Request::new(call, path),
            "",
            place,
            (selection, data),
            |root, survey| {
                if let Some(dataset) = variable::find(root, path)? {
                    return Ok(dataset);
                }
                let advice = "it was not defined with a fill value";
                survey.coverage.clone().map_err(|error| error.at(advice))?;
                let (growth, records) = match place {
                    Place::Whole => (Growth::Whole, 1),
                    Place::Record(record) | Place::Step(record) => {
                        (Growth::Records, record.saturating_add(1))
                    }
                };
                byte_count(&[&[records], &survey.array.shape[..]].concat(), size_of::<T>())?;
                Variable::new(T::SHAPE, &survey.array.shape, growth).create(root, path)
            },
        )
    }

    /// Begins to define a dataset of this shape, for named axes, a fill value or partial writes.
    pub fn define<T: Element>(
        &mut self,
        path: &str,
        shape: impl AsRef<[usize]>,
    ) -> Definition<'_, T> {
        Definition::new(&mut self.session, path, shape.as_ref())
    }

    /// Creates a group and those above it, unless they exist.
    pub fn create_group(&mut self, path: &str) -> Result<()> {
        self.session.change(Request::new("create_group", path), "", |store| {
            store.change(|root| path::create_groups(root, &path::names(path)).map(drop))
        })
    }

    /// All groups and datasets, ordered by their paths.
    ///
    /// A group that has several links is listed under each, and its contents under one. Links that
    /// lead nowhere are left out, and so are NetCDF's dimensions without coordinates.
    pub fn list(&mut self) -> Result<Vec<Entry>> {
        Ok(self.ask("list", "/", "", catalog::list)?.into_iter().map(Entry).collect())
    }

    /// The shape of a dataset, slowest dimension first.
    pub fn shape(&mut self, path: &str) -> Result<Vec<usize>> {
        self.ask("shape", path, "", |root| variable::full_shape(&variable::get(root, path)?))
    }

    /// The values of an attribute, converted as in [`read_all`](Self::read_all). A scalar gives one.
    pub fn attribute<T: Element>(&mut self, path: &str, name: &str) -> Result<Vec<T>> {
        let arguments = format!("{name:?} as {}, {:x}", T::SHAPE, T::SHAPE.fingerprint);
        let image = |root: &Object| path::get(root, path)?.image(name, T::SHAPE);
        from_image(&self.ask("attribute", path, &arguments, image)?)
    }

    /// The text of an attribute.
    ///
    /// # Errors
    ///
    /// If it holds numbers, several texts, or bytes that are not UTF-8.
    pub fn attribute_text(&mut self, path: &str, name: &str) -> Result<String> {
        self.ask("attribute_text", path, &format!("{name:?}"), |root| {
            let texts = path::get(root, path)?.texts(name)?;
            require!(
                texts.len() <= 1,
                WrongShape,
                "attribute {name:?} holds {} texts",
                texts.len()
            );
            Ok(texts.concat())
        })
    }

    /// The texts of an attribute that may hold several.
    pub fn attribute_texts(&mut self, path: &str, name: &str) -> Result<Vec<String>> {
        let texts = |root: &Object| path::get(root, path)?.texts(name);
        self.ask("attribute_texts", path, &format!("{name:?}"), texts)
    }

    /// Adds or replaces an attribute of a group or a dataset. A single value is stored as a scalar.
    pub fn set_attribute<T: Element>(
        &mut self,
        path: &str,
        name: &str,
        values: &[T],
    ) -> Result<()> {
        let (image, len) = (to_image(values)?, [values.len()]);
        let shape = if len == [1] { &[][..] } else { &len };
        let value = format!("{} of {} with the hash {:x}", len[0], T::SHAPE, hash(&image));
        self.put_attribute(path, name, &value, |object| {
            object.put_image(name, T::SHAPE, shape, &image)
        })
    }

    /// Like [`set_attribute`](Self::set_attribute), with any text that has no NUL character.
    pub fn set_attribute_text(&mut self, path: &str, name: &str, text: &str) -> Result<()> {
        let value = format!("{text:.60?} with the hash {:x}", hash(text.as_bytes()));
        self.put_attribute(path, name, &value, |object| object.put_text(name, text))
    }

    fn put_attribute(
        &mut self,
        path: &str,
        name: &str,
        value: &str,
        put: impl FnOnce(&Object) -> Result<()>,
    ) -> Result<()> {
        let request = Request::new("set_attribute", path);
        self.session.change(request, &format!("{name:?}: {value}"), |store| {
            path::check_name(name)?;
            if !store.change(|root| path::get(root, path)?.has_attribute(name))? {
                return store.change(|root| put(&path::get(root, path)?));
            }
            // The first commit keeps the old value if the new one is refused. The second keeps
            // ranks from writing to its space while the committed file still needs that.
            store.commit(false)?;
            let replaced = store.change(|root| {
                let object = path::get(root, path)?;
                object.remove_attribute(name).and_then(|()| put(&object))
            });
            if replaced.is_ok() { store.commit(false) } else { store.roll_back().and(replaced) }
        })
    }

    fn ask<T: Encode + Decode>(
        &mut self,
        call: &'static str,
        path: &str,
        arguments: &str,
        question: impl FnOnce(&Object) -> Result<T>,
    ) -> Result<T> {
        let request = Request::new(call, path);
        self.session.agree(request, arguments, Ok(()))?;
        self.session.on_root(request, |store| store.read(question))
    }

    /// Commits, and waits until the file is durable.
    pub fn sync(&mut self) -> Result<()> {
        self.session.commit("sync", true, |_| Ok(()))
    }

    /// Commits and closes the file, and returns when all members have.
    pub fn close(self) -> Result<()> {
        self.session.close("close")
    }
}

fn hash(bytes: &[u8]) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(bytes)
}

/// Takes back the commit that a kill has interrupted, so that other programs can open the file.
/// Returns whether there was such a commit. Not collective, and MPI need not be running.
///
/// # Errors
///
/// If the file is missing or cannot be written, its writer is still running, or its journal is of
/// another file or a later release.
pub fn repair(path: impl AsRef<Path>) -> Result<bool> {
    Ok(rankwire_journal::repair(path)?)
}
