//! Pairing a stored type with a Rust type.
//!
//! Each pair of a stored node and a Rust type is planned once, from a work list. So recursive types
//! end, and for a given Rust type the work is linear in the stored description.

use std::any::TypeId;

use rustc_hash::FxHashMap;

use super::mismatch::{Place, extend};
use super::names::{self, Unpaired};
use super::outline::{Members, Outline, Removed, Rule, Target, Variant};
use super::plan::{Action, Recipe, Recipes};
use crate::Error;
use crate::description::{Description, Kind, spread};

/// Plans how to read the type `stored` as `target`, or says where they differ.
pub(super) fn plan(stored: Description<'_>, target: Target) -> Result<Recipes<'_>, Error> {
    let mut planner = Planner {
        stored: &stored,
        pairs: Vec::new(),
        known: FxHashMap::default(),
        pending: Vec::new(),
        texts: FxHashMap::default(),
    };
    planner.pair_with(Description::ROOT, target, None);
    while let Some((pair, task)) = planner.pending.pop() {
        let earlier = planner.pending.len();
        planner.pairs[pair].recipe = match task {
            Task::Type(target) => planner.any_type(pair, target),
            Task::Variant(rule, members) => planner.fields(pair, rule, &members),
        }?;
        // The first field comes off the list first, so the first difference is reported.
        planner.pending[earlier..].reverse();
    }
    let mut all: Vec<Recipe> = planner.pairs.into_iter().map(|pair| pair.recipe).collect();
    let mut changed: Vec<bool> = all.iter().map(|recipe| recipe.changed).collect();
    let edges = all.iter().enumerate().flat_map(|(parent, recipe)| {
        recipe.actions.iter().filter_map(move |action| match *action {
            Action::Read { recipe, .. } => Some((parent, recipe)),
            _ => None,
        })
    });
    spread(&mut changed, edges);
    all.iter_mut().zip(changed).for_each(|(recipe, changed)| recipe.changed = changed);
    Ok(Recipes { stored, all })
}

struct Planner<'a> {
    stored: &'a Description<'a>,
    pairs: Vec<Pair>,
    known: FxHashMap<(usize, TypeId), usize>,
    pending: Vec<(usize, Task)>,
    /// The descriptions of Rust types.
    texts: FxHashMap<TypeId, String>,
}

struct Pair {
    node: usize,
    origin: Option<Origin>,
    /// Until all pairs are planned, `changed` speaks only of its own level.
    recipe: Recipe,
}

/// Where a pair was first met.
#[derive(Clone, Copy)]
struct Origin {
    parent: usize,
    /// Which part of the stored parent it is.
    index: usize,
    /// Its name in the Rust type.
    name: &'static str,
}

enum Task {
    Type(Target),
    Variant(Rule, Members),
}

impl<'a> Planner<'a> {
    fn any_type(&mut self, pair: usize, target: Target) -> Result<Recipe, Error> {
        let node = self.pairs[pair].node;
        let kind = self.stored.node(node).kind;
        match (target.outline)() {
            Outline::Opaque if self.is_same(node, target) => Ok(Recipe::default()),
            Outline::Opaque => Err(self.place(pair).other_type(target, true)),
            Outline::Container(own, parts) if own == kind => {
                let read = |(index, part)| {
                    self.read(Origin { parent: pair, index, name: "" }, index, part)
                };
                let actions = parts.into_iter().enumerate().map(read).collect();
                Ok(Recipe { changed: false, actions })
            }
            Outline::Struct(rule, members) if kind == Kind::Struct => {
                self.fields(pair, rule, &members)
            }
            Outline::Enum(rule, variants) if kind == Kind::Enum => {
                self.variants(pair, rule, variants)
            }
            _ => Err(self.place(pair).other_type(target, false)),
        }
    }

    fn fields(&mut self, pair: usize, rule: Rule, members: &Members) -> Result<Recipe, Error> {
        let (parts, fields) = (&self.stored.node(self.pairs[pair].node).parts, &members.fields);
        let dropped = (0..parts.len()).map(|index| self.removal(pair, index, members));
        let dropped: Vec<Option<Action>> = dropped.collect::<Result<_, _>>()?;
        let kept =
            parts.iter().zip(&dropped).map(|(part, drop)| drop.is_none().then_some(part.name));
        let new: Vec<&[&str]> = fields.iter().map(|field| &field.names[..]).collect();
        let refuse = |unpaired| self.place(pair).field(unpaired, members, rule);
        let takers = positions(rule, &kept.collect::<Vec<_>>(), &new).map_err(refuse)?;

        let mut provided: Vec<bool> = fields.iter().map(|field| field.has_default).collect();
        takers.iter().flatten().for_each(|&position| provided[position] = true);
        if let Some(missing) = provided.iter().position(|provided| !provided) {
            return Err(refuse(Unpaired::New(missing)));
        }
        let actions =
            takers.iter().zip(dropped).enumerate().filter_map(|(index, (taker, drop))| {
                let Some(position) = *taker else { return drop };
                let origin = Origin { parent: pair, index, name: fields[position].names[0] };
                Some(self.read(origin, position, fields[position].target))
            });
        Ok(Recipe { actions: actions.collect(), changed: !is_identity(&takers, fields.len()) })
    }

