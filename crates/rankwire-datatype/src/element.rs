//! The datatype of a Rust element.

use rankwire_layout::{Element, Form, Scalar, Shape};

use crate::lifetime::ensure_running;
use crate::state::STATE;
use crate::{Datatype, Error, ffi};

impl Datatype {
    /// The datatype of `T`: its fields without its padding, at an extent of `size_of::<T>()`.
    ///
    /// A number maps to the MPI type of its width and sign. MPI has no 128-bit integers, so those
    /// are two `MPI_UINT64_T`. The datatype is committed on first use and then cached.
    ///
    /// # Errors
    ///
    /// If MPI is not running, or was started by another thread.
    #[inline]
    pub fn of<T: Element>() -> Result<Self, Error> {
        Self::of_shape(T::SHAPE)
    }

    #[doc(hidden)]
    #[inline]
    pub fn of_shape(shape: &'static Shape) -> Result<Self, Error> {
        ensure_running()?;
        if let Form::Scalar(scalar) = shape.form
            && let Some(raw) = predefined(scalar)
        {
            return Ok(Self::predefined(raw, shape.size));
        }
        derived(shape)
    }
}

fn derived(shape: &'static Shape) -> Result<Datatype, Error> {
    let key = std::ptr::from_ref(shape);
    if let Some(cached) = STATE.with(|state| state.by_shape.borrow().get(&key).cloned()) {
        return Ok(Datatype(cached));
    }
    let datatype = match shape.form {
        Form::Scalar(_) => Datatype::of::<u64>()?.repeated(2)?,
        Form::Array(item, len) => Datatype::of_shape(item)?.repeated(len)?,
        Form::Struct(fields) => {
            let mut members = Vec::with_capacity(fields.len());
            for field in fields.iter().filter(|field| field.shape.data_size > 0) {
                members.push((field.offset as isize, Datatype::of_shape(field.shape)?));
            }
            members.sort_by_key(|&(offset, _)| offset);
            Datatype::structure(&members, shape.size)?
        }
    };
    STATE.with(|state| state.by_shape.borrow_mut().insert(key, datatype.0.clone()));
    Ok(datatype)
}

#[inline]
fn predefined(scalar: Scalar) -> Option<ffi::MPI_Datatype> {
    // SAFETY: all of these are constants.
    Some(unsafe {
        match scalar {
            Scalar::I8 => ffi::RSMPI_INT8_T,
            Scalar::I16 => ffi::RSMPI_INT16_T,
            Scalar::I32 => ffi::RSMPI_INT32_T,
            Scalar::I64 => ffi::RSMPI_INT64_T,
            Scalar::U8 => ffi::RSMPI_UINT8_T,
            Scalar::U16 => ffi::RSMPI_UINT16_T,
            Scalar::U32 => ffi::RSMPI_UINT32_T,
            Scalar::U64 => ffi::RSMPI_UINT64_T,
            Scalar::F32 => ffi::RSMPI_FLOAT,
            Scalar::F64 => ffi::RSMPI_DOUBLE,
            Scalar::Complex32 => ffi::RSMPI_FLOAT_COMPLEX,
            Scalar::Complex64 => ffi::RSMPI_DOUBLE_COMPLEX,
            Scalar::I128 | Scalar::U128 => return None,
        }
    })
}
