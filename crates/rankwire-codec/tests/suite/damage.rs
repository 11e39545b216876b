use std::{collections::HashSet, num::NonZero, time::Duration};

use rankwire_codec::hooks::read_record;
use rankwire_codec::{
    Decode, Decoder, Error, ErrorKind, Limits, ReceivedProducts, Regions, Schema, from_bytes,
    to_bytes,
};

use crate::wire::{Columns, Dice, Event, Tree, receive, send};

#[test]
fn damaged_messages_never_panic_and_damaged_files_never_pass() {
    let (mut dice, mut reused, mut list, mut refused) =
        (Dice(2), Event::default(), ReceivedProducts::default(), 0);
    for _ in 0..10_000 {
        let event = dice.event();
        let mut messages = send(&event, dice.below(1500), dice.below(150));
        let (mut stored, victim) = (to_bytes(&event).unwrap(), dice.below(messages.len()));
        for bytes in [&mut messages[victim], &mut stored] {
            let at = dice.below(bytes.len());
            bytes[at] ^= 1 + dice.below(255) as u8;
        }
        refused += usize::from(receive(&mut reused, &messages).is_err());
        assert!(str::from_utf8(reused.name.as_bytes()).is_ok());
        let _ = receive(&mut list, &messages).and_then(|()| list.get::<Tree<u32>>(0));
        assert!(from_bytes::<Event>(&stored).is_err());
    }
    assert!(refused > 2000);
}

fn fault<T: Decode>(mut bytes: &[u8]) -> String {
    read_record::<T>(&mut bytes, Limits::new().with_size(1 << 16)).err().unwrap().to_string()
}

#[test]
fn invalid_and_oversized_values_are_refused() {
    assert!(fault::<bool>(&[2]).contains("no bool"));
    assert!(fault::<char>(&[0, 0xd8, 0, 0]).contains("no char"));
    assert!(fault::<NonZero<u8>>(&[0]).contains("an invalid NonZero"));
    assert!(fault::<Duration>(&[0xff; 12]).contains("an invalid Duration"));
    assert!(fault::<Option<u8>>(&[2, 0]).contains("variant 2 of an enum that has 2"));
    assert!(fault::<HashSet<u8>>(&[4, 1, 1]).contains("same key twice"));
    assert!(fault::<HashSet<u8>>(&[3, 1]).contains("marked as a region"));
    assert!(fault::<Vec<u8>>(&[0x80, 0]).contains("shortest form"));
    assert!(fault::<Vec<bool>>(&[3, 1]).contains("not the next region"));
    assert!(fault::<Vec<()>>(&[2, 1]).contains("padding"));
    assert!(fault::<String>(&[2, 0xff]).contains("utf-8"));
    assert!(fault::<Vec<()>>(&[0xfe, 0xff, 0xff, 0xff, 0x7f]).contains("are left"));
    assert!(
        fault::<Vec<Option<[u8; 4096]>>>(&[&[126][..], &[0; 63]].concat()).contains("size limit")
    );
    assert!(fault::<Tree<u8>>(&vec![3; 1 << 20]).contains("nesting limit"));
    assert!(from_bytes::<Columns>(&to_bytes(&Columns(vec![2, 1], vec![])).unwrap()).is_err());
    let error = from_bytes::<Vec<f32>>(&to_bytes(&vec![1_u32]).unwrap()).unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::WrongType { .. }));
}

#[test]
fn a_simple_type_is_named_when_another_is_expected() {
    for (bytes, clue) in [
        (to_bytes(&5), "the fingerprint of i32, which is not that of [f64]"),
        (to_bytes(&[1.0, 2.0]), "the fingerprint of [f64;2],"),
        (to_bytes(&vec![1_usize]), "the fingerprint of [u64],"),
        (to_bytes("text"), "the fingerprint of str,"),
        (to_bytes(&(1, 2)), "its fingerprint is 0x"),
    ] {
        let message = from_bytes::<Vec<f64>>(&bytes.unwrap()).unwrap_err().to_string();
        assert!(message.contains(clue), "{message}");
    }
}

#[test]
fn lending_in_the_wrong_order_is_an_error() {
    struct Swapped(Vec<u8>, Vec<u8>);
    impl Decode for Swapped {
        fn describe() -> Schema {
            <(Vec<u8>, Vec<u8>)>::describe()
        }
        fn decode(decoder: &mut Decoder<'_>) -> Result<Self, Error> {
            Ok(Self(Vec::decode(decoder)?, Vec::decode(decoder)?))
        }
        fn lend_regions<'a>(&'a mut self, regions: &mut Regions<'a>) {
            self.1.lend_regions(regions);
            self.0.lend_regions(regions);
        }
    }
    let error = receive(&mut Swapped(vec![], vec![]), &send(&(vec![1_u8], vec![2_u8]), 0, 1));
    assert_eq!(error.unwrap_err().kind(), &ErrorKind::NotLent);
}

#[test]
fn swallowing_the_error_of_a_region_does_not_shift_the_others() {
    /// Reads the first array with the wrong item type, and goes on without it.
    struct Careless(Vec<u8>);
    impl Decode for Careless {
        fn describe() -> Schema {
            <(Vec<u8>, Vec<u8>)>::describe()
        }
        fn decode(decoder: &mut Decoder<'_>) -> Result<Self, Error> {
            let _ = Vec::<u16>::decode(decoder);
            Vec::decode(decoder).map(Self)
        }
        fn lend_regions<'a>(&'a mut self, regions: &mut Regions<'a>) {
            self.0.lend_regions(regions);
        }
    }
    let error = receive(&mut Careless(vec![]), &send(&(vec![1_u8; 9], vec![2_u8; 9]), 0, 1));
    assert_eq!(error.unwrap_err().kind(), &ErrorKind::NotLent);
}

#[test]
fn an_array_that_has_changed_its_type_in_place_is_not_filled() {
    struct Converted(Vec<f32>);
    impl Decode for Converted {
        fn describe() -> Schema {
            Vec::<u32>::describe()
        }
        fn decode(decoder: &mut Decoder<'_>) -> Result<Self, Error> {
            Ok(Self(Vec::<u32>::decode(decoder)?.into_iter().map(|count| count as f32).collect()))
        }
        fn lend_regions<'a>(&'a mut self, regions: &mut Regions<'a>) {
            self.0.lend_regions(regions);
        }
    }
    let error = receive(&mut Converted(vec![]), &send(&vec![1_u32; 9], 0, 1));
    assert_eq!(error.unwrap_err().kind(), &ErrorKind::NotLent);
}
