//! `#[mpi_test]`: wraps a function in a `#[test]` that launches it.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{ItemFn, MetaNameValue, Token, parse::Parser, punctuated::Punctuated};

pub(crate) fn expand(options: TokenStream, function: TokenStream) -> syn::Result<TokenStream> {
    let options = Punctuated::<MetaNameValue, Token![,]>::parse_terminated.parse2(options)?;
    let mut function: ItemFn = syn::parse2(function)?;
    let attributes = std::mem::take(&mut function.attrs);
    let name = &function.sig.ident;
    let settings = options.iter().map(|MetaNameValue { path, value, .. }| quote!(.#path(#value)));
    let test = crate::paths::test();
    Ok(quote! {
        #[test]
        #(#attributes)*
        fn #name() {
            #function
            #test::Case::new(::core::module_path!(), ::core::stringify!(#name))
                #(#settings)*
                .run(#name);
        }
    })
}
