//! A save, from its start to its commit.

use std::cell::RefCell;
use std::ops::{Deref, DerefMut};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use rankwire_codec::Encode;
use rankwire_engine::{Operation, warn};
use rankwire_file::group::Group;
use rankwire_file::layout::{Element, Selection};
use rankwire_file::sieve::hooks::refresh_names;
use rankwire_store::Error;
use rankwire_store::folder::Folder;
use rankwire_store::manifest::{Entry, Manifest};
use rankwire_store::names::{Generation, Stems};

use crate::background::BackgroundSave;
use crate::collective::{Collective, checked};
use crate::draft::Draft;
use crate::entry::EntryWriter;
use crate::error::of_group;
use crate::pending::{Outcome, PendingSave};
use crate::staged::StagedFile;
use crate::{array, records, value};

/// A checkpoint that a group is saving. It replaces the folder's last one when it is
/// [committed](Self::commit), and not before.
///
/// All members make the same calls in the same order. An entry's name is any text, and is used once.
///
/// A write that fails, for whatever cause, fails all later calls too, so that a checkpoint with a
/// part missing never replaces a whole one. Dropping the writer deletes what it has written, with
/// a warning unless a write has failed, and waits for no other rank.
///
/// It stays on the thread that started MPI, [as a group does](Group#threads).
#[derive(Debug)]
#[must_use = "nothing is saved without `commit`"]
pub struct CheckpointWriter {
    group: Group,
    folder: Folder,
    home: PathBuf,
    /// Only the root has one.
    draft: Option<Draft>,
    manifest: Manifest,
    stems: Stems,
    /// The entry whose write has not succeeded.
    unfinished: Option<String>,
    /// In a background save, the files that are not on the disk yet.
    staged: Option<RefCell<Vec<StagedFile>>>,
}

impl CheckpointWriter {
    /// Begins a save into the folder at `path`, which is created if it is missing. Collective.
    ///
    /// What killed saves have left there is deleted. Files that rankwire has not made never are.
    /// If this process has a background save into the folder under way, this waits for it.
    ///
    /// # Errors
    ///
    /// If the folder cannot be written, or another writer has it. Also if its manifest is lost,
    /// damaged or of a later version, since a save would then replace data that nobody has read.
    pub fn create(group: &Group, path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let group = &checked(group);
        let call = Collective::begin(group, "create checkpoint", &format!("{path:?}"))?;
        let folder = call.folder(path)?;
        let draft = call.on_root(|| Draft::begin(&folder))?;
        Self::of_draft(&call, folder, draft)
    }

    /// The writer of the `draft` that the root has begun in `folder`.
    pub(crate) fn of_draft(
        call: &Collective<'_>,
        folder: Folder,
        draft: Option<Draft>,
    ) -> Result<Self, Error> {
        let name =
            call.broadcast(draft.as_ref().map(|draft| draft.generation.to_string().into()))?;
        let generation = Generation::parse(&String::from_utf8_lossy(&name));
        let home = folder.of(generation.expect("the root has sent the name of one"));
        refresh_names(&home);
        call.agree(home.metadata().map(drop).map_err(|cause| {
            Error::invalid(format_args!(
                "cannot find {}, which rank 0 has made ({cause}): all ranks need the same working \
                 directory or an absolute path, on a file system that their hosts share",
                home.display()
            ))
        }))?;
        let (manifest, stems) = (Manifest::new(generation), Stems::default());
        let group = call.group.clone();
        Ok(Self { group, folder, home, draft, manifest, stems, unfinished: None, staged: None })
    }

    /// Has later writes copy their data into memory, from where the
    /// [commit](BackgroundWriter::commit) sends it to the disk while the program goes on. All members
    /// must call this, or none.
    ///
    /// ```no_run
    /// # use rankwire_checkpoint::{CheckpointWriter, group::Group, layout::Selection};
    /// # fn advance(_: &mut [f64]) {}
    /// # fn run(world: &Group, part: &Selection, grid: &mut [f64]) -> anyhow::Result<()> {
    /// let mut save = CheckpointWriter::create(world, "restart")?.in_background();
    /// save.write_array("rho", part, grid)?;
    /// let saving = save.commit()?;
    /// advance(grid);   // the checkpoint holds the grid as it was
    /// saving.wait()?;
    /// # Ok(()) }
    /// ```
    pub fn in_background(mut self) -> BackgroundWriter {
        self.staged = Some(RefCell::default());
        BackgroundWriter(self)
    }

    /// Saves the array from which the members select, as a `.npy` file. Collective.
    ///
    /// # Errors
    ///
    /// Unless each element of the array is in exactly one member's selection; if `data` does not
    /// fit its selection; if NumPy has no type like `T`; or if the file system fails.
    pub fn write_array<T: Element>(
        &mut self,
        name: &str,
        selection: &Selection,
        data: &[T],
    ) -> Result<(), Error> {
        let (shape, order) = (selection.shape(), selection.order());
        let form = format!("{shape:?} x {} in {order:?} order", T::SHAPE);
        self.write("write_array", name, &form, |entry| array::write(entry, selection, data))
    }

