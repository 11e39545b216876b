//! Reads and writes of one rank alone, which the sieve does.

use rankwire_layout::{Element, Layout, Selection};
use rankwire_sieve::{Stats, View};

use crate::error::Error;
use crate::file::SharedFile;

/// Independent reads and writes, as those of a [`SievedFile`](rankwire_sieve::SievedFile). They
/// send no messages, and their errors are this rank's own.
impl SharedFile {
    /// Reads a selection of array number `record`, in a file that repeats the array from byte 0.
    pub fn read_record<T: Element>(
        &mut self,
        record: u64,
        selection: &Selection,
        data: &mut [T],
    ) -> Result<Stats, Error> {
        Ok(self.file.read_record(record, selection, data)?)
    }

    /// Writes a selection of array number `record`, in a file that repeats the array from byte 0.
    pub fn write_record<T: Element>(
        &mut self,
        record: u64,
        selection: &Selection,
        data: &[T],
    ) -> Result<Stats, Error> {
        Ok(self.file.write_record(record, selection, data)?)
    }

    /// Reads a selection of the array that starts at byte `start` of the file.
    pub fn read_selection<T: Element>(
        &mut self,
        start: u64,
        selection: &Selection,
        data: &mut [T],
    ) -> Result<Stats, Error> {
        Ok(self.file.read_selection(start, selection, data)?)
    }

    /// Writes a selection of the array that starts at byte `start` of the file.
    pub fn write_selection<T: Element>(
        &mut self,
        start: u64,
        selection: &Selection,
        data: &[T],
    ) -> Result<Stats, Error> {
        Ok(self.file.write_selection(start, selection, data)?)
    }

    /// Fills `data` from a view. `offset` counts the bytes that the view shows.
    pub fn read<T: Element>(
        &mut self,
        view: &View,
        offset: u64,
        data: &mut [T],
    ) -> Result<Stats, Error> {
        Ok(self.file.read(view, offset, data)?)
    }

    /// Writes `data` through a view. `offset` counts the bytes that the view shows.
    pub fn write<T: Element>(
        &mut self,
        view: &View,
        offset: u64,
        data: &[T],
    ) -> Result<Stats, Error> {
        Ok(self.file.write(view, offset, data)?)
    }

    /// Like [`read`](Self::read), into the bytes of `data` that `memory` describes.
    pub fn read_scattered<T: Element>(
        &mut self,
        view: &View,
        offset: u64,
        memory: &Layout,
        data: &mut [T],
    ) -> Result<Stats, Error> {
        Ok(self.file.read_scattered(view, offset, memory, data)?)
    }

    /// Like [`write`](Self::write), from the bytes of `data` that `memory` describes.
    pub fn write_scattered<T: Element>(
        &mut self,
        view: &View,
        offset: u64,
        memory: &Layout,
        data: &[T],
    ) -> Result<Stats, Error> {
        Ok(self.file.write_scattered(view, offset, memory, data)?)
    }
}