    /// How to drop the stored field at `index`, if `members` say that it was removed.
    fn removal(
        &mut self,
        pair: usize,
        index: usize,
        members: &Members,
    ) -> Result<Option<Action>, Error> {
        let part = &self.stored.node(self.pairs[pair].node).parts[index];
        let (node, has_custom) = (part.node, self.stored.node(part.node).has_custom);
        for Removed { name, typed } in members.removed.iter().filter(|it| it.name == part.name) {
            let discard = match *typed {
                None if has_custom => return Err(self.place(pair).endless(index)),
                None => None,
                Some((target, _)) if !self.is_same(node, target) => continue,
                Some((_, discard)) => has_custom.then_some(Action::Discard(discard)),
            };
            let namesake = members.fields.iter().find(|field| field.names.contains(name));
            if let Some(field) = namesake.filter(|field| self.is_same(node, field.target)) {
                return Err(self.place(pair).ambiguous(name, field.target));
            }
            return Ok(discard.or(Some(Action::Skip { node })));
        }
        Ok(None)
    }

    fn variants(
        &mut self,
        pair: usize,
        rule: Rule,
        variants: Vec<Variant>,
    ) -> Result<Recipe, Error> {
        let parts = &self.stored.node(self.pairs[pair].node).parts;
        let stored: Vec<Option<&str>> = parts.iter().map(|part| Some(part.name)).collect();
        let new: Vec<&[&str]> = variants.iter().map(|variant| &variant.names[..]).collect();
        let takers = positions(rule, &stored, &new)
            .map_err(|unpaired| self.place(pair).variant(unpaired, &variants, rule))?;
        // Even with variants added at the end, an index past the stored ones must be refused.
        let changed = !is_identity(&takers, variants.len());
        let mut variants: Vec<Option<Variant>> = variants.into_iter().map(Some).collect();
        let actions = takers.into_iter().enumerate().filter_map(|(index, taker)| {
            let (position, Variant { names, members }) = (taker?, variants[taker?].take()?);
            let origin = Some(Origin { parent: pair, index, name: names[0] });
            let recipe = self.add(parts[index].node, origin, Task::Variant(rule, members));
            Some(Action::Read { position, recipe })
        });
        Ok(Recipe { changed, actions: actions.collect() })
    }

    /// Has the stored part at `origin` read as a `target`, which is at `position` in its Rust type.
    fn read(&mut self, origin: Origin, position: usize, target: Target) -> Action {
        let node = self.stored.node(self.pairs[origin.parent].node).parts[origin.index].node;
        Action::Read { position, recipe: self.pair_with(node, target, Some(origin)) }
    }

    fn pair_with(&mut self, node: usize, target: Target, origin: Option<Origin>) -> usize {
        let next = self.pairs.len();
        match *self.known.entry((node, target.id)).or_insert(next) {
            pair if pair == next => self.add(node, origin, Task::Type(target)),
            pair => pair,
        }
    }

    fn add(&mut self, node: usize, origin: Option<Origin>, task: Task) -> usize {
        self.pending.push((self.pairs.len(), task));
        self.pairs.push(Pair { node, origin, recipe: Recipe::default() });
        self.pairs.len() - 1
    }

    /// Descriptions are canonical, so two types are the same exactly if their texts are.
    fn is_same(&mut self, node: usize, target: Target) -> bool {
        let text = self.texts.entry(target.id).or_insert_with(|| (target.describe)().to_string());
        self.stored.text_within(node, text.len()).is_some_and(|stored| stored == *text)
    }

    fn place(&self, pair: usize) -> Place<'a> {
        let Pair { node, origin, .. } = self.pairs[pair];
        let origins = std::iter::successors(origin, |origin| self.pairs[origin.parent].origin);
        let mut path = String::new();
        for Origin { parent, index, name } in origins.collect::<Vec<_>>().into_iter().rev() {
            extend(&mut path, self.stored.node(self.pairs[parent].node).kind, index, name);
        }
        Place { stored: self.stored, node, path }
    }
}

/// For each stored field or variant that is kept, its position in the Rust type.
fn positions(
    rule: Rule,
    stored: &[Option<&str>],
    new: &[&[&str]],
) -> Result<Vec<Option<usize>>, Unpaired> {
    if rule == Rule::ByName {
        return names::by_name(stored, new);
    }
    let stored: Vec<&str> = stored.iter().flatten().copied().collect();
    names::in_order(&stored, new).map(|()| (0..new.len()).map(Some).collect())
}

fn is_identity(positions: &[Option<usize>], len: usize) -> bool {
    positions.iter().copied().eq((0..len).map(Some))
}
