//! The `where` clause of a derived implementation.
//!
//! Bounds go on type parameters, not on field types, which would never resolve for a recursive type.

use proc_macro2::TokenStream;
use quote::quote;
use syn::visit::{self, Visit};
use syn::{GenericArgument, Generics, PathArguments, Type, TypePath, WherePredicate, parse_quote};

use super::Side;
use super::item::Item;
use crate::changes::Fallback;
use crate::options::Mode;

impl Item<'_> {
    /// `impl<..> #implemented for Type<..> where ..`, with the bounds that `sides` need.
    pub(super) fn header(&self, implemented: &TokenStream, sides: &[Side]) -> TokenStream {
        let mut generics = self.input.generics.clone();
        generics
            .make_where_clause()
            .predicates
            .extend(sides.iter().flat_map(|&side| self.bounds(side)));
        let (parameters, arguments, bounds) = generics.split_for_impl();
        let name = &self.input.ident;
        quote! {
            #[automatically_derived]
            impl #parameters #implemented for #name #arguments #bounds
        }
    }

    fn bounds(&self, side: Side) -> Vec<WherePredicate> {
        let codec = &self.codec;
        let mut bounds = Vec::new();
        if self.options.plain {
            bounds.push(parse_quote!(Self: #codec::layout::Plain));
        }
        let explicit = if side == Side::Encode {
            &self.options.encode_bound
        } else {
            &self.options.decode_bound
        };
        if let Some(explicit) = explicit {
            bounds.extend(explicit.iter().cloned());
            return bounds;
        }
        let mut types: Vec<(&Type, Mode)> =
            self.fields().map(|field| (field.ty, field.mode)).collect();
        if side == Side::Decode {
            // A field with a bare `default` needs `Default`, as a skipped one does.
            let defaults =
                self.fields().filter(|field| matches!(field.default, Some(Fallback::Default)));
            types.extend(defaults.map(|field| (field.ty, Mode::Skip)));
            let removed = self.variants.iter().flat_map(|variant| &variant.removed);
            types.extend(removed.filter_map(|field| Some((field.ty.as_ref()?, Mode::Native))));
        }
        for (ty, mode) in types {
            let mut uses =
                Uses { generics: &self.input.generics, parameters: Vec::new(), keys: Vec::new() };
            uses.visit_type(ty);
            let own = self.trait_path(side);
            match (mode, side) {
                _ if uses.parameters.is_empty() => {}
                (Mode::Native, _) => {
                    bounds.extend(uses.parameters.iter().map(|used| parse_quote!(#used: #own)));
                    bounds.extend(uses.keys.into_iter().filter(|_| side == Side::Decode));
                }
                (Mode::Serde, Side::Encode) => {
                    bounds.push(parse_quote!(#ty: #codec::hooks::serde::Serialize))
                }
                (Mode::Serde, Side::Decode) => {
                    bounds.push(parse_quote!(#ty: #codec::hooks::serde::DeserializeOwned))
                }
                (Mode::Skip, Side::Encode) => {}
                (Mode::Skip, Side::Decode) => {
                    bounds.push(parse_quote!(#ty: ::core::default::Default))
                }
            }
        }
        bounds
    }
}

/// How a field's type uses the type parameters.
struct Uses<'a> {
    generics: &'a Generics,
    /// Such as `T`, `T::Item` and `Serde<T>`.
    parameters: Vec<&'a TypePath>,
    /// What the standard maps and sets need of generic keys.
    keys: Vec<WherePredicate>,
}

impl Uses<'_> {
    fn is_parameter(&self, ty: &TypePath) -> bool {
        match &ty.qself {
            Some(qualified) => {
                matches!(&*qualified.ty, Type::Path(base) if self.is_parameter(base))
            }
            None => self
                .generics
                .type_params()
                .any(|parameter| parameter.ident == ty.path.segments[0].ident),
        }
    }
}

impl<'a> Visit<'a> for Uses<'a> {
    fn visit_type_path(&mut self, ty: &'a TypePath) {
        if self.is_parameter(ty) {
            return self.parameters.push(ty);
        }
        let Some(last) = ty.path.segments.last().filter(|last| last.ident != "PhantomData") else {
            return;
        };
        if last.ident == "Serde" {
            // It needs serde's traits of its argument, and not ours.
            let before = self.parameters.len();
            visit::visit_type_path(self, ty);
            let is_generic = self.parameters.drain(before..).next().is_some();
            return self.parameters.extend(is_generic.then_some(ty));
        }
        if let PathArguments::AngleBracketed(arguments) = &last.arguments
            && let Some(GenericArgument::Type(key)) = arguments.args.first()
        {
            self.keys.extend(match last.ident.to_string().as_str() {
                "HashMap" | "HashSet" => {
                    Some(parse_quote!(#key: ::core::cmp::Eq + ::core::hash::Hash))
                }
                "BTreeMap" | "BTreeSet" | "BinaryHeap" => {
                    Some(parse_quote!(#key: ::core::cmp::Ord))
                }
                _ => None,
            });
        }
        visit::visit_type_path(self, ty);
    }
}
