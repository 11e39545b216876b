//! Reads and writes of one rank alone, which the sieve does.

use rankwire_engine::note_activity;
use rankwire_layout::{Element, Layout, Selection};
use rankwire_sieve::hooks::{Data, Direction};
use rankwire_sieve::{SievedFile, Stats, View};

use crate::error::Error;
use crate::file::SharedFile;
use crate::header_guard::ArrayAt;

/// Independent reads and writes, as those of a [`SievedFile`](rankwire_sieve::SievedFile). They
/// send no messages, and their errors are this rank's own.
impl SharedFile {
    /// Reads a selection of the array at the start of the file.
    pub fn read<T: Element>(
        &mut self,
        selection: &Selection,
        data: &mut [T],
    ) -> Result<Stats, Error> {
        self.transfer_array(ArrayAt::Record(0), selection, Data::Read(data))
    }

    /// Writes a selection of the array at the start of the file.
    pub fn write<T: Element>(&mut self, selection: &Selection, data: &[T]) -> Result<Stats, Error> {
        self.transfer_array(ArrayAt::Record(0), selection, Data::Write(data))
    }

    /// Reads a selection of array number `record`, in a file that repeats the array from byte 0.
    pub fn read_record<T: Element>(
        &mut self,
        record: u64,
        selection: &Selection,
        data: &mut [T],
    ) -> Result<Stats, Error> {
        self.transfer_array(ArrayAt::Record(record), selection, Data::Read(data))
    }

    /// Writes a selection of array number `record`, in a file that repeats the array from byte 0.
    pub fn write_record<T: Element>(
        &mut self,
        record: u64,
        selection: &Selection,
        data: &[T],
    ) -> Result<Stats, Error> {
        self.transfer_array(ArrayAt::Record(record), selection, Data::Write(data))
    }

    /// Reads a selection of the array that starts at byte `start` of the file.
    pub fn read_at<T: Element>(
        &mut self,
        start: u64,
        selection: &Selection,
        data: &mut [T],
    ) -> Result<Stats, Error> {
        self.transfer_array(ArrayAt::Byte(start), selection, Data::Read(data))
    }

    /// Writes a selection of the array that starts at byte `start` of the file.
    pub fn write_at<T: Element>(
        &mut self,
        start: u64,
        selection: &Selection,
        data: &[T],
    ) -> Result<Stats, Error> {
        self.transfer_array(ArrayAt::Byte(start), selection, Data::Write(data))
    }

    /// Fills `data` from a view. `offset` counts the bytes that the view shows.
    pub fn read_view<T: Element>(
        &mut self,
        view: &View,
        offset: u64,
        data: &mut [T],
    ) -> Result<Stats, Error> {
        Ok(self.sieve().read_view(view, offset, data)?)
    }

    /// Writes `data` through a view. `offset` counts the bytes that the view shows.
    pub fn write_view<T: Element>(
        &mut self,
        view: &View,
        offset: u64,
        data: &[T],
    ) -> Result<Stats, Error> {
        Ok(self.sieve().write_view(view, offset, data)?)
    }

    /// Like [`read_view`](Self::read_view), into the bytes of `data` that `memory` describes.
    pub fn read_layout<T: Element>(
        &mut self,
        view: &View,
        offset: u64,
        memory: &Layout,
        data: &mut [T],
    ) -> Result<Stats, Error> {
        Ok(self.sieve().read_layout(view, offset, memory, data)?)
    }

    /// Like [`write_view`](Self::write_view), from the bytes of `data` that `memory` describes.
    pub fn write_layout<T: Element>(
        &mut self,
        view: &View,
        offset: u64,
        memory: &Layout,
        data: &[T],
    ) -> Result<Stats, Error> {
        Ok(self.sieve().write_layout(view, offset, memory, data)?)
    }

    fn transfer_array<T: Element>(
        &mut self,
        at: ArrayAt,
        selection: &Selection,
        data: Data<'_, T>,
    ) -> Result<Stats, Error> {
        let direction = data.direction();
        let start = self.header_guard.start_of(self.path(), at, selection, direction)?;
        let stats = self.sieve().transfer_at(start, selection, data)?;
        if direction == Direction::Write {
            self.header_guard.written(self.file.path(), start, selection);
        }
        Ok(stats)
    }

    /// A rank that reads or writes between its polls is not stalled.
    fn sieve(&mut self) -> &mut SievedFile {
        note_activity();
        &mut self.file
    }
}
