//! Jobs with programs in C and Python.

#[cfg(feature = "mpi-0_8")]
mod adopted;
mod ending;
#[path = "../../examples/other_programs/main.rs"]
#[allow(dead_code, reason = "the test takes the place of `main`")]
mod example;
mod messages;
mod support;
mod trace;

use rankwire_test::Others;
use support::{compile, job, linked, python};

job! {
    the_example_talks_to_mpi4py_and_to_c,
    ranks = [1, 2],
    check_output = |output| {
        assert_eq!(output.count(" right means."), 1);
        assert_eq!(output.count("C has received 34 bytes: 2 products, of which 300 bytes"), 1);
        assert_eq!(output.count("header: 3 products, flags 0x07, 300 serialized bytes"), 1);
        assert_eq!(output.count("rankwire: "), 0);
    };
    |scratch| {
        let python = python("examples/other_programs/smooth.py", scratch)?;
        let c = compile("examples/other_programs/metadata.c", scratch)?;
        Ok(Others { before: Vec::new(), after: vec![python, vec![c]] })
    },
    linked(example::couple),
}
