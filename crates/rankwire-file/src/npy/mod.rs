//! Arrays in NumPy's `.npy` format: a header, and then the elements as a raw file has them.

mod descr;
mod dtype;
mod frame;
mod header;
mod limits;
mod literal;
mod matching;
mod placement;
mod simple;
mod swap;
mod text;

use rankwire_engine::Call;
use rankwire_layout::{Element, Selection};
use rankwire_sieve::hooks::{Data, Direction, Request};
use rankwire_sieve::{self as sieve, SievedFile, Stats, View};

use self::frame::{PREAMBLE, Preamble};
pub use self::header::NpyHeader;
use self::matching::Pairing;
use self::swap::Swaps;
use self::text::brief;
use crate::agreement::{ROOT, agree, agree_on};
use crate::error::Error;
use crate::file::SharedFile;
use crate::header_guard::HeaderGuard;

/// NumPy arrays. [`NpyHeader`] says what each kind of element becomes.
impl SharedFile {
    /// Makes the file the `.npy` array from which the members select. Collective.
    ///
    /// Elements that nobody selects keep what the file held, which in a new file is zero. Where
    /// members overlap, the highest wins. The header comes last, so NumPy refuses a new file whose
    /// writing has failed.
    ///
    /// # Errors
    ///
    /// As for [`write_all`](Self::write_all), and as for [`NpyHeader::new`] if NumPy could not
    /// load the array.
    pub fn write_npy_all<T: Element>(
        &mut self,
        selection: &Selection,
        data: &[T],
    ) -> Result<Stats, Error> {
        let header = NpyHeader::of(selection).map_err(|cause| self.npy_error(cause.to_string()));
        let header = agree(&self.group, "write_npy_all", header)?;
        let request = Request::selected(header.data_start(), selection, data, Direction::Write);
        let stats = self.transfer_all(
            "write_npy_all",
            Call::detailed(&header.to_string()),
            request.map_err(Error::from),
            Data::Write(data),
        )?;
        self.put_header("write_npy_all", &header)?;
        Ok(stats)
    }

    /// Reads a selection of a `.npy` array. Collective.
    ///
    /// A block may be in either order, whatever the file's is. An index list selects from the
    /// flattened array, of any shape.
    ///
    /// Numbers may be in either byte order, `bool` is read as `u8`, and the fields of a struct are
    /// matched by name. No number is converted to another type, and no field is left out.
    ///
    /// # Errors
    ///
    /// As for [`read_npy_header_all`](Self::read_npy_header_all), and if the array differs from a member's
    /// selection in element type or shape. The error names both sides.
    pub fn read_npy_all<T: Element>(
        &mut self,
        selection: &Selection,
        data: &mut [T],
    ) -> Result<Stats, Error> {
        let found = self.header("read_npy_all")?;
        let planned = self.plan_read(&found, selection, data);
        let (request, swaps) = agree(&self.group, "read_npy_all", planned)?;
        let stats =
            self.transfer_all("read_npy_all", Call::default(), Ok(request), Data::Read(data))?;
        let whole = match stats.missing_bytes() {
            0 => swaps.apply(selection.memory(), data).map(|()| stats).map_err(Error::from),
            _ => Err(self.npy_error("it was cut short while it was being read".into())),
        };
        agree(&self.group, "read_npy_all", whole)
    }

    /// Reads the header of a `.npy` file, of version 1, 2 or 3. Collective.
    ///
    /// # Errors
    ///
    /// If the file is no `.npy` array, holds Python objects, has a header of over 1 MiB, or is
    /// shorter than its array.
    pub fn read_npy_header_all(&mut self) -> Result<NpyHeader, Error> {
        self.header("read_npy_header_all")
    }

