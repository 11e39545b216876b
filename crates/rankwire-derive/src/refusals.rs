//! What each macro says about input that it refuses.
//!
//! These call the expansions directly, as the compiler's rendering of an error changes with its
//! version. Errors that only the compiler can raise are `compile_fail` examples in the docs.

use proc_macro2::TokenStream;
use quote::quote;
use syn::DeriveInput;

use crate::codec::{decode, encode, products};
use crate::element::{element, plain};
use crate::mpi_test;

type Derive = fn(&DeriveInput) -> syn::Result<TokenStream>;

#[track_caller]
fn refuse(derives: &[Derive], input: &str, message: &str) {
    for derive in derives {
        let error = derive(&syn::parse_str(input).unwrap()).expect_err(input).to_string();
        assert!(error.contains(message), "{input}: {error}");
    }
}

#[test]
fn elements_are_structs_and_plain_ones_have_a_fixed_order() {
    refuse(&[element, plain], "enum Spin { Up }", "derive `Encode` and `Decode` to send an enum");
    refuse(&[element, plain], "union Word { a: u8 }", "only a struct can be an element");
    for repr in ["", "#[repr(packed)]", "#[repr(align(8))]"] {
        refuse(&[plain], &format!("{repr} struct Hit(u8);"), "needs `#[repr(C)]`");
    }
}

