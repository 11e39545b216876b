//! Options from the environment.

use rankwire_file::sieve::{self, Mode};
use rankwire_file::{Error, Options};

fn parse(text: &str) -> Result<Options, Error> {
    Options::from_variables(text.split(' ').filter_map(|pair| pair.split_once('=')))
}

#[test]
fn options_print_as_the_variables_that_set_them() -> Result<(), Error> {
    let sieve = sieve::Options::new().with_write_mode(Mode::Never);
    let all = Options::new()
        .with_aggregators(3)
        .with_collective_buffer(1209)
        .with_stripe(2 << 20)
        .with_always_exchange(true);
    for options in [Options::new(), all, all.with_sieve(sieve)] {
        assert_eq!(parse(&options.to_string())?, options);
        assert_eq!(parse(&format!("{options:#}"))?, options);
    }
    let typed = [("RANKWIRE_AGGREGATORS", " 2 "), ("RANKWIRE_COLLECTIVE_BUFFER", "16 mb")];
    assert_eq!(
        Options::from_variables(typed)?,
        Options::new().with_aggregators(2).with_collective_buffer(16 << 20)
    );
    Ok(())
}

#[test]
fn a_bad_value_is_an_error_that_names_its_variable() {
    for (name, value) in [
        ("RANKWIRE_AGGREGATORS", "0"),
        ("RANKWIRE_AGGREGATORS", "-1"),
        ("RANKWIRE_AGGREGATORS", "many"),
        ("RANKWIRE_COLLECTIVE_BUFFER", "0"),
        ("RANKWIRE_COLLECTIVE_BUFFER", "2GiB"),
        ("RANKWIRE_STRIPE", "wide"),
        ("RANKWIRE_ALWAYS_EXCHANGE", "maybe"),
        ("RANKWIRE_WRITE_MODE", "often"),
    ] {
        let error = parse(&format!("{name}={value}")).unwrap_err();
        assert!(matches!(error, Error::Option { .. }), "{error:?}");
        let text = error.to_string();
        assert!(text.starts_with(&format!("{name} cannot be {value:?}: expected ")), "{text}");
    }
}
