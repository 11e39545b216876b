//! What `#[rankwire(..)]` can say of a type and of its fields. Every derive reads the same options.

use std::collections::HashSet;

use quote::format_ident;
use syn::{Attribute, Error, Ident, LitStr, Member, Token, WherePredicate};
use syn::{ext::IdentExt, meta::ParseNestedMeta, punctuated::Punctuated};

use crate::attributes::{each_option, stored_name};
use crate::changes::{self, Fallback, Removed};

pub(crate) type Bounds = Punctuated<WherePredicate, Token![,]>;

#[derive(Default)]
pub(crate) struct Options {
    pub(crate) plain: bool,
    pub(crate) trivial_copy: bool,
    pub(crate) finish: Option<syn::ExprPath>,
    pub(crate) encode_bound: Option<Bounds>,
    pub(crate) decode_bound: Option<Bounds>,
    pub(crate) by_name: bool,
    pub(crate) removed: Vec<Removed>,
}

pub(crate) struct Field<'a> {
    pub(crate) name: String,
    pub(crate) member: Member,
    /// What the variant's pattern binds it to.
    pub(crate) binding: Ident,
    pub(crate) ty: &'a syn::Type,
    pub(crate) mode: Mode,
    /// Its former names.
    pub(crate) was: Vec<LitStr>,
    /// Its value where a stored type lacks it.
    pub(crate) default: Option<Fallback>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    Native,
    Serde,
    Skip,
}

pub(crate) fn options(attributes: &[Attribute]) -> syn::Result<Options> {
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
            "by_name" => options.by_name = true,
            "removed" => options.removed = changes::removed(meta)?,
            "crate" => drop(meta.value()?.parse::<syn::Path>()?),
            _ => {
                return Err(meta.error(
                    "a type takes `plain`, `trivial_copy`, `finish`, `encode_bound`, \
                     `decode_bound`, `by_name`, `removed` or `crate`",
                ));
            }
        }
        Ok(())
    })?;
    Ok(options)
}

pub(crate) fn fields(fields: &syn::Fields) -> syn::Result<Vec<Field<'_>>> {
    let parsed = fields.iter().zip(fields.members()).enumerate().map(|(index, (field, member))| {
        let mut name =
            field.ident.as_ref().map_or(index.to_string(), |name| name.unraw().to_string());
        let (mut mode, mut was, mut default) = (Mode::Native, Vec::new(), None);
        each_option(&field.attrs, |key, meta| {
            match key {
                "skip" | "serde" if mode != Mode::Native => {
                    return Err(meta.error("a field takes only one of `skip` and `serde`"));
                }
                "skip" => mode = Mode::Skip,
                "serde" => mode = Mode::Serde,
                "rename" => name = new_name(meta)?,
                "was" => was = changes::former_names(meta)?,
                "default" => default = Some(changes::fallback(meta)?),
                _ => {
                    return Err(
                        meta.error("a field takes `skip`, `serde`, `rename`, `was` or `default`")
                    );
                }
            }
            if mode == Mode::Skip && (default.is_some() || !was.is_empty()) {
                return Err(meta.error(
                    "a field with `skip` is never read, so it takes neither `was` nor `default`; \
                     if it used to be stored, list it in `removed`",
                ));
            }
            Ok(())
        })?;
        let binding = format_ident!("__field{index}");
        Ok(Field { name, member, binding, ty: &field.ty, mode, was, default })
    });
    parsed.collect()
}

pub(crate) fn new_name(meta: &ParseNestedMeta<'_>) -> syn::Result<String> {
    stored_name(meta.value()?).map(|name| name.value())
}

/// Two equal names would give a fingerprint that does not tell their order.
pub(crate) fn refuse_repeats<'a>(
    mut names: impl Iterator<Item = &'a String>,
    what: &str,
    owner: &Ident,
) -> syn::Result<()> {
    let mut seen = HashSet::new();
    names.find(|&name| !seen.insert(name)).map_or(Ok(()), |name| {
        Err(Error::new_spanned(owner, format_args!("two {what} are named `{name}`")))
    })
}
