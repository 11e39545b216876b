//! Depends on `rankwire-codec` alone, and is built with MPI and libclang hidden.

use rankwire_codec::layout::{Element, Plain};
use rankwire_codec::{Decode, Encode, Error, from_bytes, to_bytes};

#[derive(Clone, Copy, Debug, PartialEq, Element, Plain, Encode, Decode)]
#[repr(C)]
struct Hit {
    cell: u32,
    charge: f32,
}

fn main() -> Result<(), Error> {
    let hits = vec![Hit { cell: 7, charge: 0.5 }; 1000];
    assert_eq!(from_bytes::<Vec<Hit>>(&to_bytes(&hits)?)?, hits);
    Ok(())
}
