//! Decomposition maps.

use std::fs;

use rankwire_sieve::layout::as_bytes;
use rankwire_sieve::{Decomposition, Options, Stats};

use crate::ram::Ram;
use crate::{Result, message};

const MAP: &str = "version 2001 npes 3 ndims 2\n3 2\n0 3\n6 0 1\n1 0\n\n2 2\n3 4\n";

#[test]
fn tasks_are_dealt_to_any_number_of_ranks() -> Result {
    let map: Decomposition = MAP.parse()?;
    assert_eq!((map.dimensions(), map.array_len(), map.tasks()), (&[3, 2][..], 6, 3));
    let all = [Some(5), None, Some(0), Some(2), Some(3)];
    assert_eq!((map.indices(0, 2)?, map.indices(1, 2)?), (all[..3].into(), all[3..].into()));
    for ranks in 1..8 {
        let shares = (0..ranks).map(|rank| map.indices(rank, ranks).unwrap());
        assert!(shares.flatten().eq(all));
    }
    assert!(message(map.selection::<f64>(2, 2)).contains("no rank 2 among 2"));
    Ok(())
}

#[test]
fn line_ends_spacing_and_what_follows_make_no_difference() -> Result {
    let clean: Decomposition = MAP.parse()?;
    for text in [
        MAP.replace('\n', "\r\n"),
        MAP.replace('\n', "\r"),
        MAP.replace('\n', " "),
        MAP.replace('\n', " \t\n\n  "),
        MAP.replace(' ', "\n"),
        MAP.replace(' ', "\t"),
        MAP.replace(' ', "\u{a0}"),
        MAP.trim_end().into(),
        format!("\u{feff}\n{MAP}"),
        format!("{MAP}\nObtained 10 stack frames.\nmodel.exe() [0x13ff8e7]\n"),
    ] {
        assert_eq!(text.parse::<Decomposition>()?, clean, "{text:?}");
    }
    Ok(())
}

#[test]
fn faults_name_the_path_the_line_and_the_cause() -> Result {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("map.dat");
    assert!(message(Decomposition::read(&path)).contains("map.dat: No such file"));
    assert!(message(Decomposition::read(folder.path())).contains("Is a directory"));
    assert!(message(Decomposition::read("/dev/zero")).contains("line 1: expected \"version\""));

    let huge = "999999999999999999";
    for (from, to, line, cause) in [
        (MAP, "", 1, "the file ends"),
        ("2001", "2002", 1, "the version is 2002"),
        ("npes 3", "npes 0", 1, "npes cannot be 0"),
        ("ndims", "dims", 1, "found \"dims\""),
        ("\n3 2", "\n3 0", 2, "a dimension is 0"),
        ("\n3 2", &format!("\n{huge} {huge}"), 2, "more elements than"),
        ("6 0 1", "7 0 1", 4, "index 7 of task 0 is out of range: there are 6 elements"),
        ("6 0 1", "6 -1 1", 4, "index 2 of the 3 of task 0, found \"-1\""),
        ("6 0 1", "6 0 1.0", 4, "found \"1.0\""),
        ("6 0 1", "6 0 1 2", 4, "expected task 1 of 3"),
        ("6 0 1", "6 0 6", 4, "index 6 is owned twice"),
        ("3 4", "3\n6", 9, "owned twice: by task 2, and before that by task 0 on line 4"),
        ("3 4", "3", 8, "index 2 of the 2 of task 2, but the file ends"),
        ("2 2", &format!("2 {huge}"), 8, "the file ends"),
        ("npes 3", &format!("npes {huge}"), 8, "the file ends"),
        ("ndims 2", &format!("ndims {huge}"), 8, "the file ends"),
    ] {
        for line_end in ["\n", "\r\n", "\r"] {
            fs::write(&path, MAP.replace(from, to).replace('\n', line_end))?;
            let text = message(Decomposition::read(&path));
            assert!(text.starts_with(&format!("{}, line {line}: ", path.display())), "{text}");
            assert!(text.contains(cause), "{text}");
        }
    }
    Ok(())
}

#[test]
fn a_vast_array_costs_only_what_is_owned() -> Result {
    let map: Decomposition =
        "version 2001 npes 1 ndims 1 1000000000000000 0 1 999999999999999".parse()?;
    assert_eq!(map.selection::<f64>(0, 1)?.file().true_lower_bound(), 8 * 999_999_999_999_998);
    Ok(())
}

#[test]
fn a_map_survives_as_words_and_as_text() -> Result {
    for map in [MAP.parse()?, Decomposition::generate(1)] {
        assert_eq!(Decomposition::from_words(&map.to_words())?, map);
        assert_eq!(map.to_string().parse::<Decomposition>()?, map);
    }
    for words in [&[][..], &[u64::MAX], &[1, 5], &[1, 5, 2, 1], &[1, 5, 1, 6], &[1, 5, 1, 2, 1, 2]]
    {
        assert!(Decomposition::from_words(words).is_err(), "{words:?}");
    }
    Ok(())
}

#[test]
fn a_generated_map_is_written_whole_in_a_hundredth_of_the_calls() -> Result {
    let map = Decomposition::generate(7);
    assert!(map == Decomposition::generate(7) && map != Decomposition::generate(8));
    let elements = map.array_len();
    for writers in [1, 2, 3, 16] {
        let (ram, mut file) = Ram::holding(b"", Options::new())?;
        let mut stats = Stats::default();
        for writer in 0..writers {
            let (part, indices) =
                (map.selection::<u64>(writer, writers)?, map.indices(writer, writers)?);
            for record in 0..2 {
                let value = |index: &Option<usize>| {
                    index.map_or(0, |index| record * elements + index) as u64
                };
                let data: Vec<u64> = indices.iter().map(value).collect();
                stats += file.write_record(record as u64, &part, &data)?;
            }
        }
        assert!(ram.state().bytes == as_bytes(&(0..2 * elements as u64).collect::<Vec<_>>()));
        assert_eq!(stats.piece_count(), 2 * elements as u64);
        assert!(stats.system_calls() * 100 <= stats.piece_count(), "{stats}");
    }
    Ok(())
}
