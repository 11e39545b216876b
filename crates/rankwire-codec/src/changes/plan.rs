//! What to do with each part of a stored value.

use super::outline::Discard;
use crate::description::{Description, skip};
use crate::{Decoder, Error};

/// A recipe for each pair of a stored type and a Rust type. The first is that of the whole value.
#[derive(Debug)]
pub(super) struct Recipes<'a> {
    pub(super) stored: Description<'a>,
    pub(super) all: Vec<Recipe>,
}

#[derive(Debug, Default)]
pub(super) struct Recipe {
    /// Whether the two types differ at any depth.
    pub(super) changed: bool,
    /// One for each part of the stored type.
    pub(super) actions: Vec<Action>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Action {
    /// Read it by a `recipe`, as the Rust type's field or variant at `position`.
    Read {
        position: usize,
        recipe: usize,
    },
    /// Pass over it by the description of its `node`.
    Skip {
        node: usize,
    },
    Discard(Discard),
}

/// How one stored type becomes one Rust type. Only that type's `decode_converted` may follow it.
#[derive(Clone, Copy, Debug)]
pub struct Plan<'a> {
    recipes: &'a Recipes<'a>,
    recipe: &'a Recipe,
}

impl<'a> Plan<'a> {
    #[inline]
    pub(super) fn new(recipes: &'a Recipes<'a>, index: usize) -> Self {
        Self { recipes, recipe: &recipes.all[index] }
    }

    #[inline]
    pub(crate) fn is_changed(self) -> bool {
        self.recipe.changed
    }

    /// The plan of the part at `index`, in a type that has the same parts as the stored one.
    #[inline]
    pub fn part(self, index: usize) -> Self {
        self.kept(index).1
    }

    /// Reads which variant is stored, and gives its position in the Rust type and its plan.
    #[inline]
    pub fn variant(self, decoder: &mut Decoder<'_>) -> Result<(usize, Self), Error> {
        decoder.variant(self.recipe.actions.len()).map(|index| self.kept(index))
    }

    /// The fields of a struct or a variant, in their stored order.
    #[inline]
    pub fn fields(self) -> StoredFields<'a> {
        StoredFields { recipes: self.recipes, actions: self.recipe.actions.iter() }
    }

    #[inline]
    fn kept(self, index: usize) -> (usize, Self) {
        let Action::Read { position, recipe } = self.recipe.actions[index] else {
            unreachable!("only fields that are paired by name are dropped");
        };
        (position, Self::new(self.recipes, recipe))
    }
}

/// The stored fields that are yet to be read.
#[derive(Debug)]
pub struct StoredFields<'a> {
    recipes: &'a Recipes<'a>,
    actions: std::slice::Iter<'a, Action>,
}

impl<'a> StoredFields<'a> {
    /// Passes over removed fields, and gives the position and the plan of the one to read next.
    #[inline]
    pub fn next(&mut self, decoder: &mut Decoder<'_>) -> Result<Option<(usize, Plan<'a>)>, Error> {
        for action in &mut self.actions {
            match *action {
                Action::Read { position, recipe } => {
                    return Ok(Some((position, Plan::new(self.recipes, recipe))));
                }
                Action::Skip { node } => skip(&self.recipes.stored, node, &mut decoder.skeleton)?,
                Action::Discard(discard) => discard(decoder)?,
            }
        }
        Ok(None)
    }
}

/// The value of a field without a default, once all stored fields are read.
#[inline]
pub fn was_stored<T>(field: Option<T>) -> T {
    field.expect("the planner refuses a stored type that lacks this field")
}

/// Gives a field its default. The value stays out of the caller's frame, as it may be huge.
#[inline(never)]
pub fn assign<T>(field: &mut T, default: impl FnOnce() -> T) {
    *field = default();
}
