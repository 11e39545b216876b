//! One entry of a save while the members write it.

use std::cell::RefCell;
use std::path::Path;

use rankwire_store::Error;
use rankwire_store::names::checksums_of;

use crate::collective::Collective;
use crate::draft::Draft;
use crate::sink::Sink;
use crate::staged::StagedFile;

/// Creates the files of the entry that is being written.
pub(crate) struct EntryWriter<'a> {
    pub(crate) call: Collective<'a>,
    pub(crate) name: &'a str,
    /// The folder of the generation.
    pub(crate) home: &'a Path,
    /// Only the root has one.
    pub(crate) draft: Option<&'a Draft>,
    /// The name of the entry's files, without their extensions.
    pub(crate) stem: String,
    /// Where a background save keeps its files.
    pub(crate) staged: Option<&'a RefCell<Vec<StagedFile>>>,
}

impl EntryWriter<'_> {
    /// Begins one of the entry's files, which will have `size` bytes. Collective.
    pub(crate) fn create(&self, extension: &str, size: u64) -> Result<Sink<'_>, Error> {
        let file = format!("{}.{extension}", self.stem);
        // A background save creates all its files at once.
        if self.staged.is_none() {
            let names = [file.clone(), checksums_of(&file)];
            self.call.agree(self.draft.map_or(Ok(()), |draft| draft.add(&names)))?;
        }
        Ok(Sink::new(self.home, file, size, self.staged))
    }
}
