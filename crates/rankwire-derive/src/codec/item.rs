//! A struct or an enum with its `#[rankwire(..)]` attributes, as a list of variants.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, Error, LitStr, ext::IdentExt};

use super::Side;
use crate::attributes::{each_option, has_repr};
use crate::changes::{self, Names, Removed};
use crate::options::{Field, Mode, Options, fields, new_name, options, refuse_repeats};

pub(super) struct Item<'a> {
    pub(super) input: &'a DeriveInput,
    /// The path of `rankwire-codec`.
    pub(super) codec: TokenStream,
    pub(super) is_enum: bool,
    /// Whether its fields may be unaligned, so that they are copied and never borrowed.
    pub(super) is_packed: bool,
    /// A struct has one.
    pub(super) variants: Vec<Variant<'a>>,
    pub(super) options: Options,
}

pub(super) struct Variant<'a> {
    pub(super) name: String,
    pub(super) path: TokenStream,
    pub(super) fields: Vec<Field<'a>>,
    /// Its former names.
    pub(super) was: Vec<LitStr>,
    /// The fields that it no longer has.
    pub(super) removed: Vec<Removed>,
}

impl<'a> Item<'a> {
    pub(super) fn parse(input: &'a DeriveInput) -> syn::Result<Self> {
        let mut options = options(&input.attrs)?;
        let variants: Vec<Variant<'_>> = match &input.data {
            Data::Struct(data) => {
                vec![Variant {
                    name: String::new(),
                    path: quote!(Self),
                    fields: fields(&data.fields)?,
                    was: Vec::new(),
                    removed: std::mem::take(&mut options.removed),
                }]
            }
            Data::Enum(data) => data.variants.iter().map(variant).collect::<syn::Result<_>>()?,
            Data::Union(data) => {
                let message = "a union cannot be sent, because nothing says which field it holds";
                return Err(Error::new_spanned(data.union_token, message));
            }
        };
        let is_enum = matches!(input.data, Data::Enum(_));
        if let Some(removed) = options.removed.first() {
            let message = "`removed` lists fields, so it goes on their variant; a variant cannot \
                           be removed, because a stored value may hold it";
            return Err(Error::new(removed.name.span(), message));
        }
        let (codec, is_packed) =
            (crate::paths::codec(&input.attrs)?, has_repr(&input.attrs, "packed")?);
        refuse_repeats(variants.iter().map(|variant| &variant.name), "variants", &input.ident)?;
        for variant in &variants {
            refuse_repeats(variant.sent().map(|field| &field.name), "fields", &input.ident)?;
            let names =
                variant.sent().map(|Field { name, was, ty, .. }| Names { name, was, ty: Some(ty) });
            changes::check(&names.collect::<Vec<_>>(), &variant.removed, "fields")?;
        }
        let names = variants.iter().map(|Variant { name, was, .. }| Names { name, was, ty: None });
        changes::check(&names.collect::<Vec<_>>(), &[], "variants")?;
        let item = Self { input, codec, is_enum, is_packed, variants, options };
        if item.options.plain && !item.may_be_plain() {
            let message = "only a struct without `finish`, `skip` and `serde` can be `plain`";
            return Err(Error::new_spanned(&input.ident, message));
        }
        Ok(item)
    }

    pub(super) fn fields(&self) -> impl Iterator<Item = &Field<'a>> {
        self.variants.iter().flat_map(|variant| &variant.fields)
    }

    /// Whether it has any attribute that allows a stored type to differ.
    pub(super) fn is_by_name(&self) -> bool {
        self.options.by_name
            || self.variants.iter().any(|it| !it.was.is_empty() || !it.removed.is_empty())
            || self.fields().any(|field| !field.was.is_empty() || field.default.is_some())
    }

    /// Whether copying its memory would do all that its attributes ask for.
    pub(super) fn may_be_plain(&self) -> bool {
        !self.is_enum
            && self.options.finish.is_none()
            && self.fields().all(|field| field.mode == Mode::Native)
    }

    pub(super) fn trait_path(&self, side: Side) -> TokenStream {
        let codec = &self.codec;
        match side {
            Side::Encode => quote!(#codec::Encode),
            Side::Decode => quote!(#codec::Decode),
        }
    }

    /// `Result<#value, Error>`, whatever the user has imported.
    pub(super) fn result(&self, value: TokenStream) -> TokenStream {
        let codec = &self.codec;
        quote!(::core::result::Result<#value, #codec::Error>)
    }

    /// A `match` on `*self` with `arm` for each variant, whose fields are bound with `mode`.
    pub(super) fn each_variant(
        &self,
        mode: TokenStream,
        arm: impl Fn(usize, &Variant<'a>) -> TokenStream,
    ) -> TokenStream {
        let arms = self.variants.iter().enumerate().map(|(index, variant)| {
            let (pattern, body) = (variant.pattern(&mode), arm(index, variant));
            quote!(#pattern => { #body })
        });
        quote!(match *self { #(#arms)* })
    }
}

impl<'a> Variant<'a> {
    pub(super) fn pattern(&self, mode: &TokenStream) -> TokenStream {
        self.build(|Field { binding, .. }| quote!(#mode #binding))
    }

    /// The variant with `value` for each field, as an expression or a pattern.
    pub(super) fn build(&self, value: impl Fn(&Field<'a>) -> TokenStream) -> TokenStream {
        let path = &self.path;
        let members = self.fields.iter().map(|field| &field.member);
        let values = self.fields.iter().map(value);
        quote!(#path { #(#members: #values),* })
    }

    pub(super) fn sent(&self) -> impl Iterator<Item = &Field<'a>> {
        self.fields.iter().filter(|field| field.mode != Mode::Skip)
    }
}

fn variant(variant: &syn::Variant) -> syn::Result<Variant<'_>> {
    let ident = &variant.ident;
    let mut name = ident.unraw().to_string();
    let (mut was, mut removed) = (Vec::new(), Vec::new());
    each_option(&variant.attrs, |key, meta| match key {
        "rename" => new_name(meta).map(|new| name = new),
        "was" => changes::former_names(meta).map(|names| was = names),
        "removed" => changes::removed(meta).map(|fields| removed = fields),
        _ => Err(meta.error("a variant takes `rename`, `was` or `removed`")),
    })?;
    Ok(Variant { name, path: quote!(Self::#ident), fields: fields(&variant.fields)?, was, removed })
}