    /// Writes a header, and cuts or extends the file to the end of its array. Collective, with the
    /// same header on all members.
    ///
    /// This is for an array that is written in several calls, or whose shape a selection does not
    /// know. Its elements go from [`NpyHeader::data_start`] on, before or after this call.
    ///
    /// # Errors
    ///
    /// If the header would go over a raw array that this handle has written, or has another length than
    /// one for the same records that this handle has read or written.
    pub fn write_npy_header_all(&mut self, header: &NpyHeader) -> Result<(), Error> {
        let room =
            self.header_guard.check_room(self.path(), header.data_start(), &header.record_type());
        agree_on(&self.group, "write_npy_header_all", Call::detailed(&header.to_string()), room)?;
        self.put_header("write_npy_header_all", header)
    }

    fn put_header(&mut self, name: &'static str, header: &NpyHeader) -> Result<(), Error> {
        self.on_root(name, |file| write_header(file, header))?;
        self.header_guard = HeaderGuard::with_header(header.data_start(), header.record_type());
        Ok(())
    }

    /// The root reads and broadcasts the header, and every member parses it, so all fail alike.
    fn header(&mut self, name: &'static str) -> Result<NpyHeader, Error> {
        agree_on(&self.group, name, Call::default(), Ok(()))?;
        let (size, mut start) = self.on_root(name, |file| Ok((file.size()?, read_start(file)?)))?;
        let mut size = [size];
        self.group.broadcast(ROOT, &mut size)?;
        self.group.broadcast_vec(ROOT, &mut start)?;
        let header = NpyHeader::parse(&start).map_err(|problem| self.npy_error(problem))?;
        let ([size], needed) = (size, header.file_size());
        if size < needed {
            let header = brief(header);
            let problem =
                format!("it is cut short: {header} needs {needed} bytes, but it has {size}");
            return Err(self.npy_error(problem));
        }
        self.header_guard = HeaderGuard::with_header(header.data_start(), header.record_type());
        Ok(header)
    }

    /// The request that puts each number in its place in `data`, and those to reverse there.
    fn plan_read<T: Element>(
        &self,
        found: &NpyHeader,
        selection: &Selection,
        data: &[T],
    ) -> Result<(Request, Swaps), Error> {
        let refuse = |problem| self.npy_error(problem);
        let pairing = Pairing::new(&found.dtype, selection.element()).map_err(refuse)?;
        let same_order = placement::has_same_order(found, selection).map_err(refuse)?;
        let start = found.data_start();
        // This also checks that `data` fits the selection.
        let direct = Request::selected(start, selection, data, Direction::Read)?;
        let swaps = if pairing.has_swapped() { pairing.swaps() } else { Swaps::default() };
        let (file, memory) = match selection.block() {
            Some(block) if !same_order => {
                placement::transposed(selection, block, found.order(), pairing.layouts()?)?
            }
            _ if pairing.has_same_offsets() => return Ok((direct, swaps)),
            _ => placement::rebuilt(selection, &pairing.layouts()?)?,
        };
        Ok((Request::new(&View::new(start, &file)?, 0, &memory, Direction::Read)?, swaps))
    }

    fn npy_error(&self, problem: String) -> Error {
        Error::Npy { path: self.path().into(), problem }
    }
}

fn write_header(file: &mut SievedFile, header: &NpyHeader) -> Result<(), sieve::Error> {
    file.resize(header.file_size())?;
    file.write_view(&View::contiguous(0), 0, &header.bytes).map(drop)
}

/// Reads the header's bytes, or only the preamble if that is invalid.
fn read_start(file: &mut SievedFile) -> Result<Vec<u8>, sieve::Error> {
    let mut read = |len: usize| {
        let mut bytes = vec![0_u8; len];
        let stats = file.read_view(&View::contiguous(0), 0, &mut bytes)?;
        bytes.truncate(stats.useful_bytes() as usize);
        Ok(bytes)
    };
    let preamble = read(PREAMBLE)?;
    Preamble::parse(&preamble).map_or(Ok(preamble), |found| read(found.text.end.max(PREAMBLE)))
}
