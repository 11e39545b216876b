//! Views on real files.

use std::fs::{self, OpenOptions};
use std::os::unix::fs::FileExt;

use rankwire_sieve::layout::{Layout, as_bytes};
use rankwire_sieve::{Error, Mode, Options, SievedFile, View};
use tempfile::NamedTempFile;

use crate::ram::Ram;
use crate::{Result, stamped, strided};

/// Runs `test` on a file that holds `bytes`, with sieving, with a tiny buffer, and without sieving.
fn in_every_mode(bytes: &[u8], test: impl Fn(&mut SievedFile) -> Result) -> Result {
    let tiny = Options::new().with_read_buffer(5).with_write_buffer(5);
    let never = Options::new().with_read_mode(Mode::Never).with_write_mode(Mode::Never);
    for options in [Options::new().with_write_mode(Mode::Always), tiny, never] {
        let path = NamedTempFile::new()?;
        fs::write(&path, bytes)?;
        let mut file = SievedFile::update(&path)?;
        file.set_options(options)?;
        test(&mut file)?;
    }
    Ok(())
}

#[test]
fn the_lower_bound_does_not_shift_data() -> Result {
    in_every_mode(as_bytes(&[55_i32; 4]), |file| {
        file.write_view(&View::new(0, &Layout::of::<i32>().resized(4, 12)?)?, 0, &[10_i32, 20])?;
        assert_eq!(fs::read(file.path())?, as_bytes(&[10_i32, 55, 55, 20]));
        Ok(())
    })
}

#[test]
fn a_read_past_the_end_reports_what_it_got_and_leaves_the_rest() -> Result {
    in_every_mode(b"0123456789", |file| {
        let mut data = *b"................";
        let stats = file.read_view(&strided(0, 2, 4)?, 0, &mut data)?;
        assert_eq!(&data, b"014589..........");
        assert_eq!((stats.useful_bytes(), stats.missing_bytes(), stats.piece_count()), (6, 10, 3));

        let stats = file.read_view(&strided(100, 2, 4)?, 0, &mut data)?;
        assert_eq!((&data, stats.useful_bytes()), (b"014589..........", 0));
        Ok(())
    })
}

#[test]
fn a_new_file_ends_at_the_last_byte_and_has_zeros_in_its_holes() -> Result {
    in_every_mode(&[9; 64], |file| {
        // The buffer now holds other bytes than zeros.
        file.read_view(&strided(0, 2, 3)?, 0, &mut [0_u8; 40])?;
        file.resize(0)?;
        file.write_view(&strided(0, 2, 4)?, 0, b"abcdefgh")?;
        file.sync()?;
        assert_eq!((file.size()?, &*fs::read(file.path())?), (14, &b"ab\0\0cd\0\0ef\0\0gh"[..]));
        Ok(())
    })
}

#[test]
fn requests_at_the_edges_of_the_buffer_are_exact() -> Result {
    // From offset 0; filling the buffer exactly, and by one byte more; elements larger than it.
    for (buffer, len, stride, count) in
        [(64, 4, 8, 3), (60, 4, 8, 8), (59, 4, 8, 8), (7, 24, 32, 5)]
    {
        let path = NamedTempFile::new()?;
        let mut file = SievedFile::create(&path)?;
        file.set_options(Options::new().with_read_buffer(buffer).with_write_buffer(buffer))?;
        let (view, data) = (strided(0, len, stride as i64)?, stamped(len * count));
        file.write_view(&view, 0, &data)?;

        let holes = vec![0; stride - len];
        assert_eq!(fs::read(&path)?, data.chunks(len).collect::<Vec<_>>().join(&holes[..]));
        let mut back = vec![0_u8; data.len()];
        file.read_view(&view, 0, &mut back)?;
        assert_eq!(back, data);
    }
    Ok(())
}

#[test]
fn a_request_starts_and_ends_in_the_middle_of_repeats() -> Result {
    in_every_mode(&[b'.'; 26], |file| {
        let view = View::new(1, &Layout::bytes(1).hindexed([(0, 2), (3, 3)])?.resized(0, 8)?)?;
        file.write_view(&view, 3, b"abcdefghij")?;
        assert_eq!(fs::read(file.path())?, b".....ab..cd.efg..hi.j.....");
        let mut back = [0_u8; 7];
        file.read_view(&view, 4, &mut back)?;
        assert_eq!(&back, b"bcdefgh");
        Ok(())
    })
}