    /// Saves the list of all members' `records`, in the order of their ranks. Collective.
    ///
    /// Unless the save is in the background, each record is encoded twice, first to measure it, so
    /// that no copy of the list is needed.
    ///
    /// # Errors
    ///
    /// If a record cannot be encoded, or the file system fails.
    pub fn write_records<T: Encode>(&mut self, name: &str, records: &[T]) -> Result<(), Error> {
        let form = T::describe().to_string();
        self.write("write_records", name, &form, |entry| records::write(entry, records))
    }

    /// Saves a value that all members have alike, such as a step number. Collective.
    ///
    /// To save one value for each rank, make them [records](Self::write_records).
    ///
    /// # Errors
    ///
    /// If the members' values differ in any bit, the value cannot be encoded, or the file system
    /// fails. The order within a map or set counts only if it is encoded through serde.
    pub fn write_value<T: Encode + ?Sized>(&mut self, name: &str, value: &T) -> Result<(), Error> {
        let form = T::describe().to_string();
        self.write("write_value", name, &form, |entry| value::write(entry, value))
    }

    /// Makes this save the folder's checkpoint, durably, and then deletes the last one. Collective.
    ///
    /// # Errors
    ///
    /// If a write has failed, or the file system fails now. The folder then holds the last
    /// checkpoint, or both if only the final sync has failed.
    pub fn commit(mut self) -> Result<(), Error> {
        // Only `mem::swap` gets such a writer out of its `BackgroundWriter`.
        if self.staged.is_some() {
            return BackgroundWriter(self).commit()?.wait();
        }
        let call = Collective::begin(&self.group, "commit", &self.label())?;
        call.agree(self.check_whole())?;
        call.agree(self.draft.take().map_or(Ok(()), |draft| draft.commit(&self.manifest)))
    }

    fn write(
        &mut self,
        operation: &'static str,
        name: &str,
        form: &str,
        fill: impl FnOnce(&EntryWriter<'_>) -> Result<Entry, Error>,
    ) -> Result<(), Error> {
        let whole = self.check_whole();
        self.unfinished.get_or_insert_with(|| name.into());
        let arguments = format!("{name:?}, {form}, into {}", self.label());
        let call = Collective::begin(&self.group, operation, &arguments)?;
        call.agree(whole)?;
        if self.manifest.entries.contains_key(name) {
            return Err(Error::invalid(format_args!("this save has an entry {name:?} already")));
        }
        let stem = self.stems.assign(name);
        let (draft, staged) = (self.draft.as_ref(), self.staged.as_ref());
        let entry = fill(&EntryWriter { call, name, home: &self.home, draft, stem, staged })?;
        self.manifest.entries.insert(name.into(), entry);
        self.unfinished = None;
        Ok(())
    }

    fn check_whole(&self) -> Result<(), Error> {
        let Some(name) = &self.unfinished else { return Ok(()) };
        Err(Error::invalid(format_args!("this save cannot go on, as writing {name:?} has failed")))
    }

    /// What tells this writer from any other, alike on all members.
    fn label(&self) -> String {
        let generation = self.manifest.generation.map(String::from).unwrap_or_default();
        generation + if self.staged.is_some() { " in the background" } else { "" }
    }
}

impl Drop for CheckpointWriter {
    fn drop(&mut self) {
        if self.draft.is_some() && self.unfinished.is_none() && !self.manifest.entries.is_empty() {
            let home = self.home.display();
            warn(&format_args!("{home} is deleted, as its writer is dropped without `commit`"));
        }
    }
}

/// A [`CheckpointWriter`], whose write methods it has, that saves
/// [in the background](CheckpointWriter::in_background).
///
/// A write returns once its data is copied. A rank holds an even share of each array, and its own
/// records with 8 bytes for each, and frees them as they are written.
#[derive(Debug)]
#[must_use = "nothing is saved without `commit`"]
pub struct BackgroundWriter(CheckpointWriter);

impl BackgroundWriter {
    /// Starts a thread that writes the data, after which the save becomes the folder's checkpoint as
    /// by [`CheckpointWriter::commit`]. Collective.
    ///
    /// # Errors
    ///
    /// If a write has failed, or the files cannot be created. Later errors come from
    /// [`PendingSave::wait`].
    pub fn commit(mut self) -> Result<PendingSave, Error> {
        let writer = &mut self.0;
        let call = Collective::begin(&writer.group, "commit", &writer.label())?;
        call.agree(writer.check_whole())?;
        let files = writer.staged.take().unwrap_or_default().into_inner();
        let names: Vec<String> = files.iter().map(|file| file.name.clone()).collect();
        let draft = writer.draft.take();
        call.agree(draft.as_ref().map_or(Ok(()), |draft| draft.add(&names)))?;

        let outcome = Outcome::register(writer.folder.path());
        let commit = draft.map(|draft| (draft, writer.manifest.clone()));
        let start =
            || BackgroundSave::start(writer.home.clone(), files, commit, Rc::clone(&outcome));
        let mut operation = Operation::begin(&writer.group, "background save").map_err(of_group)?;
        operation.detach(start).map_err(of_group)?;
        Ok(PendingSave::new(outcome, &operation))
    }
}

impl Deref for BackgroundWriter {
    type Target = CheckpointWriter;

    fn deref(&self) -> &CheckpointWriter {
        &self.0
    }
}

impl DerefMut for BackgroundWriter {
    fn deref_mut(&mut self) -> &mut CheckpointWriter {
        &mut self.0
    }
}
