//! Reading a selection of a dataset.

use rankwire_layout::{Element, Selection, Shape};

use super::convert;
use super::placement::{Placement, check_data};
use crate::error::{Result, require};
use crate::ffi::Object;
use crate::metadata::addresses::{Part, Segment};
use crate::metadata::variable;
use crate::session::{Request, Session};
use crate::store::{Mode, Store};
use crate::survey::Array;

impl Session {
    /// Reads a selection of a dataset or of its `record`. Collective.
    pub(crate) fn read<T: Element>(
        &mut self,
        request: Request<'_>,
        record: Option<usize>,
        selection: &Selection,
        data: &mut [T],
    ) -> Result<()> {
        let arguments = format!("record {record:?}, as {} of {} bytes", T::SHAPE, size_of::<T>());
        self.agree(
            request,
            &format!("{arguments}, {:x}", T::SHAPE.fingerprint),
            check_data(selection, data),
        )?;
        let (shape, segments) = self.on_root(request, |store| {
            store.publish()?;
            store.read(|root| locate(root, request.object, record, T::SHAPE))
        })?;
        let placement = Array::of(selection)
            .check(&shape)
            .and_then(|()| Placement::new::<T>(selection, &shape));

        let outcome = if let Some(segments) = segments {
            let (view, memory) =
                self.agree(request, "", placement.and_then(|it| it.in_file(segments)))?;
            check_whole(self.data.read_layout_all(&view, 0, &memory, data)?.missing_bytes())
        } else {
            let placement = self.agree(request, "", placement)?;
            self.own_reader().and_then(|reader| {
                reader.read(|root| {
                    convert::read(root, request.object, record, selection, &placement, data)
                })
            })
        };
        self.agree(request, "", outcome)
    }

    fn own_reader(&mut self) -> Result<&mut Store> {
        let reader =
            self.reader.take().map_or_else(|| Store::open(self.data.path(), Mode::Read), Ok)?;
        Ok(self.reader.insert(reader))
    }
}

/// The shape of a dataset or its `record` in elements, and its segments if the engine can read them.
fn locate(
    root: &Object,
    path: &str,
    record: Option<usize>,
    element: &Shape,
) -> Result<(Vec<usize>, Option<Vec<Segment>>)> {
    let (dataset, item) = (variable::get(root, path)?, element.innermost());
    dataset.values()?.split().1.check_fits(item)?;
    let shape = variable::shape_in(&dataset, element, record.is_some())?;
    if let Some(record) = record {
        let count = dataset.extent.shape[0];
        require!(record < count, NotFound, "it has {count} records, and so no number {record}");
    }
    let is_native = dataset.is_native(item)?;
    Ok((shape, Part::locate(dataset, record)?.filter(|_| is_native)))
}

fn check_whole(missing: u64) -> Result<()> {
    require!(
        missing == 0,
        Format,
        "the file was cut short: {missing} bytes of the selection are missing"
    );
    Ok(())
}
