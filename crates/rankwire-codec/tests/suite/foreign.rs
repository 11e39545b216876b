use rankwire_codec::{Decode, Encode, from_bytes, to_bytes};

use crate::wire::{receive, send};

#[test]
fn serde_fields_and_arrays_arrive_equal() {
    #[derive(Debug, PartialEq, Encode, Decode)]
    struct Host(#[rankwire(serde)] (std::net::IpAddr, Vec<i64>), #[rankwire(skip)] u8);
    let host = Host(([10, 0, 0, 1].into(), vec![-70_000, 3]), 0);
    assert_eq!(from_bytes(&to_bytes(&host).unwrap()), Ok(host));

    let grid = ndarray::Array2::from_shape_fn((3, 5), |(row, column)| row * 5 + column);
    let mut received = ndarray::Array2::<usize>::zeros((3, 5));
    for view in [grid.view(), grid.t()] {
        receive(&mut received, &send(&view, 0, 1)).unwrap();
        assert_eq!(received, view);
    }
}

#[test]
fn deep_message_pack_is_refused_before_serde_sees_it() {
    let bytes = [&100_001_u64.to_le_bytes()[..], &[0x91; 100_000], &[0]].concat();
    let result = rankwire_codec::hooks::read_record::<rankwire_codec::Serde<serde::de::IgnoredAny>>(
        &mut &*bytes,
        Default::default(),
    );
    assert!(result.unwrap_err().to_string().contains("nesting limit"));
}
