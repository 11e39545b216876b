//! The particles of one species in one step, as openPMD has them.

use rankwire_layout::Shape;

use super::axis::check_unit;
use super::netcdf::{number_type, put_unit};
use super::openpmd::{component_name, describe_record, escape, put_name};
use super::unit::Unit;
use crate::element;
use crate::error::{Result, require};
use crate::ffi::{Allocation, Extent, Object, Recipe};
use crate::metadata::addresses::{Part, Segment};

const POSITION: &str = "position";
const OFFSET: &str = "positionOffset";

/// A value for each of this rank's particles.
#[derive(Debug)]
pub(super) struct Column<'a> {
    pub(super) name: String,
    pub(super) element: &'static Shape,
    pub(super) bytes: &'a [u8],
    pub(super) unit: Option<String>,
}

/// One number of each particle, which is a dataset.
#[derive(Debug)]
pub(super) struct Component<'a> {
    record: &'a str,
    /// None in a record that is a scalar.
    name: Option<String>,
    pub(super) column: &'a Column<'a>,
    /// The bytes before it in an element of the column.
    pub(super) offset: usize,
}

impl Component<'_> {
    fn unit(&self) -> Option<Unit> {
        Unit::parse(self.column.unit.as_deref())
    }
}

/// Splits columns into components, with those of a record together. Fails unless they make a valid
/// species.
pub(super) fn components<'a>(columns: &'a [Column<'a>]) -> Result<Vec<Component<'a>>> {
    let mut all = Vec::new();
    for column in columns {
        let size = number_type(column.element)?.size();
        check_unit(column.unit.as_deref())?;
        let (record, name) =
            column.name.split_once('/').map_or((&*column.name, None), |(a, b)| (a, Some(b)));
        escape(record).and(name.map(escape).transpose())?;
        require!(
            record != "particlePatches",
            InvalidArgument,
            "openPMD reserves the name {record:?}"
        );
        let Some(&len) = element::split(column.element).0.first() else {
            all.push(Component { record, name: name.map(String::from), column, offset: 0 });
            continue;
        };
        require!(name.is_none(), WrongType, "the component {:?} cannot be an array", column.name);
        let part = |index| Component {
            record,
            name: Some(component_name(index, len)),
            column,
            offset: index * size,
        };
        all.extend((0..len).map(part));
    }
    all.sort_by(|a, b| (a.record, &a.name).cmp(&(b.record, &b.name)));
    for record in all.chunk_by(|a, b| a.record == b.record) {
        let name = record[0].record;
        let is_repeated =
            record.windows(2).any(|pair| pair[0].name.is_none() || pair[0].name == pair[1].name);
        require!(!is_repeated, InvalidArgument, "the columns of {name:?} overlap");
        let mut powers = record.iter().filter_map(|it| Some(it.unit()?.powers));
        let first = powers.next();
        require!(
            powers.all(|other| Some(other) == first),
            InvalidArgument,
            "the units of {name:?} measure different things"
        );
    }
    let names_in =
        |record| Vec::from_iter(all.iter().filter(|it| it.record == record).map(|it| &it.name));
    let (position, offset) = (names_in(POSITION), names_in(OFFSET));
    require!(
        position.first().is_some_and(|name| name.is_some()),
        InvalidArgument,
        "openPMD needs a column \"position\" of arrays, or columns such as \"position/x\""
    );
    require!(
        offset.is_empty() || offset == position,
        InvalidArgument,
        "{OFFSET:?} has other components than {POSITION:?}"
    );
    Ok(all)
}

/// Adds a species of `count` particles to `particles`, and returns the space of each component.
pub(super) fn create(
    particles: &Object,
    name: &str,
    components: &[Component<'_>],
    count: usize,
) -> Result<Vec<Option<Segment>>> {
    let species = particles.create_group(&escape(name)?)?;
    put_name(&species, name)?;
    let mut spaces = Vec::new();
    for parts in components.chunk_by(|a, b| a.record == b.record) {
        let name = parts[0].record;
        let is_bare = parts.iter().all(|part| part.column.unit.is_none());
        let default =
            if is_bare && matches!(name, POSITION | OFFSET) { Unit::METRE } else { Unit::ONE };
        let unit = parts.iter().find_map(Component::unit).unwrap_or(default);
        let group =
            parts[0].name.is_some().then(|| species.create_group(&escape(name)?)).transpose()?;
        group.iter().try_for_each(|group| describe_record(group, name, unit))?;
        for part in parts {
            let (item, own_name) =
                (part.column.element.innermost(), part.name.as_deref().unwrap_or(name));
            let recipe = Recipe {
                item,
                extent: Extent::fixed(&[count]),
                allocation: Allocation::Now,
                fill: None,
            };
            let dataset =
                group.as_ref().unwrap_or(&species).create_dataset(&escape(own_name)?, &recipe)?;
            dataset.object.put_number("unitSI", part.unit().unwrap_or(unit).factor)?;
            put_unit(&dataset.object, part.column.unit.as_deref())?;
            match group {
                Some(_) => put_name(&dataset.object, own_name)?,
                None => describe_record(&dataset.object, name, unit)?,
            }
            spaces.push(Part::writable(dataset, None)?.reserve(true)?.segments.pop());
        }
        if name == POSITION && components.iter().all(|it| it.record != OFFSET) {
            add_zero_offset(&species, parts, unit, count)?;
        }
    }
    Ok(spaces)
}

/// The standard requires an offset to the position. A constant one takes no space.
fn add_zero_offset(
    species: &Object,
    position: &[Component<'_>],
    unit: Unit,
    count: usize,
) -> Result<()> {
    let record = species.create_group(OFFSET)?;
    describe_record(&record, OFFSET, unit)?;
    for name in position.iter().filter_map(|part| part.name.as_deref()) {
        let component = record.create_group(&escape(name)?)?;
        component.put_number("value", 0.0)?;
        component.put_numbers("shape", &[count as u64])?;
        component.put_number("unitSI", unit.factor)?;
    }
    Ok(())
}