#[test]
fn overlapping_pieces_can_be_read_but_not_written() -> Result {
    let ints: Vec<i32> = (0..10).collect();
    in_every_mode(as_bytes(&ints), |file| {
        let view = View::new(0, &Layout::of::<i32>().indexed([(0, 3), (1, 1)])?)?;
        let mut data = [0_i32; 8];
        file.read_view(&view, 0, &mut data)?;
        assert_eq!(data, [0, 1, 2, 1, 3, 4, 5, 4]);
        assert!(matches!(file.write_view(&view, 0, &data), Err(Error::OverlappingView)));

        let across_repeats = strided(0, 8, 4)?;
        file.read_view(&across_repeats, 0, &mut data)?;
        assert_eq!(data, [0, 1, 1, 2, 2, 3, 3, 4]);
        assert!(matches!(file.write_view(&across_repeats, 0, &data), Err(Error::OverlappingView)));
        assert_eq!(fs::read(file.path())?, as_bytes(&ints));
        Ok(())
    })
}

#[test]
fn an_empty_view_or_request_touches_nothing() -> Result {
    in_every_mode(b"", |file| {
        file.set_options(file.options().with_atomic(true))?;
        let (empty, mut data) = (View::new(9, &Layout::bytes(0))?, [7_u8; 4]);
        let all = file.write_view(&empty, 5, &data)?
            + file.read_view(&empty, 5, &mut data)?
            + file.write_view::<u8>(&strided(9, 2, 4)?, 5, &[])?
            + file.read_view::<u8>(&strided(9, 2, 4)?, 5, &mut [])?;
        assert_eq!((all, data, file.size()?), (Default::default(), [7; 4], 0));
        Ok(())
    })
}

#[test]
fn the_second_repeat_of_a_wide_view_lands_at_6_gib() -> Result {
    in_every_mode(b"", |file| {
        let view = strided(0, 4, 6 << 30)?;
        file.write_view(&view, 0, b"nearfar!")?;
        let (mut far, mut both) = ([0; 4], [0_u8; 8]);
        fs::File::open(file.path())?.read_exact_at(&mut far, 6 << 30)?;
        file.read_view(&view, 0, &mut both)?;
        assert_eq!((&far, &both, file.size()?), (b"far!", b"nearfar!", (6 << 30) + 4));
        Ok(())
    })
}

#[test]
fn a_file_that_cannot_be_read_is_written_without_sieving() -> Result {
    let path = NamedTempFile::new()?;
    fs::write(&path, "......")?;
    let mut file = SievedFile::open_with(&path, OpenOptions::new().write(true))?;
    let stats = file.write_view(&strided(0, 1, 2)?, 0, b"abc")?;
    assert_eq!((stats.reads(), &*fs::read(&path)?), (0, &b"a.b.c."[..]));
    Ok(())
}

#[test]
fn no_window_of_a_new_file_leaves_its_bytes_in_the_holes_of_the_next() -> Result {
    // The buffer holds a whole number of some of these repeats, and not of others.
    let layouts = [(0, 1, 1, 2), (3, 5, 3, 16), (0, 2, 7, 24), (1, 3, 2, 128), (0, 40, 8, 192)];
    for (displacement, first, second, extent) in layouts {
        let blocks = [(0, first), (first as i64 + 3, second)];
        let repeat =
            Layout::bytes(1).hindexed(blocks.into_iter().filter(|block| block.0 < extent))?;
        let view = View::new(displacement, &repeat.resized(0, extent)?)?;
        let (ram, mut file) = Ram::holding(&[], Options::new().with_write_buffer(64))?;
        file.write_view(&view, 1, &[0xFF_u8; 500])?;
        assert_eq!(ram.state().bytes.iter().filter(|&&byte| byte != 0).count(), 500, "{view:?}");
    }
    Ok(())
}
