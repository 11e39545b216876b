//! `Products`, and the `Encode` and `Decode` that follow from it.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{DeriveInput, Error};

use super::Side;
use super::item::Item;
use super::values::{lend_and_finish, refuse_references};
use crate::options::{Field, Mode};

pub(crate) fn products(input: &DeriveInput) -> syn::Result<TokenStream> {
    let item = Item::parse(input)?;
    if item.is_enum || item.is_packed || item.options.plain || item.options.trivial_copy {
        let message = "an event is a struct with a field per product, and not `packed`, `plain` or a `trivial_copy`";
        return Err(Error::new_spanned(&input.ident, message));
    }
    if let Some(field) = item.fields().find(|field| field.mode == Mode::Serde) {
        let message =
            "give a serde product the type `Serde<T>`, or `Option<Serde<T>>` if it may be missing";
        return Err(Error::new_spanned(field.ty, message));
    }
    if item.is_by_name() {
        let message =
            "an event is not converted, so it takes no `by_name`, `removed`, `was` or `default`";
        return Err(Error::new_spanned(&input.ident, message));
    }
    refuse_references(&item)?;

    let (codec, event) = (&item.codec, &item.variants[0]);
    let [products, encode, decode] = [quote!(Products), quote!(Encode), quote!(Decode)]
        .map(|name| item.header(&quote!(#codec::#name), &[Side::Encode, Side::Decode]));
    let names: Vec<&str> = event.sent().map(|field| field.name.as_str()).collect();
    let (count, names) = (names.len(), names.join(","));
    let sent = event.sent().map(|field| &field.member);
    let default = quote!(::core::default::Default::default());
    let fresh = event.build(|Field { ty, mode, .. }| match mode {
        Mode::Skip => default.clone(),
        _ => quote!(__event.read::<#ty>()?),
    });
    let refill = event.fields.iter().map(|Field { ty, member, mode, .. }| match mode {
        Mode::Skip => quote!(self.#member = #default),
        _ => quote!(__event.read_into::<#ty>(&mut self.#member)?),
    });
    let (built, done) = (item.result(quote!(Self)), item.result(quote!(())));
    let describe = quote!(fn describe() -> #codec::Schema { #codec::hooks::describe_event() });
    let later_steps = lend_and_finish(&item);
    Ok(quote! {
        #products {
            const NAMES: &'static ::core::primitive::str = #names;
            const COUNT: ::core::primitive::usize = #count;

            fn write_products<'__a>(&'__a self, __event: &mut #codec::hooks::EventWriter<'_, '__a>) -> #done {
                #(__event.add(&self.#sent)?;)*
                ::core::result::Result::Ok(())
            }

            fn read_products(__event: &mut #codec::hooks::EventReader<'_, '_>) -> #built {
                ::core::result::Result::Ok(#fresh)
            }

            fn read_products_into(&mut self, __event: &mut #codec::hooks::EventReader<'_, '_>) -> #done {
                #(#refill;)*
                ::core::result::Result::Ok(())
            }
        }

        #encode {
            #describe

            fn encode<'__a>(&'__a self, __encoder: &mut #codec::Encoder<'__a>) -> #done {
                #codec::hooks::encode_event(self, __encoder)
            }
        }

        #decode {
            #describe

            fn decode(__decoder: &mut #codec::Decoder<'_>) -> #built {
                #codec::hooks::decode_event(__decoder)
            }

            fn decode_into(&mut self, __decoder: &mut #codec::Decoder<'_>) -> #done {
                #codec::hooks::decode_event_into(self, __decoder)
            }

            #later_steps
        }
    })
}
