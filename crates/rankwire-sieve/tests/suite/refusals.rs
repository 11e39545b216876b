//! Bad input is refused with its cause, before anything is written.

use std::fs::{self, OpenOptions};

use rankwire_sieve::layout::{Block, Element, Layout, Selection};
use rankwire_sieve::{Error, Options, SievedFile, View};

use crate::ram::Ram;
use crate::{Result, message, strided};

#[test]
fn views_that_start_below_zero_or_go_backwards_are_refused() -> Result {
    let ints = |positions: [i64; 2]| Layout::of::<i32>().indexed_block(1, positions);
    assert!(message(View::new(100, &ints([-2, 2])?)).contains("byte -8"));
    assert!(message(View::new(0, &ints([3, 0])?)).contains("backwards"));
    assert!(message(View::new(0, &ints([0, 3])?.resized(0, 8)?)).contains("next repeat"));
    Ok(())
}

#[test]
fn bad_requests_never_reach_the_storage() -> Result {
    #[derive(Clone, Copy, Element)]
    #[repr(C)]
    struct Padded(u8, u32);

    let (ram, mut file) = Ram::holding(b"precious", Options::new().with_atomic(true))?;
    let (view, mut data) = (strided(0, 1, 2)?, [1_u8; 8]);

    let outside = Layout::bytes(1).vector(3, 1, 4)?;
    assert!(matches!(file.write_layout(&view, 0, &outside, &data), Err(Error::Layout(_))));
    assert!(matches!(file.read_layout(&view, 0, &outside, &mut data), Err(Error::Layout(_))));
    let over_padding = file.write_layout(&view, 0, &Layout::bytes(8), &[Padded(1, 2)]);
    assert!(message(over_padding).contains("padding"));

    let last = i64::MAX as u64;
    for (view, offset) in [
        (View::contiguous(last - 7), 0),
        (View::contiguous(u64::MAX), u64::MAX),
        (view, last / 2),
        (strided(0, 1, i64::MAX)?, 0),
        (strided(0, 1, i64::MAX)?, u64::MAX),
    ] {
        assert!(matches!(file.write_view(&view, offset, &data), Err(Error::Overflow)), "{view:?}");
        assert!(
            matches!(file.read_view(&view, offset, &mut data), Err(Error::Overflow)),
            "{view:?}"
        );
    }

    let part = Selection::subarray::<f64>([4, 4], Block::new([0, 0], [2, 2])?)?;
    assert!(matches!(file.write_record(u64::MAX, &part, &[0.0_f64; 4]), Err(Error::Overflow)));
    assert_eq!(
        message(file.write_record(0, &part, &[0_i64; 4])),
        "the selection is of f64, but the data is of i64"
    );
    for len in [3, 16] {
        let text = message(file.write_record(0, &part, &vec![0.0_f64; len]));
        assert!(text.contains("has 4 elements") && text.ends_with(&format!("has {len}")), "{text}");
    }

    assert_eq!((ram.state().calls, data), (0, [1; 8]));
    Ok(())
}

#[test]
fn files_that_cannot_serve_are_refused_by_name() -> Result {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("data.bin");
    let says = |text: String, cause: &str| {
        assert!(text.contains(&*folder.path().to_string_lossy()) && text.contains(cause), "{text}");
    };
    says(message(SievedFile::open(&path)), "No such file");
    says(message(SievedFile::create(path.join("deeper"))), "No such file");
    says(message(SievedFile::open(folder.path())), "is a directory");

    fs::write(&path, "precious")?;
    let all = View::contiguous(0);
    says(message(SievedFile::open_with(&path, OpenOptions::new().append(true))), "appending");
    says(message(SievedFile::open(&path)?.write_view(&all, 0, b"x")), "reading only");
    says(message(SievedFile::open(&path)?.resize(0)), "reading only");
    let mut write_only = SievedFile::open_with(&path, OpenOptions::new().write(true))?;
    says(message(write_only.read_view(&all, 0, &mut [0_u8])), "writing only");
    assert_eq!(fs::read(&path)?, b"precious");
    Ok(())
}

#[test]
fn a_selection_refuses_an_element_with_the_same_fields_at_other_offsets() -> Result {
    #[derive(Clone, Copy, Element)]
    #[repr(C, packed(2))]
    struct Tight(u16, u32);
    #[derive(Clone, Copy, Element)]
    #[repr(C, align(8))]
    struct Early(Tight);
    #[derive(Clone, Copy, Element)]
    #[repr(C)]
    struct Loose(u16, u32);
    #[derive(Clone, Copy, Element)]
    #[repr(C)]
    struct Late(Loose);

    let (_, mut file) = Ram::holding(b"", Options::new())?;
    let part = Selection::indexed::<Early>(1, [0])?;
    assert!(message(file.write(&part, &[Late(Loose(1, 2))])).contains("other offsets"));
    Ok(())
}
