//! Pairing the numbers of a file's type with those of an element.

use std::collections::HashMap;

use rankwire_layout::{self as layout, Form, Layout, Scalar, Shape};

use super::dtype::{Dtype, Field, split_dimensions};
use super::swap::Swaps;
use super::text::{brief, escaped, tuple};

/// How an item of the file becomes an item in memory.
pub(super) struct Pairing<'a> {
    file: &'a Dtype,
    memory: &'a Shape,
    /// The fields of a struct, in the order of the file.
    fields: Vec<FieldPairing<'a>>,
}

struct FieldPairing<'a> {
    file: &'a Field,
    memory_offset: usize,
    item: Pairing<'a>,
}

/// The numbers of one item in the file and in memory, in the same order.
pub(super) struct ItemLayouts {
    pub(super) file: Layout,
    pub(super) memory: Layout,
}

impl<'a> Pairing<'a> {
    /// Pairs `file` with the items of `element`, or says why they differ. Numbers must be of the
    /// same type, except that `bool` goes into `u8`, and structs must have the same field names.
    pub(super) fn new(file: &'a Dtype, element: &'a Shape) -> Result<Self, String> {
        let memory = element.innermost();
        Self::at("", file, memory).map_err(|detail| {
            let mut wanted = brief(memory);
            if let (Form::Scalar(_), Ok(own)) = (memory.form, Dtype::of(memory)) {
                wanted += &format!(", which is {own}");
            }
            format!("it holds {}, but the selection is of {wanted}: {detail}", brief(file))
        })
    }

    /// `path` leads to the field that is being paired, and is empty for a whole item.
    fn at(path: &str, file: &'a Dtype, memory: &'a Shape) -> Result<Self, String> {
        let fields = match (file, memory.form) {
            (Dtype::Simple(simple), Form::Scalar(scalar))
                if simple.is(scalar) || (simple.is_bool() && scalar == Scalar::U8) =>
            {
                Vec::new()
            }
            (Dtype::Struct { fields, .. }, Form::Struct(members)) => {
                pair_fields(path, fields, members)?
            }
            _ => return Err(different_types(path, file, memory)),
        };
        Ok(Self { file, memory, fields })
    }

    /// Whether each number has the same offset on both sides, and the items the same size.
    pub(super) fn has_same_offsets(&self) -> bool {
        let same = |field: &FieldPairing<'_>| {
            field.file.offset == field.memory_offset && field.item.has_same_offsets()
        };
        self.file.size() == self.memory.size && self.fields.iter().all(same)
    }

    /// Whether some number is in the other byte order.
    pub(super) fn has_swapped(&self) -> bool {
        matches!(self.file, Dtype::Simple(simple) if simple.swapped)
            || self.fields.iter().any(|field| field.item.has_swapped())
    }

    pub(super) fn layouts(&self) -> Result<ItemLayouts, layout::Error> {
        if let Dtype::Simple(simple) = self.file {
            let bytes = Layout::bytes(simple.size);
            return Ok(ItemLayouts { file: bytes.clone(), memory: bytes });
        }
        let (mut file, mut memory) = (Vec::new(), Vec::new());
        for field in &self.fields {
            let (item, count) = (field.item.layouts()?, field.file.count());
            file.push((field.file.offset as i64, item.file.contiguous(count)?));
            memory.push((field.memory_offset as i64, item.memory.contiguous(count)?));
        }
        Ok(ItemLayouts {
            file: Layout::structure(file)?.resized(0, self.file.size() as i64)?,
            memory: Layout::structure(memory)?.resized(0, self.memory.size as i64)?,
        })
    }

    /// The numbers that are in the other byte order.
    pub(super) fn swaps(&self) -> Swaps {
        let mut swaps = Swaps::default();
        if let Dtype::Simple(simple) = self.file {
            swaps.push(simple.size, if simple.swapped { simple.word_size() } else { 1 });
        }
        let mut by_address: Vec<_> = self.fields.iter().collect();
        by_address.sort_by_key(|field| field.memory_offset);
        for field in by_address {
            swaps.push_repeated(&field.item.swaps(), field.file.count());
        }
        swaps
    }
}

fn pair_fields<'a>(
    path: &str,
    fields: &'a [Field],
    members: &'static [layout::Field],
) -> Result<Vec<FieldPairing<'a>>, String> {
    let path_to = |name: &str| format!("{path}{}{name}", if path.is_empty() { "" } else { "." });
    let mut unpaired: HashMap<_, _> = members.iter().map(|member| (member.name, member)).collect();
    let mut pairs = Vec::new();
    for field in fields {
        let path = brief(path_to(&escaped(&field.name)));
        let Some(member) = unpaired.remove(&*field.name) else {
            return Err(format!("the struct has no field `{path}`"));
        };
        let (shape, item) = split_dimensions(member.shape);
        if shape != field.shape {
            let (has, wants) = (brief(tuple(&field.shape)), tuple(&shape));
            return Err(format!("`{path}` has shape {has} in the file, and {wants} in the struct"));
        }
        let item = Pairing::at(&path, &field.item, item)?;
        pairs.push(FieldPairing { file: field, memory_offset: member.offset, item });
    }
    match members.iter().find(|member| unpaired.contains_key(member.name)) {
        Some(missing) => Err(format!("the file has no field `{}`", path_to(missing.name))),
        None => Ok(pairs),
    }
}

fn different_types(path: &str, file: &Dtype, memory: &Shape) -> String {
    let remedy = match file {
        Dtype::Simple(simple) if simple.is_bool() => "read bool as u8",
        _ => "no type is converted to another",
    };
    if path.is_empty() {
        return remedy.into();
    }
    format!(
        "`{path}` is {} in the file, and {} in the struct; {remedy}",
        brief(file),
        brief(memory)
    )
}
