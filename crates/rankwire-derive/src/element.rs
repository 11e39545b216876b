//! `#[derive(Element)]` and `#[derive(Plain)]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, Error, Generics, parse_quote};

use crate::attributes::has_repr;
use crate::options::{self, Field, Mode};

pub(crate) fn element(input: &DeriveInput) -> syn::Result<TokenStream> {
    let layout = crate::paths::layout(&input.attrs)?;
    let fields = fields(input)?;
    let generics = bounded(input, &fields, &quote!(#layout::Element));
    let (parameters, arguments, bounds) = generics.split_for_impl();
    let name = &input.ident;
    let types: Vec<_> = fields.iter().map(|field| field.ty).collect();
    let members: Vec<_> = fields.iter().map(|field| &field.member).collect();
    let bindings: Vec<_> = fields.iter().map(|field| &field.binding).collect();
    let names = fields.iter().map(|field| &field.name);
    Ok(quote! {
        // SAFETY: a struct of elements is valid for any bytes, and the compiler gives the offsets.
        // The closure does not compile if a later attribute macro has added or changed a field.
        #[automatically_derived]
        unsafe impl #parameters #layout::Element for #name #arguments #bounds {
            const SHAPE: &'static #layout::Shape = {
                #[allow(clippy::unused_unit)]
                let _ = |Self { #(#members: #bindings),* }: Self| -> (#(#types,)*) { (#(#bindings,)*) };
                &#layout::Shape::structure(
                    ::core::mem::size_of::<Self>(),
                    &[#(#layout::Field::new(
                        #names,
                        ::core::mem::offset_of!(Self, #members),
                        <#types as #layout::Element>::SHAPE,
                    )),*],
                )
            };
        }
    })
}

pub(crate) fn plain(input: &DeriveInput) -> syn::Result<TokenStream> {
    let layout = crate::paths::layout(&input.attrs)?;
    let fields = fields(input)?;
    if !(has_repr(&input.attrs, "C")? || has_repr(&input.attrs, "transparent")?) {
        return Err(Error::new_spanned(
            &input.ident,
            "a plain struct needs `#[repr(C)]`, so that every build puts its fields in one order",
        ));
    }
    let generics = bounded(input, &fields, &quote!(#layout::Plain));
    let (parameters, arguments, bounds) = generics.split_for_impl();
    let name = &input.ident;
    let message = format!("`{name}` has padding, so it cannot be plain: fill the gaps with fields");
    let check = input
        .generics
        .params
        .is_empty()
        .then(|| quote!(const _: () = <#name as #layout::Plain>::NO_PADDING;));
    Ok(quote! {
        // SAFETY: every view of a plain value as bytes evaluates `NO_PADDING` first.
        #[automatically_derived]
        unsafe impl #parameters #layout::Plain for #name #arguments #bounds {
            const NO_PADDING: () =
                ::core::assert!(!<Self as #layout::Element>::SHAPE.is_padded(), #message);
        }
        #check
    })
}

fn fields(input: &DeriveInput) -> syn::Result<Vec<Field<'_>>> {
    let Data::Struct(data) = &input.data else {
        return Err(Error::new_spanned(
            &input.ident,
            "only a struct can be an element, which must be valid for any bytes; \
             derive `Encode` and `Decode` to send an enum",
        ));
    };
    options::options(&input.attrs)?;
    let fields = options::fields(&data.fields)?;
    options::refuse_repeats(fields.iter().map(|field| &field.name), "fields", &input.ident)?;
    match fields.iter().find(|field| field.mode != Mode::Native) {
        Some(field) => Err(Error::new_spanned(
            field.ty,
            "every field of an element is sent as it is, so none can have `skip` or `serde`",
        )),
        None => Ok(fields),
    }
}

/// The input's generics, with `bound` on the type of every field.
fn bounded(input: &DeriveInput, fields: &[Field<'_>], bound: &TokenStream) -> Generics {
    let mut generics = input.generics.clone();
    let predicates = &mut generics.make_where_clause().predicates;
    for Field { ty, .. } in fields {
        predicates.push(parse_quote!(#ty: #bound));
    }
    if !input.generics.params.is_empty() {
        predicates.push(parse_quote! {
            Self: ::core::marker::Copy + ::core::marker::Send + ::core::marker::Sync + 'static
        });
    }
    generics
}
