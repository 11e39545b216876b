//! Listing what a file holds.

use std::collections::{HashMap, HashSet};

use rankwire_codec::{Decode, Encode};

use super::{dimensions, variable};
use crate::error::Result;
use crate::ffi::{Object, Reference};

/// A group or a dataset of a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry(pub(crate) Listed);

/// An entry as it travels between ranks.
#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode)]
pub(crate) struct Listed {
    path: String,
    shape: Option<Vec<usize>>,
    item: Option<String>,
    axes: Option<Vec<String>>,
    attributes: Vec<String>,
}

impl Entry {
    /// Its path, which begins with a slash.
    pub fn path(&self) -> &str {
        &self.0.path
    }

    /// The shape of a dataset, slowest dimension first. A group has none.
    pub fn shape(&self) -> Option<&[usize]> {
        self.0.shape.as_deref()
    }

    /// The type of a dataset's items, such as `f32` or `{id: u64, at: [f64; 3]}`, for people to read.
    pub fn item_type(&self) -> Option<&str> {
        self.0.item.as_deref()
    }

    /// The names of a dataset's dimensions, if they all have one.
    pub fn axes(&self) -> Option<&[String]> {
        self.0.axes.as_deref()
    }

    /// The names of its attributes, without those in which NetCDF keeps its dimensions.
    pub fn attributes(&self) -> &[String] {
        &self.0.attributes
    }
}

/// All groups and datasets, ordered by their paths.
pub(crate) fn list(root: &Object) -> Result<Vec<Listed>> {
    let mut found = vec![describe("/".into(), root)?];
    let mut scales: HashMap<Reference, String> = HashMap::new();
    let mut entered = HashSet::from([root.reference()?]);
    let mut groups = vec![(String::new(), root.reopen()?)];
    while let Some((parent, group)) = groups.pop() {
        for link in group.links()? {
            let path = format!("{parent}/{}", link.name());
            let object = match group.follow(&link) {
                Ok(object) => object,
                Err(error) if link.is_hard => return Err(error.at(format_args!("{path:?}"))),
                Err(_) => continue,
            };
            if link.is_hard && dimensions::is_scale(&object)? {
                scales.insert(object.reference()?, link.name());
            }
            if object.is_group() || object.is_dataset() && !dimensions::is_placeholder(&object)? {
                found.push(describe(path.clone(), &object)?);
            }
            if link.is_hard && object.is_group() && entered.insert(object.reference()?) {
                groups.push((path, object));
            }
        }
    }
    let name_axes = |(mut entry, attached): (Listed, Vec<Option<Reference>>)| {
        let axes = attached.iter().map(|scale| scales.get(scale.as_ref()?).cloned()).collect();
        let rank = entry.shape.as_ref().map(Vec::len);
        entry.axes = Option::filter(axes, |axes: &Vec<String>| Some(axes.len()) == rank);
        entry
    };
    let mut entries: Vec<Listed> = found.into_iter().map(name_axes).collect();
    entries.sort_by(|a, b| a.path.split('/').cmp(b.path.split('/')));
    Ok(entries)
}

/// An entry without its axes, and the scales that will name them.
fn describe(path: String, object: &Object) -> Result<(Listed, Vec<Option<Reference>>)> {
    let mut attributes = object.attribute_names()?;
    let is_scale = dimensions::is_scale(object)?;
    // Other programs have their own uses for the two plainest names.
    attributes.retain(|name| {
        !dimensions::ATTRIBUTES.contains(&&**name)
            || !is_scale && matches!(&**name, "CLASS" | "NAME")
    });
    let mut entry = Listed { path, shape: None, item: None, axes: None, attributes };
    if !object.is_dataset() {
        return Ok((entry, Vec::new()));
    }
    let dataset = object.reopen()?.into_dataset()?;
    entry.shape = Some(variable::full_shape(&dataset)?);
    entry.item = Some(dataset.values()?.split().1.to_string());
    Ok((entry, dimensions::attached(object)?))
}
