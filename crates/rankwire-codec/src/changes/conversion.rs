//! Reading by a plan: all of this module that is generic over `Decode`.

use std::marker::PhantomData;

use super::outline::{Removed, Target};
use super::plan::{Plan, Recipes};
use super::planner;
use crate::decoder::Source;
use crate::description::Description;
use crate::{Decode, Decoder, Error, Limits};

/// Reads records of a stored type as `T`, which may be a later version of that type.
#[derive(Debug)]
pub struct Conversion<'a, T> {
    recipes: Recipes<'a>,
    target: PhantomData<fn() -> T>,
}

impl<'a, T: Decode> Conversion<'a, T> {
    /// Pairs `T` with the type that has the description `stored`. If that is `T` itself, there is
    /// nothing to convert: `hooks::read_record` reads it, whether or not its description parses.
    ///
    /// # Errors
    ///
    /// If they differ in a way that the attributes of `T` do not allow, or `stored` is invalid.
    pub fn unless_same(stored: &'a str) -> Result<Option<Self>, Error> {
        (stored != T::describe().to_string()).then(|| Self::new(stored)).transpose()
    }

    /// Likewise, also for `T` itself.
    pub fn new(stored: &'a str) -> Result<Self, Error> {
        let recipes = planner::plan(Description::parse(stored)?, Target::of::<T>())?;
        Ok(Self { recipes, target: PhantomData })
    }

    /// Decodes the record at the start of `input`, and moves `input` past it.
    #[inline]
    pub fn read_record(&self, input: &mut &[u8], limits: Limits) -> Result<T, Error> {
        let mut decoder = Decoder::new(input, &[], Source::Here(&[]), limits);
        let value = Plan::new(&self.recipes, 0).whole(&mut decoder)?;
        *input = decoder.skeleton;
        Ok(value)
    }
}

impl Plan<'_> {
    /// What [`Decode::decode`] is to an unchanged type.
    #[inline]
    pub fn read<T: Decode>(self, decoder: &mut Decoder<'_>) -> Result<T, Error> {
        if self.is_changed() { T::decode_converted(decoder, self) } else { T::decode(decoder) }
    }

    /// What [`Decode::decode_into`] is to an unchanged type.
    #[inline]
    pub fn read_into<T: Decode>(
        self,
        value: &mut T,
        decoder: &mut Decoder<'_>,
    ) -> Result<(), Error> {
        match self.is_changed() {
            true => value.decode_converted_into(decoder, self),
            false => value.decode_into(decoder),
        }
    }

    /// What [`Decoder::whole`] is to an unchanged type. Stored values have no regions to wait for.
    #[inline]
    pub fn whole<T: Decode>(self, decoder: &mut Decoder<'_>) -> Result<T, Error> {
        let mut value: T = self.read(decoder)?;
        value.finish_decode()?;
        Ok(value)
    }
}

impl Target {
    /// The type `T`.
    pub fn of<T: Decode>() -> Self {
        Self { id: typeid::of::<T>(), describe: T::describe, outline: T::decode_outline }
    }
}

impl Removed {
    /// The field `name`, if it was stored as a `T`.
    pub fn typed<T: Decode>(name: &'static str) -> Self {
        Self { name, typed: Some((Target::of::<T>(), |decoder| T::decode(decoder).map(drop))) }
    }
}
