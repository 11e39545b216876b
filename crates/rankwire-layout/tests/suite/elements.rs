//! The derives, and layouts over padded elements.

use rankwire_layout::{Element, Error, Layout, Plain, Selection, as_bytes, as_bytes_mut, zeroed};

use crate::Result;

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Reordered<T, const N: usize> {
    flag: u8,
    values: [T; N],
    r#type: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(C, align(32))]
struct Aligned(u8, f64);

#[derive(Clone, Copy, Element, Plain)]
#[repr(C, packed)]
struct Packed(u8, u32);

#[derive(Clone, Copy, Element, Plain)]
#[repr(transparent)]
struct Wrapper<T>(T);

#[derive(Clone, Copy, Element, Plain)]
#[repr(C)]
struct Nothing;

fn pieces<T: Element>() -> Vec<(i64, u64)> {
    assert_eq!(Layout::of::<T>().extent(), size_of::<T>() as i64);
    Layout::of::<T>().cursor().map(|piece| (piece.displacement(), piece.size())).collect()
}

#[test]
fn an_element_has_its_fields_in_address_order_and_no_padding() {
    assert_eq!(pieces::<Aligned>(), [(0, 1), (8, 8)]);
    assert_eq!(pieces::<[Aligned; 2]>(), [(0, 1), (8, 8), (32, 1), (40, 8)]);
    assert_eq!(pieces::<Wrapper<Packed>>(), [(0, 5)]);
    assert_eq!(pieces::<Nothing>(), []);
    let reordered = Layout::of::<Reordered<f64, 2>>();
    assert!(reordered.is_ascending() && reordered.size() == 19);
}

#[test]
fn padded_elements_survive_a_round_trip() -> Result<()> {
    let item = |n: u8| Reordered { flag: n, values: [Aligned(n + 1, n.into()); 2], r#type: 300 };
    let source: Vec<_> = (0..9).map(item).collect();
    let part = Selection::indexed::<Reordered<Aligned, 2>>(9, [8, 0, 3, 4, 6])?;
    let (mut stream, mut target) = (vec![0_u8; 5 * 21], [zeroed(); 5]);
    part.file().pack(&source, &mut stream)?;
    part.memory().unpack(&stream, &mut target)?;
    assert_eq!([8, 0, 3, 4, 6].map(item), target);
    Ok(())
}

#[test]
fn padding_is_refused_in_every_direction_even_after_a_good_call() -> Result<()> {
    #[derive(Clone, Copy, Element)]
    #[repr(C)]
    struct Other(u32, u16);

    let (layout, mut padded) = (Layout::bytes(8), [Aligned(1, 2.0)]);
    let at = |result: Result<()>| match result {
        Err(Error::Padding { displacement, .. }) => displacement,
        other => panic!("{other:?}"),
    };
    assert_eq!(at(layout.pack(&padded, &mut [0_u8; 8])), 1);
    assert_eq!(at(layout.unpack(&[0_u8; 8], &mut padded)), 1);
    assert_eq!(at(layout.copy(&[0_u8; 8], &layout, &mut padded)), 1);
    assert_eq!(at(layout.copy(&padded, &layout, &mut [0_u8; 8])), 1);
    assert_eq!(padded, [Aligned(1, 2.0)]);

    let field = layout.shifted(8)?;
    field.pack(&padded, &mut [0_u8; 8])?;
    assert_eq!(at(field.pack(&[Other(0, 0); 2], &mut [0_u8; 8])), 14);
    Ok(())
}

#[test]
fn a_plain_struct_is_its_bytes() {
    let mut values = [Wrapper(Packed(1, u32::from_ne_bytes([2, 3, 4, 5])))];
    assert_eq!(as_bytes(&values), [1, 2, 3, 4, 5]);
    as_bytes_mut(&mut values)[0] = 9;
    assert_eq!(values[0].0.0, 9);
}

#[test]
fn a_fingerprint_follows_fields_and_not_the_name_of_the_type() {
    #[derive(Clone, Copy, Element)]
    #[repr(C, align(32))]
    struct Renamed(u8, f64);
    #[derive(Clone, Copy, Element)]
    #[repr(C, align(32))]
    struct Retyped(u8, i64);

    assert_eq!(Aligned::SHAPE.fingerprint, Renamed::SHAPE.fingerprint);
    assert_ne!(Aligned::SHAPE.fingerprint, Retyped::SHAPE.fingerprint);
    assert_eq!(<Reordered<f32, 2>>::SHAPE.to_string(), "{flag: u8, values: [f32; 2], type: u16}");
}

#[test]
fn a_renamed_field_keeps_its_name_in_messages_and_files() {
    #[derive(Clone, Copy, Element)]
    struct Old {
        mass: f64,
    }
    #[derive(Clone, Copy, Element)]
    struct New {
        #[rankwire(rename = "mass")]
        kilograms: f64,
    }
    assert_eq!(New::SHAPE.to_string(), Old::SHAPE.to_string());
    assert_eq!(New::SHAPE.fingerprint, Old::SHAPE.fingerprint);
}
