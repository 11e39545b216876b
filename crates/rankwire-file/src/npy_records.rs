//! Filling a `.npy` array one record after another.

use rankwire_layout::{Element, Order, Selection};
use rankwire_sieve::Stats;
use rankwire_sieve::hooks::{Data, Direction, Request, record_start};

use crate::agreement::agree_on;
use crate::compare::Compared;
use crate::error::Error;
use crate::file::SharedFile;
use crate::npy::NpyHeader;

impl SharedFile {
    /// Writes a selection of one record of the file's `.npy` array. Collective. Members may write
    /// different records.
    ///
    /// Records lie along the slowest dimension: the first in C order, and the last in Fortran order.
    /// The header comes first, from [`write_npy_header_all`](Self::write_npy_header_all) or from an
    /// earlier job. An index list selects from the flattened record.
    ///
    /// ```no_run
    /// # use rankwire_file::{NpyHeader, SharedFile, group::Group, layout::{Order, Selection}};
    /// # fn series(world: &Group, part: &Selection, grid: &[f64]) -> anyhow::Result<()> {
    /// let mut file = SharedFile::create(world, "rho.npy")?;
    /// file.write_npy_header_all(&NpyHeader::new::<f64>([10, 64, 48], Order::C)?)?;
    /// for step in 0..10 {
    ///     file.write_npy_record_all(step, part, grid)?;   // a part of [64, 48]
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`write_all`](Self::write_all) and [`read_npy_header_all`](Self::read_npy_header_all),
    /// if the array has no such record, and if its records differ from the selection's array in
    /// element type, shape or order.
    pub fn write_npy_record_all<T: Element>(
        &mut self,
        record: u64,
        selection: &Selection,
        data: &[T],
    ) -> Result<Stats, Error> {
        const NAME: &str = "write_npy_record_all";
        let compared = Compared::same_array(selection);
        agree_on(&self.group, NAME, compared.call, Ok(()))?;
        let header = self.read_npy_header_all()?;
        let request = check_record::<T>(&header, record, selection)
            .map_err(|problem| Error::Npy { path: self.path().into(), problem })
            .and_then(|()| {
                let start = header.data_start() + record_start(record, selection)?;
                Ok(Request::selected(start, selection, data, Direction::Write)?)
            });
        self.transfer_all(NAME, compared, request, Data::Write(data))
    }
}

fn check_record<T: Element>(
    header: &NpyHeader,
    record: u64,
    selection: &Selection,
) -> Result<(), String> {
    let wanted = NpyHeader::of(selection).map_err(|error| error.to_string())?;
    // An element such as `[f64; 3]` has dimensions of its own, which are the fastest.
    let inner = wanted.shape().len() - selection.shape().len();
    let fastest = |shape: &[usize]| -> Vec<usize> {
        match wanted.order() {
            Order::C => shape.iter().rev().take(inner).copied().collect(),
            Order::Fortran => shape.iter().take(inner).copied().collect(),
        }
    };
    let is_record = |shape: &[usize]| {
        let is_line = shape.iter().filter(|&&len| len > 1).count() <= 1;
        let is_alike = match selection.block() {
            Some(_) => shape == wanted.shape(),
            None => {
                shape.iter().product::<usize>() == wanted.shape().iter().product()
                    && fastest(shape) == fastest(wanted.shape())
            }
        };
        is_alike && (is_line || header.order() == wanted.order())
    };
    match header.records().filter(|(_, shape)| header.holds::<T>() && is_record(shape)) {
        Some((&records, _)) if record < records as u64 => Ok(()),
        Some((records, _)) => Err(format!("it has {records} records, and none of number {record}")),
        None => Err(format!("it holds {header}, whose records are not {wanted}")),
    }
}
