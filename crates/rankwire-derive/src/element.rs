//! `#[derive(Element)]` and `#[derive(Plain)]`.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{Data, DeriveInput, Error, Fields, Generics, ext::IdentExt, parse_quote};

use crate::attributes::has_repr;

pub(crate) fn element(input: &DeriveInput) -> syn::Result<TokenStream> {
    let layout = crate::paths::layout(&input.attrs)?;
    let fields = fields(input)?;
    let generics = bounded(input, fields, &quote!(#layout::Element));
    let (parameters, arguments, bounds) = generics.split_for_impl();
    let name = &input.ident;
    let types: Vec<&syn::Type> = fields.iter().map(|field| &field.ty).collect();
    let members: Vec<syn::Member> = fields.members().collect();
    let names = members.iter().map(|member| match member {
        syn::Member::Named(name) => name.unraw().to_string(),
        syn::Member::Unnamed(index) => index.to_token_stream().to_string(),
    });
    let bindings: Vec<_> = (0..fields.len()).map(|index| format_ident!("__field{index}")).collect();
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
    let generics = bounded(input, fields, &quote!(#layout::Plain));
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

fn fields(input: &DeriveInput) -> syn::Result<&Fields> {
    match &input.data {
        Data::Struct(data) => Ok(&data.fields),
        Data::Enum(_) | Data::Union(_) => Err(Error::new_spanned(
            &input.ident,
            "only a struct can be an element, which must be valid for any bytes; \
             derive `Encode` and `Decode` to send an enum",
        )),
    }
}

/// The input's generics, with `bound` on the type of every field.
fn bounded(input: &DeriveInput, fields: &Fields, bound: &TokenStream) -> Generics {
    let mut generics = input.generics.clone();
    let predicates = &mut generics.make_where_clause().predicates;
    for syn::Field { ty, .. } in fields {
        predicates.push(parse_quote!(#ty: #bound));
    }
    if !input.generics.params.is_empty() {
        predicates.push(parse_quote! {
            Self: ::core::marker::Copy + ::core::marker::Send + ::core::marker::Sync + 'static
        });
    }
    generics
}
