//! A struct or an enum with its `#[rankwire(..)]` attributes, as a list of variants.

use std::collections::HashSet;

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Attribute, Data, DeriveInput, Error, Ident, LitStr, Member, Token, WherePredicate};
use syn::{ext::IdentExt, meta::ParseNestedMeta, punctuated::Punctuated};

use super::Side;
use crate::attributes::{each_option, has_repr};

pub(super) type Bounds = Punctuated<WherePredicate, Token![,]>;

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

#[derive(Default)]
pub(super) struct Options {
    pub(super) plain: bool,
    pub(super) trivial_copy: bool,
    pub(super) finish: Option<syn::ExprPath>,
    pub(super) encode_bound: Option<Bounds>,
    pub(super) decode_bound: Option<Bounds>,
}

pub(super) struct Variant<'a> {
    pub(super) name: String,
    pub(super) path: TokenStream,
    pub(super) fields: Vec<Field<'a>>,
}

pub(super) struct Field<'a> {
    pub(super) name: String,
    pub(super) member: Member,
    /// What the variant's pattern binds it to.
    pub(super) binding: Ident,
    pub(super) ty: &'a syn::Type,
    pub(super) mode: Mode,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    Native,
    Serde,
    Skip,
}

impl<'a> Item<'a> {
    pub(super) fn parse(input: &'a DeriveInput) -> syn::Result<Self> {
        let variants: Vec<Variant<'_>> = match &input.data {
            Data::Struct(data) => {
                vec![Variant {
                    name: String::new(),
                    path: quote!(Self),
                    fields: fields(&data.fields)?,
                }]
            }
            Data::Enum(data) => data.variants.iter().map(variant).collect::<syn::Result<_>>()?,
            Data::Union(data) => {
                let message = "a union cannot be sent, because nothing says which field it holds";
                return Err(Error::new_spanned(data.union_token, message));
            }
        };
        let is_enum = matches!(input.data, Data::Enum(_));
        let options = options(&input.attrs)?;
        let (codec, is_packed) =
            (crate::paths::codec(&input.attrs)?, has_repr(&input.attrs, "packed")?);
        refuse_repeats(variants.iter().map(|variant| &variant.name), "variants", &input.ident)?;
        for variant in &variants {
            refuse_repeats(variant.sent().map(|field| &field.name), "fields", &input.ident)?;
        }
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

fn options(attributes: &[Attribute]) -> syn::Result<Options> {
    let mut options = Options::default();
    let bounds = |meta: &ParseNestedMeta<'_>| {
        meta.value()?.parse::<LitStr>()?.parse_with(Bounds::parse_terminated)
    };
    each_option(attributes, |key, meta| {
        match key {
            "plain" => options.plain = true,
            "trivial_copy" => options.trivial_copy = true,
            "finish" => options.finish = Some(meta.value()?.parse()?),
            "encode_bound" => options.encode_bound = Some(bounds(meta)?),
            "decode_bound" => options.decode_bound = Some(bounds(meta)?),
            "crate" => drop(meta.value()?.parse::<syn::Path>()?),
            _ => {
                return Err(meta.error(
                    "a type takes `plain`, `trivial_copy`, `finish`, `encode_bound`, \
                     `decode_bound` or `crate`",
                ));
            }
        }
        Ok(())
    })?;
    Ok(options)
}

fn variant(variant: &syn::Variant) -> syn::Result<Variant<'_>> {
    let ident = &variant.ident;
    let mut name = ident.unraw().to_string();
    each_option(&variant.attrs, |key, meta| match key {
        "rename" => new_name(meta).map(|new| name = new),
        _ => Err(meta.error("a variant takes only `rename`")),
    })?;
    Ok(Variant { name, path: quote!(Self::#ident), fields: fields(&variant.fields)? })
}

fn fields(fields: &syn::Fields) -> syn::Result<Vec<Field<'_>>> {
    let parsed = fields.iter().zip(fields.members()).enumerate().map(|(index, (field, member))| {
        let mut name =
            field.ident.as_ref().map_or(index.to_string(), |name| name.unraw().to_string());
        let mut mode = Mode::Native;
        each_option(&field.attrs, |key, meta| {
            match key {
                "skip" | "serde" if mode != Mode::Native => {
                    return Err(meta.error("a field takes only one of `skip` and `serde`"));
                }
                "skip" => mode = Mode::Skip,
                "serde" => mode = Mode::Serde,
                "rename" => name = new_name(meta)?,
                _ => return Err(meta.error("a field takes `skip`, `serde` or `rename`")),
            }
            Ok(())
        })?;
        let binding = format_ident!("__field{index}");
        Ok(Field { name, member, binding, ty: &field.ty, mode })
    });
    parsed.collect()
}

fn new_name(meta: &ParseNestedMeta<'_>) -> syn::Result<String> {
    let name = meta.value()?.parse::<LitStr>()?.value();
    if name.is_empty() || !name.chars().all(|letter| letter.is_alphanumeric() || letter == '_') {
        return Err(meta.error("a name consists of letters, digits and underscores"));
    }
    Ok(name)
}

/// Two equal names would give a fingerprint that does not tell their order.
fn refuse_repeats<'a>(
    mut names: impl Iterator<Item = &'a String>,
    what: &str,
    owner: &Ident,
) -> syn::Result<()> {
    let mut seen = HashSet::new();
    names.find(|&name| !seen.insert(name)).map_or(Ok(()), |name| {
        Err(Error::new_spanned(owner, format_args!("two {what} are named `{name}`")))
    })
}
