//! Elements as NumPy describes them.

use npyz::{DType, Endianness, Field, TypeChar};
use rankwire_layout::{Form, Scalar, Shape};

/// Splits an element such as `[[f64; 3]; 2]` into its dimensions, `[2, 3]`, and its item, `f64`.
pub(super) fn split_dimensions(mut shape: &Shape) -> (Vec<usize>, &Shape) {
    let mut dimensions = Vec::new();
    while let Form::Array(item, len) = shape.form {
        dimensions.push(len);
        shape = item;
    }
    (dimensions, shape)
}

/// The type that has the same bytes in NumPy, or why there is none.
pub(super) fn of(shape: &Shape) -> Result<DType, String> {
    let fields = match shape.form {
        Form::Scalar(scalar) => return of_scalar(scalar),
        Form::Array(item, len) => return Ok(DType::Array(len as u64, Box::new(of(item)?))),
        Form::Struct(fields) => fields,
    };
    let mut by_address: Vec<_> = fields.iter().collect();
    by_address.sort_by_key(|field| (field.offset, field.shape.size));
    let (mut record, mut end) = (Vec::new(), 0);
    for field in by_address {
        record.extend(padding(field.offset - end));
        record.push(Field { name: field.name.into(), dtype: of(field.shape)? });
        end = field.offset + field.shape.size;
    }
    record.extend(padding(shape.size - end));
    Ok(DType::Record(record))
}

fn of_scalar(scalar: Scalar) -> Result<DType, String> {
    let kind = match scalar {
        Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::I64 => 'i',
        Scalar::U8 | Scalar::U16 | Scalar::U32 | Scalar::U64 => 'u',
        Scalar::F32 | Scalar::F64 => 'f',
        Scalar::Complex32 | Scalar::Complex64 => 'c',
        Scalar::I128 | Scalar::U128 => return Err(format!("it has no type like {scalar}")),
    };
    let order = if scalar.size() == 1 { Endianness::Irrelevant } else { Endianness::of_machine() };
    Ok(plain(&format!("{}{kind}{}", order.to_str(), scalar.size())))
}

/// NumPy writes padding as a field of raw bytes without a name.
fn padding(bytes: usize) -> Option<Field> {
    (bytes > 0).then(|| Field { name: String::new(), dtype: plain(&format!("|V{bytes}")) })
}

fn plain(text: &str) -> DType {
    DType::Plain(text.parse().expect("it is a type string"))
}

/// Whether two types have the same fields and numbers, in the same byte order unless `any_order`.
pub(super) fn alike(a: &DType, b: &DType, any_order: bool) -> bool {
    match (a, b) {
        (DType::Plain(a), DType::Plain(b)) => {
            let unordered = any_order || a.size_field() == 1 || a.type_char() == TypeChar::RawData;
            (a.type_char(), a.size_field()) == (b.type_char(), b.size_field())
                && (unordered || a.endianness() == b.endianness())
        }
        (DType::Array(m, a), DType::Array(n, b)) => m == n && alike(a, b, any_order),
        (DType::Record(a), DType::Record(b)) => {
            let same =
                |(a, b): (&Field, &Field)| a.name == b.name && alike(&a.dtype, &b.dtype, any_order);
            a.len() == b.len() && a.iter().zip(b).all(same)
        }
        _ => false,
    }
}
