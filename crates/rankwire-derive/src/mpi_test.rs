//! `#[mpi_test]`: puts a `#[test]` that launches a function beside that function.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{
    Error, Expr, ExprLit, ItemFn, Lit, MetaNameValue, Token, parse::Parser, punctuated::Punctuated,
    spanned::Spanned,
};

const OPTIONS: &str = "expected `ranks`, `timeout`, `should_fail`, `check_output` or `large`";

pub(crate) fn expand(options: TokenStream, function: TokenStream) -> syn::Result<TokenStream> {
    let options = Punctuated::<MetaNameValue, Token![,]>::parse_terminated.parse2(options)?;
    let mut function: ItemFn = syn::parse2(function)?;
    if function.sig.inputs.len() != 1 {
        return Err(Error::new_spanned(&function.sig, "expected one parameter, `world: &Group`"));
    }

    let mut large = false;
    let mut settings = Vec::new();
    for (index, MetaNameValue { path, value, .. }) in options.iter().enumerate() {
        let option = path.require_ident()?;
        if options.iter().take(index).any(|earlier| earlier.path.is_ident(option)) {
            return Err(Error::new_spanned(option, format!("`{option}` is given twice")));
        }
        match (option.to_string().as_str(), value) {
            ("large", Expr::Lit(ExprLit { lit: Lit::Bool(flag), .. })) => large = flag.value,
            ("large", _) => return Err(Error::new_spanned(value, "expected `true` or `false`")),
            ("should_fail", Expr::Array(_)) => settings.push(quote!(.#option(&#value))),
            ("should_fail", _) => settings.push(quote!(.#option(&[#value]))),
            ("ranks" | "timeout" | "check_output", _) => settings.push(quote!(.#option(#value))),
            _ => return Err(Error::new_spanned(option, OPTIONS)),
        }
    }

    let (for_harness, for_function) =
        std::mem::take(&mut function.attrs).into_iter().partition(|attribute: &syn::Attribute| {
            ["ignore", "should_panic"].iter().any(|name| attribute.path().is_ident(name))
        });
    let for_harness: Vec<_> = for_harness;
    function.attrs = for_function;

    // The fixed last part of the name lets a filter tell these tests from ordinary ones.
    let (entry, ignore) = if large {
        (quote!(mpi_large), quote!(#[ignore = "large"]))
    } else {
        (quote!(mpi), quote!())
    };
    let name = &function.sig.ident;
    let body = quote_spanned!(function.sig.span()=> super::#name);
    let test = crate::paths::test();
    Ok(quote! {
        #[cfg(test)]
        #function

        #[cfg(test)]
        mod #name {
            #[allow(unused_imports)]
            use super::*;

            #[::core::prelude::v1::test]
            #ignore
            #(#for_harness)*
            fn #entry() {
                #test::Case::new(::core::module_path!(), ::core::stringify!(#entry))
                    .large(#large)
                    #(#settings)*
                    .run(#body);
            }
        }
    })
}
