//! Depends on `rankwire-sieve` alone, and is built with MPI and libclang hidden.

use rankwire_sieve::SievedFile;
use rankwire_sieve::layout::{Element, Selection};

#[derive(Clone, Copy, Debug, Default, PartialEq, Element)]
#[repr(C)]
struct Point {
    x: f32,
    y: f32,
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let points = [Point { x: 1.0, y: 2.0 }, Point { x: 3.0, y: 4.0 }];
    let mut file = SievedFile::create("points.raw")?;
    file.write(&Selection::indexed::<Point>(4, [3, 1])?, &points)?;
    let mut back = [Point::default(); 2];
    file.read(&Selection::indexed::<Point>(4, [1, 3])?, &mut back)?;
    assert_eq!(back, [points[1], points[0]]);
    Ok(())
}
