//! The hidden methods of `Decode` that read an earlier version of a type.
//!
//! All are `#[inline]`, so only a program that reads checkpoints compiles them to machine code.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;

use super::item::{Item, Variant};
use crate::attributes::has_repr;
use crate::changes::{Fallback, Removed};
use crate::options::{Field, Mode};

pub(super) fn conversion(item: &Item<'_>) -> TokenStream {
    let (codec, outline) = (&item.codec, outline(item));
    let (built, done) = (item.result(quote!(Self)), item.result(quote!(())));
    let parameters = quote!(__decoder: &mut #codec::Decoder<'_>, __plan: #codec::hooks::Plan<'_>);
    let (indices, arms) = (0_usize.., item.variants.iter().map(|variant| build(item, variant)));
    let body = if item.is_enum {
        let arms = indices.zip(arms).map(|(index, arm)| quote!(#index => { #arm }));
        quote! {
            let (__index, __plan) = __plan.variant(__decoder)?;
            match __index { #(#arms)* _ => ::core::unreachable!("the plan is for this enum") }
        }
    } else {
        quote!(#(#arms)*)
    };
    let in_place = may_be_huge(item).then(|| {
        let body = refill(item, &item.variants[0]);
        quote!(#[inline] fn decode_converted_into(&mut self, #parameters) -> #done { #body })
    });
    quote! {
        #[inline]
        fn decode_outline() -> #codec::hooks::Outline {
            #outline
        }

        #[inline]
        fn decode_converted(#parameters) -> #built {
            #body
        }

        #in_place
    }
}

/// A plain struct in a box or a vector never passes through the stack, and so can outgrow it.
fn may_be_huge(item: &Item<'_>) -> bool {
    let has = |hint| has_repr(&item.input.attrs, hint).unwrap_or_default();
    item.may_be_plain() && !item.is_packed && (has("C") || has("transparent"))
}

fn outline(item: &Item<'_>) -> TokenStream {
    let codec = &item.codec;
    let rule = if item.is_by_name() { quote!(ByName) } else { quote!(InOrder) };
    if !item.is_enum {
        let members = members(item, &item.variants[0]);
        return quote!(#codec::hooks::Outline::Struct(#codec::hooks::Rule::#rule, #members));
    }
    let variants = item.variants.iter().map(|variant @ Variant { name, was, .. }| {
        let members = members(item, variant);
        quote!(#codec::hooks::Variant { names: ::std::vec![#name #(, #was)*], members: #members })
    });
    quote!(#codec::hooks::Outline::Enum(#codec::hooks::Rule::#rule, ::std::vec![#(#variants),*]))
}

fn members(item: &Item<'_>, variant: &Variant<'_>) -> TokenStream {
    let codec = &item.codec;
    let fields = variant.sent().map(|Field { name, was, ty, mode, default, .. }| {
        let ty = if *mode == Mode::Serde { quote!(#codec::Serde<()>) } else { quote!(#ty) };
        let has_default = default.is_some();
        quote!(#codec::hooks::Field {
            names: ::std::vec![#name #(, #was)*],
            target: #codec::hooks::Target::of::<#ty>(),
            has_default: #has_default,
        })
    });
    let removed = variant.removed.iter().map(|Removed { name, ty }| match ty {
        Some(ty) => quote!(#codec::hooks::Removed::typed::<#ty>(#name)),
        None => quote!(#codec::hooks::Removed::named(#name)),
    });
    quote!(#codec::hooks::Members {
        fields: ::std::vec![#(#fields),*],
        removed: ::std::vec![#(#removed),*],
    })
}

/// Builds a variant from the stored fields that `__plan` is for.
fn build(item: &Item<'_>, variant: &Variant<'_>) -> TokenStream {
    let codec = &item.codec;
    let read = |Field { ty, mode, .. }: &Field<'_>, plan: TokenStream| match mode {
        Mode::Serde => quote!(#codec::hooks::serde::decode::<#ty>(__decoder)?),
        _ if item.is_packed => quote!(#plan.whole::<#ty>(__decoder)?),
        _ => quote!(#plan.read::<#ty>(__decoder)?),
    };
    let by_name = item.is_by_name();
    let bindings = variant.sent().map(|field| &field.binding);
    let reads = if by_name {
        let each = each_stored(variant, |field @ Field { binding, .. }| {
            let value = read(field, quote!(__part));
            quote!(#binding = ::core::option::Option::Some(#value);)
        });
        quote!(#(let mut #bindings = ::core::option::Option::None;)* #each)
    } else {
        let values = (0_usize..).zip(variant.sent());
        let values = values.map(|(index, field)| read(field, quote!(__plan.part(#index))));
        quote!(#(let #bindings = #values;)*)
    };
    let value = variant.build(|field @ Field { ty, binding, mode, .. }| match default(field) {
        _ if *mode == Mode::Skip => quote!(<#ty as ::core::default::Default>::default()),
        Some(function) => quote!(::core::option::Option::unwrap_or_else(#binding, #function)),
        None if by_name => quote!(#codec::hooks::was_stored(#binding)),
        None => quote!(#binding),
    });
    quote!(#reads ::core::result::Result::Ok(#value))
}

/// Overwrites the fields of `self`, a struct without `skip` and `serde`.
fn refill(item: &Item<'_>, variant: &Variant<'_>) -> TokenStream {
    let count = variant.fields.len();
    let each = each_stored(
        variant,
        |Field { member, ty, .. }| quote!(__part.read_into::<#ty>(&mut self.#member, __decoder)?; __stored[__position] = true;),
    );
    let codec = &item.codec;
    let defaults = variant.fields.iter().enumerate().filter_map(|(index, field)| {
        let (member, function) = (&field.member, default(field)?);
        Some(quote!(if !__stored[#index] { #codec::hooks::assign(&mut self.#member, #function); }))
    });
    quote!(let mut __stored = [false; #count]; #each #(#defaults)* ::core::result::Result::Ok(()))
}

/// Runs `read` for each field that is stored, in the stored order, with its plan in `__part`.
fn each_stored(variant: &Variant<'_>, read: impl Fn(&Field<'_>) -> TokenStream) -> TokenStream {
    let arms = variant.sent().enumerate().map(|(position, field)| {
        let read = read(field);
        quote!(#position => { #read })
    });
    quote! {
        let mut __fields = __plan.fields();
        while let ::core::option::Option::Some((__position, __part)) = __fields.next(__decoder)? {
            match __position { #(#arms)* _ => ::core::unreachable!("the plan is for this type") }
        }
    }
}

/// The function that gives a field its default. A mistake in it is reported at the user's tokens.
fn default(Field { ty, default, .. }: &Field<'_>) -> Option<TokenStream> {
    default.as_ref().map(|fallback| match fallback {
        Fallback::Default => quote_spanned!(ty.span()=> <#ty as ::core::default::Default>::default),
        Fallback::Function(function) => quote!(#function),
    })
}
