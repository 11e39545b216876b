//! The particles of a step.

use std::fmt;

use rankwire_file::View;
use rankwire_group::Op;
use rankwire_layout::{Layout, Plain, as_bytes};

use super::draft::Target;
use super::openpmd;
use super::species::{self, Column, Component};
use super::timeline::Slot;
use crate::error::{Result, require};
use crate::metadata::addresses::Segment;
use crate::session::{Request, Session};
use crate::store::Store;

/// The particles of a species, which [`write`](Self::write) will add to a step. It comes from
/// [`Step::particles`](crate::Step::particles).
///
/// ```no_run
/// # fn example(step: &mut rankwire_hdf5::Step, at: &[[f64; 3]], px: &[f32], ids: &[u64]) -> anyhow::Result<()> {
/// step.particles("electrons")
///     .column("position", at).unit("um")
///     .column("momentum/x", px).unit("kg m/s")
///     .column("id", ids)
///     .write()?;
/// # Ok(()) }
/// ```
#[must_use = "nothing is written until `write` is called"]
pub struct Particles<'a> {
    target: Target<'a>,
    name: String,
    columns: Vec<Column<'a>>,
    has_stray_unit: bool,
}

impl<'a> Particles<'a> {
    pub(super) fn new(target: Target<'a>, name: &str) -> Self {
        Self { target, name: name.into(), columns: Vec::new(), has_stray_unit: false }
    }

    /// Adds a value for each of this rank's particles. A vector is one column of arrays such as
    /// `[f64; 3]`, or several with names such as `position/x`. An array's items are `x`, `y` and
    /// `z` in that order, whatever the order of the fields' axes.
    pub fn column<T: Plain>(mut self, name: &str, data: &'a [T]) -> Self {
        self.columns.push(Column {
            name: name.into(),
            element: T::SHAPE,
            bytes: as_bytes(data),
            unit: None,
        });
        self
    }

    /// Sets the unit of the column before, as [`Field::unit`](crate::Field::unit) does.
    pub fn unit(mut self, unit: impl Into<String>) -> Self {
        match self.columns.last_mut() {
            Some(column) => column.unit = Some(unit.into()),
            None => self.has_stray_unit = true,
        }
        self
    }

    /// Writes the species. Collective, with the same columns on all members.
    ///
    /// # Errors
    ///
    /// If it has no `position`, which openPMD requires, if the columns of a rank differ in length,
    /// or if the step has it already.
    pub fn write(self) -> Result<()> {
        let Self { target, name, columns, has_stray_unit } = self;
        let checked = || {
            require!(!has_stray_unit, InvalidArgument, "a unit comes before the first column");
            Ok((species::components(&columns)?, particle_count(&columns)?))
        };
        let describe =
            |it: &Column<'_>| format!("{:?} of {} in {:?}", it.name, it.element, it.unit);
        let arguments = columns.iter().map(describe).collect::<Vec<_>>().join(", ");
        target.write(|session, slot| {
            let request = Request::new("particles", &name);
            let (components, count) = session.agree(request, &arguments, checked())?;
            write_components(session, request, slot, &components, count)
        })
    }
}

fn particle_count(columns: &[Column<'_>]) -> Result<usize> {
    let len = |column: &Column<'_>| column.bytes.len() / column.element.size;
    let count = columns.first().map_or(0, len);
    for column in columns {
        let (name, first) = (&column.name, &columns[0].name);
        require!(
            len(column) == count,
            WrongShape,
            "{first:?} has {count} particles, but {name:?} has {}",
            len(column)
        );
    }
    Ok(count)
}

/// This rank has `count` particles. Collective.
fn write_components(
    session: &mut Session,
    request: Request<'_>,
    slot: Slot,
    components: &[Component<'_>],
    count: usize,
) -> Result<()> {
    let (mut up_to_here, total) = ([count], session.group.sum(count)?);
    session.group.scan(&mut up_to_here, Op::Sum)?;
    let spaces = session.on_root(request, |store| {
        let place = store
            .change(|root| openpmd::place_for(root, slot.number, "particles", request.object))?;
        store.begin_write(|_| {
            let spaces = species::create(&place, request.object, components, total)?;
            let ranges = spaces.iter().flatten().map(Segment::in_file).collect();
            Ok((spaces, ranges))
        })
    })?;
    for (Component { column, offset, .. }, space) in components.iter().zip(spaces) {
        let Some(Segment { address, .. }) = space else { continue };
        let size = column.element.innermost().size;
        let memory = Layout::bytes(size)
            .hvector(count, 1, column.element.size as i64)?
            .shifted(*offset as i64)?;
        let before = ((up_to_here[0] - count) * size) as u64;
        session.data.write_layout_all(&View::contiguous(address), before, &memory, column.bytes)?;
    }
    session.store.iter_mut().for_each(Store::end_write);
    Ok(())
}

impl fmt::Debug for Particles<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Particles").field("name", &self.name).finish_non_exhaustive()
    }
}
