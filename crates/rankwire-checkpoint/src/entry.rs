//! One entry of a save while the members write it.

use std::path::Path;

use crate::collective::Collective;
use crate::draft::Draft;
use crate::error::Error;
use crate::sink::Sink;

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
}

impl EntryWriter<'_> {
    /// Creates one of the entry's files, which will have `size` bytes. Collective.
    pub(crate) fn create(&self, extension: &str, size: u64) -> Result<Sink<'_>, Error> {
        let file = format!("{}.{extension}", self.stem);
        self.call.agree(self.draft.map_or(Ok(()), |draft| draft.add(&file)))?;
        Ok(Sink::new(self.home, file, size))
    }
}
