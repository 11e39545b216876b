//! How generated code names our crates, whichever of them the user depends on.

use proc_macro_crate::{FoundCrate, crate_name};
use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::Ident;

/// The path of `rankwire-layout`.
pub(crate) fn layout() -> TokenStream {
    find("layout", &["codec", "sieve", "datatype", "group", "dispatch", "file", "checkpoint"])
}

/// The path of `rankwire-codec`.
pub(crate) fn codec() -> TokenStream {
    find("codec", &["dispatch", "checkpoint"])
}

/// The path of `rankwire-test`.
pub(crate) fn test() -> TokenStream {
    find("test", &[])
}

/// Finds `rankwire-{home}` itself, or else the module `home` of the facade or of one of `hosts`.
pub(crate) fn find(home: &str, hosts: &[&str]) -> TokenStream {
    let package = format!("rankwire-{home}");
    dependency(&package).unwrap_or_else(|| {
        let module = Ident::new(home, Span::call_site());
        let host = dependency("rankwire")
            .or_else(|| hosts.iter().find_map(|host| dependency(&format!("rankwire-{host}"))))
            .unwrap_or_else(|| quote!(::rankwire));
        quote!(#host::#module)
    })
}

fn dependency(package: &str) -> Option<TokenStream> {
    let name = match crate_name(package).ok()? {
        // A package's tests and examples see it under its own name.
        FoundCrate::Itself => package.replace('-', "_"),
        FoundCrate::Name(name) => name,
    };
    let name = Ident::new(&name, Span::call_site());
    Some(quote!(::#name))
}
