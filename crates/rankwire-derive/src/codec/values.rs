//! `Encode` and `Decode` for structs and enums.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{DeriveInput, Error};

use super::Side;
use super::conversion::conversion;
use super::item::{Item, Variant};
use crate::options::{Field, Mode};

pub(crate) fn encode(input: &DeriveInput) -> syn::Result<TokenStream> {
    let item = Item::parse(input)?;
    let codec = &item.codec;
    let header = item.header(&item.trait_path(Side::Encode), &[Side::Encode]);
    let (description, done) = (describe(&item, Side::Encode), item.result(quote!(())));
    let trivial_copy = item.options.trivial_copy;
    let borrow = (!item.is_packed).then(|| quote!(ref));
    let body = item.each_variant(quote!(#borrow), |index, variant| {
        let tag = item.is_enum.then(|| quote!(__encoder.variant(#index);));
        let fields = variant.sent().map(|Field { ty, binding, mode, .. }| match mode {
            Mode::Serde => quote!(#codec::hooks::serde::encode::<#ty>(&#binding, __encoder)?;),
            _ if item.is_packed => quote!(__encoder.copy::<#ty>(&#binding)?;),
            _ => quote!(<#ty as #codec::Encode>::encode(#binding, __encoder)?;),
        });
        quote!(#tag #(#fields)* ::core::result::Result::Ok(()))
    });
    Ok(quote! {
        #header {
            const TRIVIAL_COPY: ::core::primitive::bool = #trivial_copy;
            #description

            #[inline]
            fn encode<'__a>(&'__a self, __encoder: &mut #codec::Encoder<'__a>) -> #done {
                #body
            }
        }
    })
}

pub(crate) fn decode(input: &DeriveInput) -> syn::Result<TokenStream> {
    let item = Item::parse(input)?;
    refuse_references(&item)?;
    let codec = &item.codec;
    let header = item.header(&item.trait_path(Side::Decode), &[Side::Decode]);
    let (description, later_steps) = (describe(&item, Side::Decode), lend_and_finish(&item));
    let (built, done) = (item.result(quote!(Self)), item.result(quote!(())));

    let fresh = |Field { ty, mode, .. }: &Field<'_>| match mode {
        Mode::Native if item.is_packed => quote!(__decoder.whole::<#ty>()?),
        Mode::Native => quote!(<#ty as #codec::Decode>::decode(__decoder)?),
        Mode::Serde => quote!(#codec::hooks::serde::decode::<#ty>(__decoder)?),
        Mode::Skip => quote!(<#ty as ::core::default::Default>::default()),
    };
    let build = |variant: &Variant<'_>| {
        let value = variant.build(fresh);
        quote!(::core::result::Result::Ok(#value))
    };
    let refill = |variant: &Variant<'_>| {
        let fields = variant.fields.iter().map(|field @ Field { ty, binding, .. }| {
            if field.mode == Mode::Native {
                return quote!(<#ty as #codec::Decode>::decode_into(#binding, __decoder)?;);
            }
            let value = fresh(field);
            quote!(*#binding = #value;)
        });
        let (pattern, fields) = (variant.pattern(&quote!(ref mut)), quote!(#(#fields)*));
        let body = quote!({ #fields ::core::result::Result::Ok(()) });
        let value = variant.build(fresh);
        if item.is_packed {
            quote!({ *self = #value; ::core::result::Result::Ok(()) })
        } else if item.is_enum {
            quote!(if let #pattern = *self #body else { *self = #value; ::core::result::Result::Ok(()) })
        } else {
            quote!({ let #pattern = *self; #body })
        }
    };
    let (decode, decode_into) = (by_index(&item, build), by_index(&item, refill));
    let conversion = conversion(&item);
    Ok(quote! {
        #header {
            #description

            #[inline]
            fn decode(__decoder: &mut #codec::Decoder<'_>) -> #built {
                #decode
            }

            #[inline]
            #[allow(irrefutable_let_patterns)]
            fn decode_into(&mut self, __decoder: &mut #codec::Decoder<'_>) -> #done {
                #decode_into
            }

            #later_steps
            #conversion
        }
    })
}

/// Reads a variant's index, if there is one, and runs that variant's `arm`.
fn by_index(item: &Item<'_>, arm: impl Fn(&Variant<'_>) -> TokenStream) -> TokenStream {
    let (count, arms) = (item.variants.len(), item.variants.iter().map(arm));
    if !item.is_enum {
        return quote!(#(#arms)*);
    }
    let indices = 0..count;
    quote! {
        match __decoder.variant(#count)? {
            #(#indices => #arms,)*
            _ => ::core::unreachable!("the decoder checks the index"),
        }
    }
}

pub(super) fn lend_and_finish(item: &Item<'_>) -> TokenStream {
    let codec = &item.codec;
    let each_field = |call: &dyn Fn(&Field<'_>) -> TokenStream, end: TokenStream| {
        // The fields of a packed struct are decoded whole.
        if item.is_packed {
            return end;
        }
        item.each_variant(quote!(ref mut), |_, variant| {
            let calls = variant.fields.iter().filter(|field| field.mode == Mode::Native).map(call);
            quote!(#(#calls;)* #end)
        })
    };
    let lend = each_field(
        &|Field { ty, binding, .. }| quote!(<#ty as #codec::Decode>::lend_regions(#binding, __regions)),
        quote!(),
    );
    let last_step = match &item.options.finish {
        Some(function) => quote!(#function(self)),
        None => quote!(::core::result::Result::Ok(())),
    };
    let finish = each_field(
        &|Field { ty, binding, .. }| quote!(<#ty as #codec::Decode>::finish_decode(#binding)?),
        last_step,
    );
    let done = item.result(quote!(()));
    quote! {
        #[inline]
        fn lend_regions<'__a>(&'__a mut self, __regions: &mut #codec::Regions<'__a>) {
            #lend
        }

        #[inline]
        fn finish_decode(&mut self) -> #done {
            #finish
        }
    }
}

/// The `describe` function and, for a struct that turns out to be `Plain`, the proof of that.
fn describe(item: &Item<'_>, side: Side) -> TokenStream {
    let (codec, own) = (&item.codec, item.trait_path(side));
    let fields = item.variants.iter().map(|variant| {
        let fields = variant.sent().map(|Field { name, ty, mode, .. }| match mode {
            Mode::Serde => quote!((#name, #codec::hooks::serde::describe())),
            _ => quote!((#name, <#ty as #own>::describe())),
        });
        quote!(::std::vec![#(#fields),*])
    });
    let names = item.variants.iter().map(|variant| &variant.name);
    let schema = if item.is_enum {
        quote!(#codec::Schema::enumeration::<Self>(|| ::std::vec![#((#names, #fields)),*]))
    } else {
        quote!(#codec::Schema::structure::<Self>(|| #(#fields)*))
    };
    // A field with an implementation or a check of its own is not plain, and must not be bypassed.
    let types = item.fields().map(|field| field.ty);
    let proof = item.may_be_plain().then(|| {
        quote! {
            const PLAIN: ::core::option::Option<#codec::hooks::IsPlain<Self>> = {
                #[allow(unused_imports)]
                use #codec::hooks::NotPlain as _;
                if true #(&& <#types as #own>::PLAIN.is_some())* {
                    #codec::hooks::Probe::<Self>::PLAIN
                } else {
                    ::core::option::Option::None
                }
            };
        }
    });
    quote!(#proof fn describe() -> #codec::Schema { #schema })
}

pub(super) fn refuse_references(item: &Item<'_>) -> syn::Result<()> {
    let is_reference = |field: &&Field<'_>| {
        field.mode != Mode::Skip && matches!(field.ty, syn::Type::Reference(_))
    };
    item.fields().find(is_reference).map_or(Ok(()), |field| {
        let message = "a reference cannot be received: use its owned form, such as `String` or \
                       `Vec<T>`, which has the same fingerprint";
        Err(Error::new_spanned(field.ty, message))
    })
}
