//! Reading a selection of a dataset.

use rankwire_layout::{Element, Selection};

use super::convert;
use super::placement::{Placement, check_data};
use crate::error::{Result, require};
use crate::metadata::located::Located;
use crate::session::{Request, Session, inode};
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
        let known = self.reading.located.take();
        let located =
            match known.filter(|it| it.segments(request.object, record, T::SHAPE).is_some()) {
                Some(known) => known,
                None => self.on_root(request, |store| {
                    store.publish()?;
                    store.read(|root| Located::new(root, request.object, record, T::SHAPE))
                })?,
            };
        let segments = located.segments(request.object, record, T::SHAPE).map(<[_]>::to_vec);
        let shape = self.reading.located.insert(located).shape.clone();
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
        let open = || {
            let store = Store::open(self.data.path(), Mode::Read)?;
            require!(
                inode(self.data.path()) == self.inode,
                Io,
                "it was replaced while it was open"
            );
            Ok(store)
        };
        let reader = self.reading.store.take().map_or_else(open, Ok)?;
        Ok(self.reading.store.insert(reader))
    }
}

fn check_whole(missing: u64) -> Result<()> {
    require!(
        missing == 0,
        Format,
        "the file was cut short: {missing} bytes of the selection are missing"
    );
    Ok(())
}
