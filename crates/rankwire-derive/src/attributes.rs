//! Reading `#[rankwire(..)]` and `#[repr(..)]`.

use syn::{Attribute, Error, LitStr, Meta, Token};
use syn::{meta::ParseNestedMeta, parse::ParseStream, punctuated::Punctuated};

/// Shows `parse` each option of each `#[rankwire(..)]`, none of which may stand twice.
pub(crate) fn each_option(
    attributes: &[Attribute],
    mut parse: impl FnMut(&str, &ParseNestedMeta<'_>) -> syn::Result<()>,
) -> syn::Result<()> {
    let mut seen = Vec::new();
    named(attributes, "rankwire").try_for_each(|attribute| {
        attribute.parse_nested_meta(|meta| {
            let key = meta.path.require_ident()?.to_string();
            if seen.contains(&key) {
                return Err(meta.error(format_args!("`{key}` is given twice")));
            }
            parse(&key, &meta).map(|()| seen.push(key))
        })
    })
}

/// Reads the name that a field or variant has in descriptions.
pub(crate) fn stored_name(input: ParseStream<'_>) -> syn::Result<LitStr> {
    let literal: LitStr = input.parse()?;
    let name = literal.value();
    if name.is_empty() || !name.chars().all(|letter| letter.is_alphanumeric() || letter == '_') {
        return Err(Error::new(
            literal.span(),
            "a name consists of letters, digits and underscores",
        ));
    }
    Ok(literal)
}

/// Whether some `#[repr(..)]` has the hint `name`.
pub(crate) fn has_repr(attributes: &[Attribute], name: &str) -> syn::Result<bool> {
    for attribute in named(attributes, "repr") {
        let hints = attribute.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated)?;
        if hints.iter().any(|hint| hint.path().is_ident(name)) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn named<'a>(attributes: &'a [Attribute], name: &str) -> impl Iterator<Item = &'a Attribute> {
    attributes.iter().filter(move |attribute| attribute.path().is_ident(name))
}
