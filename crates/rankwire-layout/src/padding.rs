//! Checking that a layout over padded elements covers only their fields.

use std::collections::HashSet;
use std::ops::Range;
use std::ptr;

use crate::Layout;
use crate::shape::{Form, Shape};
use crate::tree::{Kind, Node};

impl Layout {
    /// The displacement of the first byte of the stream that is padding in an array of `element`.
    pub(crate) fn first_padding(&self, element: &'static Shape) -> Option<i64> {
        if self.is_empty() || self.avoids.get().is_some_and(|known| ptr::eq(*known, element)) {
            return None;
        }
        let mut search = Search { element: element.innermost(), clean: HashSet::new() };
        let found = search.node(&self.tree.node, self.tree.origin);
        if found.is_none() {
            self.avoids.get_or_init(|| element);
        }
        found
    }
}

/// Only a node's displacement within an element matters, so each is looked at once for each.
struct Search<'a> {
    element: &'a Shape,
    clean: HashSet<(*const Node, i64)>,
}

impl Search<'_> {
    fn node(&mut self, node: &Node, at: i64) -> Option<i64> {
        let size = self.element.size as i64;
        if !self.clean.insert((node, at % size)) {
            return None;
        }
        let parts = match node.kind {
            Kind::Repeat { count, stride, .. } => {
                count.min((size / gcd(size, stride % size)) as u64)
            }
            _ => node.parts(),
        };
        (0..parts).map(|index| node.part(index)).find_map(|part| {
            let at = at + part.offset;
            match part.inner {
                Some(inner) => self.node(inner, at),
                None => in_array(self.element, at as usize..at as usize + part.size as usize)
                    .map(|at| at as i64),
            }
        })
    }
}

/// The first padding among the bytes `range` of an array of `item`.
fn in_array(item: &Shape, range: Range<usize>) -> Option<usize> {
    // If it reaches a third item it has covered the second, with all its padding.
    (range.start / item.size..range.end.div_ceil(item.size))
        .take(2)
        .find_map(|index| in_member(item, index * item.size, &range))
}

/// The first padding among the bytes `range` that belongs to a `member` which starts at `start`.
fn in_member(member: &Shape, start: usize, range: &Range<usize>) -> Option<usize> {
    if !member.is_padded() {
        return None;
    }
    let mut rest = range.start.saturating_sub(start)..(range.end - start).min(member.size);
    let found = match member.form {
        Form::Scalar(_) => None,
        Form::Array(item, _) => in_array(item, rest),
        Form::Struct(fields) => loop {
            let at = rest.next()?;
            let holder = fields
                .iter()
                .find(|field| (field.offset..field.offset + field.shape.size).contains(&at));
            let Some(field) = holder else { break Some(at) };
            if let Some(found) = in_member(field.shape, field.offset, &(at..rest.end)) {
                break Some(found);
            }
            rest.start = field.offset + field.shape.size;
        },
    };
    found.map(|at| start + at)
}

fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a.abs() } else { gcd(b, a % b) }
}
