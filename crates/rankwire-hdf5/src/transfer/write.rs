//! Writing a selection of a dataset.

use rankwire_file::View;
use rankwire_layout::{Element, Layout, Selection};

use super::placement::{Placement, check_data};
use crate::element::Values;
use crate::error::{ErrorKind, Result, require};
use crate::ffi::{Dataset, Object};
use crate::metadata::addresses::{Part, Reservation};
use crate::metadata::variable;
use crate::session::{Reading, Request, Session};
use crate::store::{Appending, Store};
use crate::survey::Survey;

/// The fill value is written from a buffer of about this size.
const FILL_BUFFER: usize = 256 << 10;

/// The part of a dataset that a write selects from.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Place {
    Whole,
    /// The dataset is not looked up again if the call before has written a record of it too.
    Record(usize),
    /// A record of a series, whose dataset is looked up each time, as that checks the step.
    Step(usize),
}

impl Session {
    /// Writes a selection of a `place` in a dataset. On the root, `open` finds or creates the
    /// dataset. Collective, and the members compare `arguments` too.
    pub(crate) fn write<T: Element>(
        &mut self,
        request: Request<'_>,
        arguments: &str,
        place: Place,
        (selection, data): (&Selection, &[T]),
        open: impl FnOnce(&Object, &Survey) -> Result<Dataset>,
    ) -> Result<()> {
        let record = match place {
            Place::Whole => None,
            Place::Record(record) | Place::Step(record) => Some(record),
        };
        let arguments = format!("{arguments} record {record:?}, in {:?} order", selection.order());
        let is_valid = check_data(selection, data).and_then(|()| {
            require!(
                selection.file().is_ascending(),
                InvalidArgument,
                "a selection that repeats an index can only be read"
            );
            Ok(())
        });
        self.agree(request, &arguments, is_valid)?;
        let survey = Survey::take(&self.group, selection, self.survey.take());
        let survey = survey.map_err(|error| request.blame(self.data.path(), error))?;
        self.reading = Reading::default();
        let key = (request.object.to_owned(), T::SHAPE.fingerprint);
        let reserved = self.on_root(request, |store| {
            let known = store.appending.take().filter(|known| known.key == key);
            let (shape, mut part) = match (known, place) {
                (Some(Appending { shape, mut part, .. }), Place::Record(record)) => {
                    survey.array.check(&shape).and_then(|()| part.move_to(record))?;
                    (shape, part)
                }
                _ => store.change(|root| check::<T>(open(root, &survey)?, record, &survey))?,
            };
            let reservation = store.begin_write(|_| {
                let reservation = part.reserve(survey.coverage.is_ok())?;
                let ranges = reservation.ranges();
                Ok((reservation, ranges))
            })?;
            if let Place::Record(_) = place {
                store.appending = Some(Appending { key, shape: shape.clone(), part });
            }
            Ok((shape, reservation))
        });
        self.survey = Some(survey);
        let (shape, Reservation { segments, blank, fill }) = reserved?;

        let placed = Placement::new::<T>(selection, &shape).and_then(|it| it.in_file(segments));
        let (view, memory) = self.agree(request, "", placed)?;
        if !blank.is_empty() {
            self.fill(request, blank, &fill)?;
        }
        self.data.write_layout_all(&view, 0, &memory, data)?;
        self.store.iter_mut().for_each(Store::end_write);
        Ok(())
    }

    /// Repeats `element` over the `ranges` of the file. Each member takes an even share.
    fn fill(
        &mut self,
        request: Request<'_>,
        mut ranges: Vec<(u64, u64)>,
        element: &[u8],
    ) -> Result<()> {
        ranges.sort_unstable();
        let (size, members) = (element.len() as u128, self.group.size() as u128);
        let elements = ranges.iter().map(|range| u128::from(range.1)).sum::<u128>() / size;
        let share = |rank: usize| (elements * rank as u128 / members * size) as u64;
        let (offset, end) = (share(self.group.rank()?), share(self.group.rank()? + 1));
        let len = (end - offset) as usize;

        let buffer = element.repeat(len.min(FILL_BUFFER).div_ceil(element.len()).max(1));
        let layouts = || {
            let file = Layout::bytes(1)
                .hindexed(ranges.iter().map(|&(at, len)| (at as i64, len as usize)))?;
            let repeated = Layout::bytes(buffer.len()).hvector(len.div_ceil(buffer.len()), 1, 0)?;
            let view = View::new(0, &file).map_err(|cause| ErrorKind::Format.because(cause))?;
            Ok((view, repeated.clip(0..len as u64)?))
        };
        let (view, memory) = self.agree(request, "", layouts())?;
        Ok(self.data.write_layout_all(&view, offset, &memory, &buffer).map(drop)?)
    }
}

/// Fails unless the members can write their selections. Returns the shape that these are from.
fn check<T: Element>(
    dataset: Dataset,
    record: Option<usize>,
    survey: &Survey,
) -> Result<(Vec<usize>, Part)> {
    let (values, item) = (dataset.values()?, T::SHAPE.innermost());
    let values = values.split().1;
    require!(
        values.is_same(&Values::of(item)),
        WrongType,
        "it holds {values}, but the data is of {item}"
    );
    let shape = variable::shape_in(&dataset, T::SHAPE, record.is_some())?;
    survey.array.check(&shape)?;
    require!(
        dataset.is_native(item)?,
        Unsupported,
        "it has another byte order, other offsets or another encoding than {item} has in memory, \
         so it can only be read"
    );
    Ok((shape, Part::writable(dataset, record)?))
}
