//! The layouts as a C programmer would write them, with the widest basic types that fit.

use anyhow::Result;
use mpi::datatype::{UncommittedDatatypeRef, UncommittedUserDatatype, UserDatatype};
use mpi::traits::Equivalence;
use rankwire_benches::subarray;
use rankwire_cases::layouts::Form;

pub fn of(form: &Form) -> Result<UserDatatype> {
    let double = f64::equivalent_datatype();
    Ok(match *form {
        Form::Vector { block, count } => {
            let (basic, len) = if block == 4 {
                (f32::equivalent_datatype(), 1)
            } else {
                (double, block as i32 / 8)
            };
            UserDatatype::vector(count as i32, len, 2 * len, &basic)
        }
        Form::Face { side, shape } => subarray([side; 3], shape, [1; 3])?,
        Form::Fields { count } => {
            let basic = [double, i32::equivalent_datatype(), u8::equivalent_datatype()];
            let basic = basic.map(UncommittedDatatypeRef::from);
            let members = UncommittedUserDatatype::structured(&[3, 1, 1], &[0, 48, 56], &basic);
            UserDatatype::heterogeneous_vector(count as i32, 1, 64, &members)
        }
        Form::Particles { ref chosen } => {
            let starts: Vec<i32> = chosen.iter().map(|&item| 3 * item as i32).collect();
            UserDatatype::indexed_block(3, &starts, &double)
        }
        Form::Varlen { ref runs } => {
            let (starts, lens): (Vec<i32>, Vec<i32>) =
                runs.iter().map(|&(start, len)| (start as i32, len as i32)).unzip();
            UserDatatype::indexed(&lens, &starts, &double)
        }
        Form::Nested { count } => {
            let inner = UncommittedUserDatatype::vector(4, 3, 6, &double);
            UserDatatype::heterogeneous_vector(count as i32, 1, 256, &inner)
        }
        Form::Transpose { side } => {
            let column = UncommittedUserDatatype::vector(side as i32, 1, side as i32, &double);
            UserDatatype::heterogeneous_vector(side as i32, 1, 8, &column)
        }
    })
}