#[test]
fn an_element_ignores_no_attribute() {
    for (input, message) in [
        ("#[rankwire(plian)] struct A(u8);", "a type takes `plain`"),
        ("struct A(#[rankwire(hide)] u8);", "a field takes"),
        ("struct A(#[rankwire(skip)] u8);", "every field of an element is sent"),
        ("struct A(#[rankwire(serde)] u8);", "every field of an element is sent"),
        (r#"struct A { a: u8, #[rankwire(rename = "a")] b: u8 }"#, "two fields are named `a`"),
    ] {
        refuse(&[element, plain], &format!("#[repr(C)] {input}"), message);
    }
}

#[test]
fn the_check_for_padding_names_the_struct() {
    let expansion = plain(&syn::parse_str("#[repr(C)] struct Hit(f64, u8);").unwrap()).unwrap();
    assert!(expansion.to_string().contains("`Hit` has padding, so it cannot be plain: fill"));
}

#[test]
fn wrong_attributes_are_named_with_the_right_ones() {
    for (input, message) in [
        ("#[rankwire(skip)] struct A;", "a type takes `plain`, `trivial_copy`, `finish`"),
        ("struct A(#[rankwire(plain)] u8);", "a field takes `skip`, `serde`, `rename`, `was` or"),
        ("enum A { #[rankwire(skip)] B }", "a variant takes `rename`, `was` or `removed`"),
        ("struct A(#[rankwire(skip, serde)] u8);", "only one of `skip` and `serde`"),
        ("#[rankwire(finish = a)] #[rankwire(finish = b)] struct A;", "`finish` is given twice"),
        (r#"struct A(#[rankwire(rename = "a,b")] u8);"#, "letters, digits and underscores"),
        (r#"struct A(#[rankwire(rename = "")] u8);"#, "letters, digits and underscores"),
        (r#"struct A { a: u8, #[rankwire(rename = "a")] b: u8 }"#, "two fields are named `a`"),
        (r#"enum A { B, #[rankwire(rename = "B")] C }"#, "two variants are named `B`"),
        ("#[rankwire(encode_bound = T)] struct A<T>(T);", "expected string literal"),
        ("#[rankwire(plain)] enum A {}", "only a struct without `finish`"),
        ("#[rankwire(plain, finish = f)] struct A;", "only a struct without `finish`"),
        ("#[rankwire(plain)] struct A(#[rankwire(skip)] u8);", "only a struct without `finish`"),
        ("union A { a: u8 }", "nothing says which field it holds"),
    ] {
        refuse(&[encode, decode, products], input, message);
    }
}

#[test]
fn attributes_for_changes_leave_one_meaning_for_each_stored_name() {
    for (input, message) in [
        (r#"struct A { #[rankwire(was = "a")] a: u8 }"#, "`a` is its present name"),
        (r#"struct A { #[rankwire(was = ["b", "b"])] a: u8 }"#, "`b` stands twice in `was`"),
        (r#"enum A { #[rankwire(was = "C")] A, #[rankwire(was = "C")] B }"#, "`C` stands twice"),
        (
            r#"struct A { #[rankwire(was = "b")] a: u8, #[rankwire(was = "a")] b: u8 }"#,
            "fields swap names",
        ),
        (
            r#"enum A { #[rankwire(was = "B")] A, #[rankwire(was = ["X", "C"])] B, #[rankwire(was = "A")] C }"#,
            "variants swap names",
        ),
        (r#"#[rankwire(removed = "a")] struct A { a: u8 }"#, r#"as in `"a" as u32`"#),
        (r#"#[rankwire(removed = "b")] struct A { #[rankwire(was = "b")] a: u8 }"#, "still in use"),
        (r#"#[rankwire(removed = "a" as u8)] struct A { a: u8 }"#, "the same name and type"),
        (r#"#[rankwire(removed = ["a", "a" as u8])] struct A;"#, "`a` stands twice in `removed`"),
        (r#"#[rankwire(removed = "B")] enum A {}"#, "a variant cannot be removed"),
        (r#"#[rankwire(removed = [])] struct A;"#, "expected at least one name"),
        (r#"#[rankwire(removed = a)] struct A;"#, "expected string literal"),
        (r#"struct A(#[rankwire(was = "a.b")] u8);"#, "letters, digits and underscores"),
        (r#"struct A(#[rankwire(default = "f")] u8);"#, "the path of a function, without quotes"),
        ("struct A(#[rankwire(default = 7)] u8);", "the path of a function"),
        ("struct A(#[rankwire(default, skip)] u8);", "a field with `skip` is never read"),
        (r#"struct A(#[rankwire(skip, was = "a")] u8);"#, "a field with `skip` is never read"),
        ("#[rankwire(default)] struct A;", "a type takes"),
        ("enum A { #[rankwire(default)] B }", "a variant takes"),
    ] {
        refuse(&[encode, decode], input, message);
    }
    refuse(&[products], "struct Event(#[rankwire(default)] u8);", "an event is not converted");
}

#[test]
fn a_reference_is_sent_but_not_received() {
    let input = "struct Label<'a>(&'a str);";
    assert!(encode(&syn::parse_str(input).unwrap()).is_ok());
    refuse(&[decode, products], input, "use its owned form, such as `String`");
}

#[test]
fn an_event_is_an_ordinary_struct() {
    for input in [
        "enum Event {}",
        "#[rankwire(plain)] struct Event;",
        "#[rankwire(trivial_copy)] struct Event;",
        "#[repr(C, packed)] struct Event;",
    ] {
        refuse(&[products], input, "an event is a struct with a field per product");
    }
    refuse(&[products], "struct Event(#[rankwire(serde)] u8);", "the type `Serde<T>`");
}

#[test]
fn a_test_has_known_options_and_one_parameter() {
    let function = quote! { fn test(world: &Group) {} };
    for (options, function, message) in [
        (quote!(), quote! { fn test() {} }, "expected one parameter, `world: &Group`"),
        (quote!(rank = 2), function.clone(), "expected `ranks`, `timeout`"),
        (quote!(ranks = 2, ranks = 3), function.clone(), "`ranks` is given twice"),
        (quote!(large = 1), function, "expected `true` or `false`"),
    ] {
        let error = mpi_test::expand(options, function).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

/// An attribute macro can change a struct after a derive has seen it.
#[test]
fn an_element_compiles_only_with_the_fields_that_the_derive_saw() {
    let expansion = element(&syn::parse_str("struct Hit { time: f32, id: u8 }").unwrap()).unwrap();
    let check = "|Self{time:__field0,id:__field1}:Self|->(f32,u8,){(__field0,__field1,)}";
    assert!(expansion.to_string().replace(' ', "").contains(check));
}
