//! Distributed arrays, as `.npy` files.

use rankwire_file::layout::{Element, Selection};
use rankwire_file::{self as file, NpyHeader, SharedFile};
use rankwire_store::manifest::Entry;
use rankwire_store::source::Source;
use rankwire_store::{Error, ErrorKind};

use crate::collective::{Collective, ROOT};
use crate::entry::EntryWriter;
use crate::error::of_file;
use crate::staged::Collector;

pub(crate) fn write<T: Element>(
    entry: &EntryWriter<'_>,
    selection: &Selection,
    data: &[T],
) -> Result<Entry, Error> {
    let EntryWriter { call, name, .. } = entry;
    let header = check_fit(name, selection, data).and_then(|()| {
        NpyHeader::of(selection).map_err(|cause| Error::invalid(format_args!("{name:?}: {cause}")))
    });
    let header = call.agree(header)?;
    // Two builds can lay out a struct differently.
    call.compare(&header.to_string())?;
    file::check_coverage(call.group, selection).map_err(|error| match error {
        file::Error::Coverage { .. } => Error::invalid(format_args!("{name:?}: {error}")),
        error => of_file(error),
    })?;

    let mut sink = entry.create("npy", header.file_size())?;
    if entry.staged.is_some() {
        let (collector, parts) = Collector::new(size_of::<T>());
        let mut file = SharedFile::from_storage(call.group, name, collector).map_err(of_file)?;
        // With fewer aggregators, as may suit the disks, those few would hold the whole array.
        let options = file.options().with_aggregators(call.group.size());
        file.set_options(options.with_always_exchange(true)).map_err(of_file)?;
        file.write_at_all(header.data_start(), selection, data).map_err(of_file)?;
        drop(file);
        sink.parts.extend((call.rank == ROOT).then(|| (0, header.as_bytes().to_vec())));
        sink.parts.extend(parts.try_iter());
    } else {
        let mut file = SharedFile::create(call.group, sink.path()).map_err(of_file)?;
        // The commit syncs the folder once for all files.
        file.skip_name_sync();
        file.expect_sync();
        let written = file.write_npy_all(selection, data);
        // Also after a failure, or one that the server reports late would end the job at the drop.
        written.and(file.sync()).map_err(of_file)?;
    }
    if call.rank == ROOT {
        sink.terms.add(0, header.as_bytes());
    }
    let summed = sink.terms.add_selection(header.data_start(), selection, data);
    call.agree(summed.map_err(Error::invalid))?;
    Ok(Entry::Array {
        element: T::SHAPE.to_string(),
        element_size: size_of::<T>() as u64,
        shape: selection.shape().into(),
        data: sink.seal(call)?,
    })
}

pub(crate) fn read<T: Element>(
    call: &Collective<'_>,
    name: &str,
    source: Source,
    selection: &Selection,
    data: &mut [T],
) -> Result<(), Error> {
    call.agree(check_fit(name, selection, data))?;
    // Ranks can reach the folder by different paths, and the shared file needs one name.
    let label = call.broadcast(Some(source.path().to_string_lossy().into_owned().into()))?;
    let (label, fault) = (String::from_utf8_lossy(&label).into_owned(), source.fault.clone());
    let mut file = SharedFile::from_storage(call.group, label, source).map_err(of_file)?;
    let outcome = file.read_npy_all(selection, data);
    call.agree(fault.get().cloned().map_or(Ok(()), Err))?;
    outcome.map(drop).map_err(|error| match error {
        // With the file whole and the data fitting, only the header can be in the way.
        file::Error::Failed { .. } => Error::new(ErrorKind::WrongType, error),
        error => of_file(error),
    })
}

fn check_fit<T: Element>(name: &str, selection: &Selection, data: &[T]) -> Result<(), Error> {
    let (element, len) = (selection.element(), selection.memory_len());
    if (element.fingerprint, len) == (T::SHAPE.fingerprint, data.len()) {
        return Ok(());
    }
    Err(Error::invalid(format_args!(
        "the selection of {name:?} needs {len} x {element} in memory, but the data is {} x {}",
        data.len(),
        T::SHAPE
    )))
}
