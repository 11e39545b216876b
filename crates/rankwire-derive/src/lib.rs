//! Derive and attribute macros for rankwire.
//!
//! Use them through the crates that re-export and document them: `Element` and `Plain` from
//! `rankwire-layout`, `Encode`, `Decode` and `Products` from `rankwire-codec`, and `mpi_test`
//! from `rankwire-test`.

#![forbid(unsafe_code)]

mod attributes;
mod changes;
mod codec;
mod element;
mod mpi_test;
mod options;
mod paths;
#[cfg(test)]
mod refusals;

use proc_macro::TokenStream;
use syn::{DeriveInput, parse_macro_input};

/// Implements `Element` for a struct whose fields are all elements.
#[proc_macro_derive(Element, attributes(rankwire))]
pub fn derive_element(input: TokenStream) -> TokenStream {
    finish(element::element(&parse_macro_input!(input as DeriveInput)))
}

/// Implements `Plain` for a `repr(C)` element without padding.
#[proc_macro_derive(Plain, attributes(rankwire))]
pub fn derive_plain(input: TokenStream) -> TokenStream {
    finish(element::plain(&parse_macro_input!(input as DeriveInput)))
}

/// Implements `Encode` for a struct or an enum.
#[proc_macro_derive(Encode, attributes(rankwire))]
pub fn derive_encode(input: TokenStream) -> TokenStream {
    finish(codec::encode(&parse_macro_input!(input as DeriveInput)))
}

/// Implements `Decode` for a struct or an enum.
#[proc_macro_derive(Decode, attributes(rankwire))]
pub fn derive_decode(input: TokenStream) -> TokenStream {
    finish(codec::decode(&parse_macro_input!(input as DeriveInput)))
}

/// Implements `Products`, `Encode` and `Decode` for a struct whose fields are an event's products.
#[proc_macro_derive(Products, attributes(rankwire))]
pub fn derive_products(input: TokenStream) -> TokenStream {
    finish(codec::products(&parse_macro_input!(input as DeriveInput)))
}

/// Runs a test function on several MPI ranks.
#[proc_macro_attribute]
pub fn mpi_test(options: TokenStream, function: TokenStream) -> TokenStream {
    finish(mpi_test::expand(options.into(), function.into()))
}

fn finish(expansion: syn::Result<proc_macro2::TokenStream>) -> TokenStream {
    expansion.unwrap_or_else(syn::Error::into_compile_error).into()
}
