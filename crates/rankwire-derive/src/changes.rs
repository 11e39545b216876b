//! The attributes that say how a type has changed: `was`, `default` and `removed`.

use std::collections::HashMap;

use quote::ToTokens;
use syn::{Error, ExprPath, LitStr, Token, Type, meta::ParseNestedMeta, parse::ParseStream};

use crate::attributes::stored_name;

/// Where the value of a field comes from if a stored type lacks it.
pub(crate) enum Fallback {
    Default,
    Function(ExprPath),
}

/// A field that an earlier version had: `"name"`, or `"name" as Type`.
pub(crate) struct Removed {
    pub(crate) name: LitStr,
    pub(crate) ty: Option<Type>,
}

/// The names of a field or a variant.
pub(crate) struct Names<'a> {
    pub(crate) name: &'a str,
    pub(crate) was: &'a [LitStr],
    pub(crate) ty: Option<&'a Type>,
}

pub(crate) fn fallback(meta: &ParseNestedMeta<'_>) -> syn::Result<Fallback> {
    if !meta.input.peek(Token![=]) {
        return Ok(Fallback::Default);
    }
    let message = "`default` takes nothing, or the path of a function, without quotes";
    meta.value()?.parse().map(Fallback::Function).map_err(|cause| Error::new(cause.span(), message))
}

pub(crate) fn former_names(meta: &ParseNestedMeta<'_>) -> syn::Result<Vec<LitStr>> {
    one_or_list(meta, stored_name)
}

pub(crate) fn removed(meta: &ParseNestedMeta<'_>) -> syn::Result<Vec<Removed>> {
    one_or_list(meta, |input| {
        let name = stored_name(input)?;
        let ty = input.parse::<Option<Token![as]>>()?.map(|_| input.parse()).transpose()?;
        Ok(Removed { name, ty })
    })
}

/// Reads `= item` or `= [item, ..]`.
fn one_or_list<T>(
    meta: &ParseNestedMeta<'_>,
    item: fn(ParseStream<'_>) -> syn::Result<T>,
) -> syn::Result<Vec<T>> {
    let input = meta.value()?;
    if !input.peek(syn::token::Bracket) {
        return Ok(vec![item(input)?]);
    }
    let list;
    syn::bracketed!(list in input);
    if list.is_empty() {
        return Err(meta.error("expected at least one name"));
    }
    Ok(list.parse_terminated(item, Token![,])?.into_iter().collect())
}

/// Refuses attributes under which a stored name could mean two things. `what` are the `members`.
pub(crate) fn check(members: &[Names<'_>], removed: &[Removed], what: &str) -> syn::Result<()> {
    // For each former name, the present name of its field or variant.
    let mut heirs: HashMap<String, &str> = HashMap::new();
    for Names { name, was, .. } in members {
        for literal in *was {
            let former = literal.value();
            // `heirs` has no cycle yet, so this ends.
            let mut line = std::iter::successors(Some(*name), |name| heirs.get(*name).copied());
            let message = if former == *name {
                format!("`{former}` is its present name")
            } else if let Some(other) = heirs.get(&former) {
                format!("`{former}` stands twice in `was`: it is already a name of `{other}`")
            } else if line.any(|heir| heir == former) {
                format!(
                    "if {what} swap names, nothing tells old data from new; let each keep its \
                     stored name instead, as with `rename = {former:?}`"
                )
            } else {
                heirs.insert(former, name);
                continue;
            };
            return Err(Error::new(literal.span(), message));
        }
    }
    removed.iter().enumerate().try_for_each(|(index, field)| {
        let name = field.name.value();
        let heir = heirs.get(&name).copied();
        let mut users = members.iter().filter(|it| it.name == name || Some(it.name) == heir);
        let overlaps = |other: Option<&Type>| match (&field.ty, other) {
            (Some(own), Some(other)) => text(own) == text(other),
            _ => true,
        };
        let mut earlier = removed[..index].iter().filter(|other| other.name.value() == name);
        let message = if earlier.any(|other| overlaps(other.ty.as_ref())) {
            format!("`{name}` stands twice in `removed`")
        } else if !users.any(|user| overlaps(user.ty)) {
            return Ok(());
        } else if field.ty.is_none() {
            format!(
                "the name `{name}` is still in use, so give the type of the removed field, as in \
                 `{name:?} as u32`"
            )
        } else {
            "a field has the same name and type, so nothing tells old data from new; give it \
             another name, if only by `rename`"
                .to_owned()
        };
        Err(Error::new(field.name.span(), message))
    })
}

fn text(ty: &Type) -> String {
    ty.to_token_stream().to_string()
}
