//! Datasets of elements: defining one, and matching one with an element type.

use std::iter::once;

use rankwire_layout::{Form, Shape};

use super::dimensions::{self, Dimension};
use super::path;
use crate::element;
use crate::error::{ErrorKind, Result, require};
use crate::ffi::{Allocation, Dataset, Extent, Object, Recipe, byte_count};
use crate::slabs::slab_shape;

/// HDF5 refuses a chunk of 4 GiB, so a larger record takes several.
const LARGEST_CHUNK: usize = 1 << 30;
pub(crate) const FILL_VALUE: &str = "_FillValue";

/// How a variable gets its space.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Growth {
    /// At once, for a write that covers it.
    Whole,
    /// At its first write.
    Deferred,
    /// Record by record, along a first dimension that is not in its shape.
    Records,
}

/// A dataset that is to be created. The dimensions of an array element follow those of `shape`.
#[derive(Clone, Debug)]
pub(crate) struct Variable {
    pub(crate) element: &'static Shape,
    pub(crate) shape: Vec<usize>,
    pub(crate) growth: Growth,
    pub(crate) axes: Option<Vec<String>>,
    /// The memory of one element.
    pub(crate) fill: Option<Vec<u8>>,
}

impl Variable {
    pub(crate) fn new(element: &'static Shape, shape: &[usize], growth: Growth) -> Self {
        Self { element, shape: shape.into(), growth, axes: None, fill: None }
    }

    /// Creates it, and any groups and dimensions that are missing.
    pub(crate) fn create(&self, root: &Object, path: &str) -> Result<Dataset> {
        let names = path::names(path);
        let (&name, parents) = names.split_last().unwrap_or((&"", &[]));
        let (recipe, mut dimensions) = (self.recipe()?, self.dimensions(name)?);
        let groups = path::create_groups(root, parents)?;
        let mut outer: Vec<&Object> = once(root).chain(&groups).collect();
        let group = outer.pop().unwrap_or(root);
        if let Some(other) = group.child(name)? {
            require!(
                !dimensions::is_placeholder(&other)?,
                InvalidArgument,
                "it is an axis already: define coordinates before the datasets that use them"
            );
            return Err(ErrorKind::InvalidArgument.because("it exists already"));
        }
        let is_coordinate = dimensions.pop_if(|dimension| dimension.name == name).is_some();
        dimensions.iter().try_for_each(|dimension| dimension.find(group, &outer).map(drop))?;

        let dataset = group.create_dataset(name, &recipe)?;
        let scale = |dimension: &Dimension| {
            dimension.find(group, &outer)?.map_or_else(|| dimension.create_placeholder(group), Ok)
        };
        let scales = dimensions.iter().map(scale).collect::<Result<Vec<_>>>()?;
        if is_coordinate {
            dimensions::mark_as_scale(&dataset.object, name)?;
        } else if !scales.is_empty() {
            dimensions::attach(&dataset.object, &scales)?;
        }
        Ok(dataset)
    }

    /// Tells NetCDF's readers that the fill value stands for a missing one.
    pub(crate) fn declare_fill(&self, dataset: &Dataset) -> Result<()> {
        let Recipe { item, fill, .. } = self.recipe()?;
        let fill = fill.filter(|_| matches!(item.form, Form::Scalar(_)));
        fill.map_or(Ok(()), |fill| dataset.object.put_image(FILL_VALUE, item, &[1], fill))
    }

    /// Fails if it cannot be created, whatever the file holds.
    pub(crate) fn check(&self, name: &str) -> Result<()> {
        self.recipe().and(self.dimensions(name)).map(drop)
    }

    fn recipe(&self) -> Result<Recipe<'_>> {
        let (inner, item) = element::split(self.element);
        let shape = [&self.shape[..], &inner].concat();
        require!(
            self.element.size > 0,
            WrongType,
            "HDF5 cannot hold {}, which has no bytes",
            self.element
        );
        byte_count(&shape, item.size)?;
        let (extent, allocation) = match self.growth {
            Growth::Whole => (Extent::fixed(&shape), Allocation::Now),
            Growth::Deferred => (Extent::fixed(&shape), Allocation::Later),
            Growth::Records => {
                let chunk = [vec![1], slab_shape(&shape, item.size, LARGEST_CHUNK)].concat();
                (Extent::growing(0, &shape), Allocation::Chunks(chunk))
            }
        };
        let (rank, most) = (extent.shape.len(), Extent::MOST_DIMENSIONS);
        require!(rank <= most, WrongShape, "it has {rank} dimensions, and HDF5 takes {most}");
        let mut items = self.fill.iter().flat_map(|fill| fill.chunks(item.size));
        let fill = items.next();
        require!(
            items.all(|other| Some(other) == fill),
            InvalidArgument,
            "the items of its fill value differ, but HDF5 keeps only one"
        );
        Ok(Recipe { item, extent, allocation, fill })
    }

    /// All of them if they have names, and else none.
    fn dimensions(&self, name: &str) -> Result<Vec<Dimension>> {
        path::check_name(name)?;
        let Some(axes) = &self.axes else { return Ok(Vec::new()) };
        let records = (self.growth == Growth::Records).then_some(None);
        let lens: Vec<_> =
            records.into_iter().chain(self.shape.iter().copied().map(Some)).collect();
        require!(
            axes.len() == lens.len(),
            WrongShape,
            "it has {} dimensions, but the axes {axes:?}",
            lens.len()
        );
        let named = axes.iter().zip(lens).map(|(name, len)| Dimension { name: name.clone(), len });
        let inner = element::split(self.element).0.into_iter().map(Dimension::of_components);
        let all: Vec<Dimension> = named.chain(inner).collect();
        for one in &all {
            path::check_name(&one.name)?;
            let is_consistent = all.iter().all(|other| other.name != one.name || other == one);
            require!(is_consistent, WrongShape, "the axis {:?} has two lengths", one.name);
            require!(
                one.name != name || all.len() == 1,
                InvalidArgument,
                "only coordinates, which have one dimension, can have the name of their axis"
            );
        }
        Ok(all)
    }
}

/// The dataset at `path`, if there is any object.
pub(crate) fn find(root: &Object, path: &str) -> Result<Option<Dataset>> {
    let Some(object) = path::find(root, path)? else { return Ok(None) };
    require!(!dimensions::is_placeholder(&object)?, NotFound, "it is an axis without coordinates");
    path::as_dataset(object).map(Some)
}

pub(crate) fn get(root: &Object, path: &str) -> Result<Dataset> {
    find(root, path)?.ok_or_else(|| ErrorKind::NotFound.because("there is no such dataset"))
}

/// The shape of a dataset, with the dimensions of its type if that is an array.
pub(crate) fn full_shape(dataset: &Dataset) -> Result<Vec<usize>> {
    Ok([&dataset.extent.shape, dataset.values()?.split().0].concat())
}

/// The shape of a dataset, or of one of its records, as an array of `element`.
pub(crate) fn shape_in(dataset: &Dataset, element: &Shape, is_record: bool) -> Result<Vec<usize>> {
    require!(!is_record || !dataset.extent.shape.is_empty(), WrongShape, "a scalar has no records");
    let full = full_shape(dataset)?;
    byte_count(&full, element.innermost().size)?;
    let outer = full[usize::from(is_record)..].strip_suffix(&*element::split(element).0);
    outer.map(<[usize]>::to_vec).ok_or_else(|| {
        ErrorKind::WrongShape
            .because(format_args!("it has shape {full:?}, which is not made of {element}"))
    })
}
