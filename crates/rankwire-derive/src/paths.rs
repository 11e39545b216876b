//! How generated code names our crates, whichever of them the user depends on.

use proc_macro_crate::{FoundCrate, crate_name};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Attribute, Path};

use crate::attributes::each_option;

/// Packages through which a crate can be reached, each with the modules that lead to it.
///
/// A manifest does not tell us which dependencies are only for tests. So the lowest layer comes
/// first and the facade last, which a library on one crate often takes just for `#[mpi_test]`.
type Routes = &'static [(&'static str, &'static [&'static str])];

const LAYOUT: Routes = &[
    ("rankwire-layout", &[]),
    ("rankwire-codec", &["layout"]),
    ("rankwire-sieve", &["layout"]),
    ("rankwire-datatype", &["layout"]),
    ("rankwire-group", &["layout"]),
    ("rankwire-dispatch", &["layout"]),
    ("rankwire-exchange", &["layout"]),
    ("rankwire-file", &["layout"]),
    ("rankwire-checkpoint", &["layout"]),
    ("rankwire-report", &["group", "layout"]),
    ("rankwire", &["layout"]),
    ("rankwire-test", &["group", "layout"]),
];
const CODEC: Routes = &[
    ("rankwire-codec", &[]),
    ("rankwire-dispatch", &["codec"]),
    ("rankwire-checkpoint", &["codec"]),
    ("rankwire", &["codec"]),
];
const TEST: Routes = &[("rankwire-test", &[]), ("rankwire", &["test"])];

/// The path of `rankwire-layout`, for a type with these attributes.
pub(crate) fn layout(attributes: &[Attribute]) -> syn::Result<TokenStream> {
    locate("layout", LAYOUT, attributes)
}

/// The path of `rankwire-codec`, for a type with these attributes.
pub(crate) fn codec(attributes: &[Attribute]) -> syn::Result<TokenStream> {
    locate("codec", CODEC, attributes)
}

/// The path of `rankwire-test`.
pub(crate) fn test() -> TokenStream {
    find("test", TEST, dependency)
}

fn locate(module: &str, routes: Routes, attributes: &[Attribute]) -> syn::Result<TokenStream> {
    let mut root: Option<Path> = None;
    each_option(attributes, |key, meta| match key {
        "crate" => meta.value()?.parse().map(|path| root = Some(path)),
        _ => meta.value().map_or(Ok(()), |value| value.parse::<syn::Expr>().map(drop)),
    })?;
    let name = format_ident!("{module}");
    Ok(root.map_or_else(|| find(module, routes, dependency), |root| quote!(#root::#name)))
}

/// The first route whose package has a name. Without a manifest, the guess is the facade.
fn find(module: &str, routes: Routes, name_of: impl Fn(&str) -> Option<String>) -> TokenStream {
    let found = routes.iter().find_map(|&(package, modules)| Some((name_of(package)?, modules)));
    let facade = [module];
    let (name, modules) = found.unwrap_or(("rankwire".to_owned(), &facade));
    let segments = [name.as_str()].into_iter().chain(modules.iter().copied());
    let segments = segments.map(|segment| format_ident!("{segment}"));
    quote!(#(::#segments)*)
}

fn dependency(package: &str) -> Option<String> {
    Some(match crate_name(package).ok()? {
        // A package's tests and examples see it under its own name.
        FoundCrate::Itself => package.replace('-', "_"),
        FoundCrate::Name(name) => name,
    })
}

#[cfg(test)]
mod tests {
    use syn::parse_quote;

    use super::*;

    /// The path for a manifest that gives these names to these packages.
    fn path(routes: Routes, manifest: &[(&str, &str)]) -> String {
        let name_of = |wanted: &str| {
            manifest.iter().find(|(_, package)| *package == wanted).map(|&(name, _)| name.into())
        };
        find("layout", routes, name_of).to_string().replace(' ', "")
    }

    #[test]
    fn any_one_crate_serves_under_any_name() {
        assert_eq!(path(LAYOUT, &[("shapes", "rankwire-layout")]), "::shapes");
        assert_eq!(path(LAYOUT, &[("io", "rankwire-file")]), "::io::layout");
        assert_eq!(path(LAYOUT, &[("times", "rankwire-report")]), "::times::group::layout");
        assert_eq!(path(CODEC, &[("saves", "rankwire-checkpoint")]), "::saves::codec");
        assert_eq!(path(CODEC, &[("rw", "rankwire")]), "::rw::codec");
        assert_eq!(path(LAYOUT, &[]), "::rankwire::layout");
    }

    #[test]
    fn crates_that_are_likely_there_for_tests_come_last() {
        let library = [("rankwire", "rankwire"), ("post", "rankwire-dispatch")];
        assert_eq!(path(CODEC, &library), "::post::codec");
        assert_eq!(path(LAYOUT, &library), "::post::layout");
        let program = [("harness", "rankwire-test"), ("rankwire", "rankwire")];
        assert_eq!(path(LAYOUT, &program), "::rankwire::layout");
    }

    #[test]
    fn an_attribute_overrides_the_manifest() {
        let attribute =
            parse_quote!(#[rankwire(plain, crate = engine::wire, finish = Self::check)]);
        assert_eq!(codec(&[attribute]).unwrap().to_string(), "engine :: wire :: codec");
    }
}
